"""Writes straight to Redis, with no Kafka and no worker, for `load` and `rebuild`."""

import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

from index_store.redis import progress
from index_store.redis.apply import apply
from index_store.redis.lease import Lease
from index_store.redis.store import PAGE, Store
from index_store.redis.writes import Writes
from index_store.rules import Rules
from index_store.updates import Updates
from stream_app.files import PostRows
from stream_app.jobs.transfer import Rows, posts_of, updates_of
from stream_app.stages.memory import Memory
from stream_app.stages.rank import Rank
from stream_app.stages.shift import Shift
from stream_app.stages.upkeep import keep_house

_POSTS_AT_ONCE = 5_000_000  # The more, the fewer times that each user is read and written.
_WORDED_WEIGHT = 5  # A post with words takes the memory of this many without.
_EDGES_AT_ONCE = 20_000
_WRITERS = 4  # Each reads before it writes, and waits for Redis both times.


@contextmanager
def alone(store: Store, rules: Rules) -> Iterator[Lease]:
    """Own every shard, and keep workers waiting meanwhile."""
    lease, shift = Lease(store, rules, "load", progress.ALL_SHARDS), Shift()
    shift.start("upkeep", partial(keep_house, lease), pace=1)
    try:
        yield lease
    finally:
        shift.end()
        lease.leave()


def load(lease: Lease, batches: Iterable[Rows], max_age: float | None) -> None:
    """Store these rows. Threads take turns: Python prepares one write while Redis does another."""
    with ThreadPoolExecutor(_WRITERS) as pool:
        under_way: deque[Future[None]] = deque()
        for updates in _updates(batches):
            under_way.append(pool.submit(apply, lease, updates, max_age=max_age))
            if len(under_way) > _WRITERS:
                under_way.popleft().result()
        for write in under_way:
            write.result()


def _updates(batches: Iterable[Rows]) -> Iterator[Updates]:
    gathered: list[PostRows] = []
    for rows in batches:
        if not isinstance(rows, PostRows):
            yield from (
                updates_of(rows, slice(at, at + _EDGES_AT_ONCE)) for at in range(0, len(rows), _EDGES_AT_ONCE)
            )
            continue
        gathered.append(rows)
        if sum(map(_weight, gathered)) >= _POSTS_AT_ONCE:
            yield from _by_users(gathered)
    if gathered:
        yield from _by_users(gathered)


def _by_users(gathered: list[PostRows]) -> Iterator[Updates]:
    """Empties `gathered` first, to free its memory."""
    posts = posts_of(gathered)
    gathered.clear()
    return map(Updates, posts.split(PAGE // 2))


def _weight(rows: PostRows) -> int:
    return len(rows) * (_WORDED_WEIGHT if rows.text or rows.visual_words else 1)


def rank_all(lease: Lease, report: Callable[[float, float], None]) -> None:
    """Bring every list up to date, and leave the announcing to the next worker."""
    rules, shift, writes = lease.rules, Shift(), Writes()
    for field, call in progress.announcements(rules.measures, "stored").items():
        writes.call("HSETNX", lease.store.keys.due, field, call)
    lease.commit(writes)
    ranks = [Rank(lease, Memory(name, rules.min_posts), shift.check, quiet=True) for name in rules.measures]
    for name, rank in zip(rules.measures, ranks, strict=True):
        shift.start(f"rank-{name}", rank.step, pace=0.005)
    try:
        while not all(rank.is_current() for rank in ranks):
            report(sum(rank.done for rank in ranks), sum(rank.total for rank in ranks))
            if shift.error:
                raise shift.error
            time.sleep(0.02)
    finally:
        shift.end()
