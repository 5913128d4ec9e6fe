"""Reads the results that docs/redis.md describes, with plain commands and no NumPy."""

from collections.abc import Iterable, Iterator

import msgspec

from index_store.errors import GeokinError
from index_store.redis.store import Store, pages
from index_store.rules import SHARDS


class Neighbour(msgspec.Struct, frozen=True, gc=False):
    user: str
    distance: float


def neighbours(store: Store, prefix: str, user: str) -> list[Neighbour]:
    """A user's list or matches, by the prefix of their keys."""
    return _parsed(store.redis.execute_command("ZRANGE", prefix + user, 0, -1, "WITHSCORES"))


def neighbours_of_many(store: Store, prefix: str, users: Iterable[str]) -> Iterator[list[Neighbour]]:
    for page in pages(users):
        yield from map(_parsed, store.ask(*(("ZRANGE", prefix + user, 0, -1, "WITHSCORES") for user in page)))


def _parsed(reply: list[bytes]) -> list[Neighbour]:
    return list(map(Neighbour, map(bytes.decode, reply[::2]), map(float, reply[1::2])))


def located_posts(store: Store, user: str) -> int:
    """How many are in her set. Refuses a user who has none."""
    if posts := store.redis.hget(store.keys.user + user, "posts"):
        return int(posts)
    raise GeokinError(
        f"no user {user!r} has a located post: check the id, which starts with `<network>:` if she has one"
    )


def links(store: Store, measure: str, shards: Iterable[int] = range(SHARDS)) -> Iterator[bytes]:
    """The raised matches and exposures, each as the body of its alert."""
    for shard in shards:
        yield from store.redis.hvals(f"{store.keys.links(measure)}{shard}")
