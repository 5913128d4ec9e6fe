"""The errors that users see."""


class GeokinError(Exception):
    """A failure that its one-line message explains: the cause and, where there is one, the remedy."""


class Unavailable(GeokinError):
    """A server cannot serve for now. A command gives up; a worker waits."""

    def __init__(self, server: str, message: str) -> None:
        super().__init__(message)
        self.server = server


class Superseded(GeokinError):
    """What a writer believes is out of date: another took its place, or Redis restarted or was emptied."""
