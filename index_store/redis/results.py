"""Reads the results that docs/redis.md describes, with plain commands and no NumPy."""

from collections.abc import Iterable, Iterator
from typing import Literal

import msgspec

from index_store.errors import GeokinError
from index_store.redis.store import PAGE, Store, pages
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


class Home(msgspec.Struct, frozen=True, gc=False):
    """A city, never anything finer. `lat` and `lon` are the city's."""

    city: str
    region: str
    country: str
    lat: float
    lon: float
    confidence: float
    source: Literal["declared", "posts", "inferred"]


def home(store: Store, user: str) -> Home | None:
    return _home(store.redis.hgetall(store.keys.home + user))


def homes_of_many(store: Store, users: Iterable[str]) -> Iterator[Home | None]:
    for page in pages(users):
        yield from map(_home, store.ask(*(("HGETALL", store.keys.home + user) for user in page)))


def all_homes(store: Store) -> Iterator[tuple[str, Home]]:
    """In order of id."""
    users = sorted({user.decode() for user, _ in store.redis.hscan_iter(store.keys.homes, count=PAGE)})
    return ((user, found) for user, found in zip(users, homes_of_many(store, users), strict=True) if found)


def _home(fields: dict[bytes, bytes]) -> Home | None:
    text = {name.decode(): value.decode() for name, value in fields.items()}
    return msgspec.convert(text, Home, strict=False) if text else None


def links(store: Store, measure: str, shards: Iterable[int] = range(SHARDS)) -> Iterator[bytes]:
    """The raised matches and exposures, each as the body of its alert."""
    for shard in shards:
        yield from store.redis.hvals(f"{store.keys.links(measure)}{shard}")
