"""The settings that shape what is stored, so that every writer must agree on them."""

from zlib import crc32

import msgspec

from index_store.errors import GeokinError

SHARDS = 64


class Rules(msgspec.Struct, frozen=True):
    measures: tuple[str, ...]
    k: int
    min_posts: int
    max_posts: int

    def live(self, measure: str | None) -> str:
        """This measure, by default the first. Refuses one that has no stored lists."""
        if measure and measure not in self.measures:
            raise GeokinError(
                f"{measure!r} has no stored lists: choose {' or '.join(self.measures)}, "
                "or ask `geokin similar`, which knows every measure"
            )
        return measure or self.measures[0]


def shard_of(user: str) -> int:
    """The share of the work that a user's lists and alerts belong to."""
    return crc32(user.encode()) % SHARDS
