"""The settings that shape what is stored, so that every writer must agree on them."""

from zlib import crc32

import msgspec

SHARDS = 64


class Rules(msgspec.Struct, frozen=True):
    measures: tuple[str, ...]
    k: int
    min_posts: int
    max_posts: int


def shard_of(user: str) -> int:
    """The share of the work that a user's lists and alerts belong to."""
    return crc32(user.encode()) % SHARDS
