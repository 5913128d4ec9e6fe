"""The error that users see."""


class GeokinError(Exception):
    """A failure that its one-line message explains: the cause and, where there is one, the remedy."""
