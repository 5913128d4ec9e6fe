"""Reads follows and watches."""

from collections.abc import Iterator, Sequence

from index_store.redis import registers
from index_store.redis.store import PAGE, Store, pages
from index_store.updates import Relation


def read_edges(store: Store, relation: Relation) -> Iterator[tuple[str, list[str]]]:
    """Each user who follows or watches, or once did, and whom she does now."""
    keys = store.keys
    users = [name.decode() for name in set(store.redis.sscan_iter(keys.edge_owners(relation), count=PAGE))]
    for user, fields in zip(users, store.gather("HGETALL", keys.edges(relation), users), strict=True):
        pairs = zip(fields[::2], fields[1::2], strict=True)
        yield user, [other.decode() for other, register in pairs if registers.holds(register)]


def either_follows(store: Store, pairs: Sequence[tuple[str, str]]) -> list[bool]:
    prefix, found = store.keys.edges("follows"), list[bool]()
    for page in pages(pairs):
        replies = store.ask(*(("HGET", prefix + a, b) for pair in page for a, b in (pair, pair[::-1])))
        there = list(map(registers.holds, replies))
        found += map(max, there[::2], there[1::2])
    return found
