"""Applies a batch of events to the store, exactly once."""

import time
from collections.abc import Iterable, Sequence
from hashlib import sha256
from typing import get_args

import numpy as np

from index_store.redis import registers
from index_store.redis.lease import Conflict, Lease
from index_store.redis.profiles import write_posts
from index_store.redis.store import Store, pages
from index_store.redis.writes import Writes
from index_store.updates import Relation, Updates


def apply(
    lease: Lease, updates: Updates, offsets: Sequence[tuple[str, int, int]] = (), max_age: float | None = None
) -> None:
    """Write the updates, and move each (partition, from, to) of `offsets`, in one call.

    Posts more than `max_age` seconds old are dropped, among them those that these users already had.
    """
    oldest = None if max_age is None else int((time.time() - max_age) * 1e6)
    while True:
        writes = _writes(lease, updates, oldest)
        writes.offsets = [(partition, str(start), str(end)) for partition, start, end in offsets]
        try:
            return lease.commit(writes)
        except Conflict:
            time.sleep(0.002)


def forgotten_among(store: Store, users: Iterable[str]) -> tuple[int, set[str]]:
    """The store's clock, for `Writes.since`, and which of these users had been forgotten by then."""
    clock, forgot = store.redis.hmget(store.keys.meta, "clock", "forgot")
    gone: set[str] = set()
    for page in pages(set(users)) if forgot else ():
        marked = store.redis.smismember(store.keys.forgotten, [_marker(user) for user in page])
        gone.update(user for user, is_marked in zip(page, marked, strict=True) if is_marked)
    return int(clock or 0), gone


def _marker(user: str) -> bytes:
    return sha256(user.encode()).digest()[:16]


def _named_in(updates: Updates) -> Iterable[str]:
    yield from updates.posts.users
    yield from updates.forgotten
    yield from (fact.user for fact in updates.homes + updates.unlisted)
    yield from (user for edge in updates.follows + updates.watches for user in (edge.user, edge.other))


def _writes(lease: Lease, updates: Updates, oldest: int | None) -> Writes:
    store, keys, posts = lease.store, lease.store.keys, updates.posts
    clock, gone = forgotten_among(store, _named_in(updates))
    leaving = sorted(set(updates.forgotten) - gone)
    gone.update(leaving)  # so that being forgotten is her last change in the feed
    writes = Writes(since=clock)
    if gone:
        posts = posts.take(np.array([user not in gone for user in posts.users], bool)[posts.owners])
    if posts.users:
        write_posts(store, posts, lease.rules.max_posts, oldest, writes)
    for relation, edges in (("follows", updates.follows), ("watches", updates.watches)):
        if edges := [edge for edge in edges if edge.user not in gone and edge.other not in gone]:
            users, others, times, deleted = zip(*edges, strict=True)
            writes.step("edges", relation, users, others, list(map(registers.pack, times, deleted)))
    for key, facts in ((keys.declared, updates.homes), (keys.unlisted, updates.unlisted)):
        if facts := [fact for fact in facts if fact.user not in gone]:
            users, times, deleted, values = zip(*facts, strict=True)
            writes.step(
                "facts", key, users, list(map(registers.pack, times, deleted, values)), key == keys.unlisted
            )
    hers = [keys.user, keys.cells, keys.home, keys.posts, keys.texts, keys.words, keys.visual, keys.deleted]
    for user in leaving:
        writes.step(
            "forget",
            user,
            _marker(user),
            hers,
            [keys.declared, keys.unlisted, keys.homes],
            get_args(Relation),
        )
    return writes
