"""Rank: follows the change feed, and keeps one measure's lists exact for the lease's shards."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import compress

import numpy as np

from index_store.arrays import Ints
from index_store.redis import outbox, progress
from index_store.redis.lease import Lease
from index_store.redis.lists import read_lists, write_lists
from index_store.redis.results import Neighbour
from index_store.redis.store import PAGE
from index_store.redis.writes import Writes
from index_store.rules import shard_of
from index_store.search.lists import NOBODY, Changes, Lists
from index_store.search.shortlists import TICKS
from stream_app import alerts, metrics
from stream_app.stages.links import Links
from stream_app.stages.memory import Memory

_STEP_SECONDS = 0.1  # of searching, between writes


class Rank:
    """A `quiet` one, for `load`, tells only of lists that emptied: a later announcement would miss those."""

    def __init__(self, lease: Lease, memory: Memory, check: Callable[[], None], quiet: bool = False) -> None:
        self._lease, self._memory, self._check, self._quiet = lease, memory, check, quiet
        self._name, self._population = memory.name, memory.population
        self._lists = Lists(memory.population, memory.index, lease.rules.k)
        self._links = Links(lease, memory, self._lists, quiet)
        self._sorted_out = 0  # how many users are known to be ours or not
        self._position: int | None = None
        self._edited = 0  # the store's clock at its last edit before this round
        self._chunk = 64
        self._work: Iterator[None] | None = None
        self._writer = ThreadPoolExecutor(1, f"write-{self._name}")
        self._writing = self._writer.submit(lambda: None)
        self.done = self.total = 0  # users of this round

    def step(self) -> bool:
        if self._writing.done():
            self._writing.result()  # raises what the write did
        if not self._quiet and outbox.is_full(self._lease):
            return False
        self._work = self._work or self._round()
        if next(self._work, True):
            self._work = None
        return self._work is not None

    def is_current(self) -> bool:
        """Whether lists and links are right for all that was stored when the last round began."""
        ranked = self._work is None and self._position is not None and self._links.position >= self._edited
        return ranked and self._writing.done() and not self._writing.exception()

    def _round(self) -> Iterator[None]:
        """Yields between pieces of work."""
        store, mirror = self._lease.store, self._memory.mirror
        calls = progress.fields(self._name, self._lease.shards, None)
        edited, due = store.ask(("HGET", store.keys.meta, "edited"), ("HMGET", store.keys.due, *calls))
        if int(edited or 0) > self._edited or self._position is None:
            self._memory.catch_up(store, self._check)
        self._edited = int(edited or 0)
        restoring = self._position is None
        self._position = self._restore() if self._position is None else self._position
        self._keep_ours()
        changed = mirror.changed_since(self._position, own=not restoring)
        self.done, self.total = 0, len(changed)
        if self._position < mirror.position:
            self._lists.begin(changed)
            while self.done + self._chunk < self.total:
                users = changed[self.done : self.done + self._chunk]
                self._advance(users, int(mirror.changed_at[users[-1]]))
                yield
            self._advance(changed[self.done :], mirror.position)
        if any(due) and not self._quiet:
            yield from self._announce(dict(zip(self._lease.shards, due, strict=True)))
        self._links.step(self._edited)

    def _keep_ours(self) -> Ints:
        new = np.arange(self._sorted_out, len(self._population))
        self._sorted_out += len(new)
        ours = new[np.isin(self._shards(new), self._lease.shards)] if len(new) else new
        self._lists.keep(ours)
        return ours

    def _shards(self, users: Ints) -> Ints:
        return np.fromiter(map(shard_of, self._population.names[users]), np.int64, len(users))

    def _restore(self) -> int:
        """Take up the stored lists, which are right about whoever has not changed since their position."""
        store, population = self._lease.store, self._population
        positions, ours = progress.positions(store, self._name, self._lease.shards), self._keep_ours()
        if any(position is not None for position in positions):
            for users in np.array_split(ours, len(ours) // PAGE + 1):
                sizes, members, ticks = read_lists(store, self._name, population.names[users].tolist())
                self._lists.restore(users, sizes, population.number(members), ticks)
                self._check()
        return min(position or 0 for position in positions)

    def _advance(self, users: Ints, position: int) -> None:
        """Search for these users, while the write of the last ones goes on in another thread."""
        began = time.monotonic()
        changes = self._lists.advance(users)
        affordable = int(len(users) * _STEP_SECONDS / (time.monotonic() - began))
        if len(users) == self._chunk or affordable < len(users):
            self._chunk = max(8, min(affordable, 2 * self._chunk, PAGE))
        self._position = position
        self._writing.result()
        self._writing = self._writer.submit(self._write, changes, self._position)
        self.done += len(users)
        for counter, amount in zip((metrics.candidates, metrics.compared), self._lists.tally, strict=True):
            counter.labels(self._name).inc(int(amount))
        self._lists.tally[:] = 0

    def _write(self, changes: Changes, position: int) -> None:
        """Lists, alerts and the position go in one call."""
        keys, writes = self._lease.store.keys, Writes()
        write_lists(keys.topk(self._name), self._population.names, changes, writes)
        writes.set_fields(keys.positions, progress.fields(self._name, self._lease.shards, position))
        news = changes.after[:, 0] == NOBODY if self._quiet else (changes.left | changes.entered).any(axis=1)
        outbox.post(writes, self._letters(changes.where(np.asarray(news))))
        self._lease.commit(writes)

    def _announce(self, due: dict[int, bytes | None]) -> Iterator[None]:
        """Tell of every list in the shards that are due, as if it were new."""
        self._writing.result()  # so that these alerts have the later `seq`
        users = np.flatnonzero(self._lists.kept)
        could_have = self._memory.mirror.slots[users] >= self._lease.rules.min_posts
        shards, listed = self._shards(users), self._lists.shortlists.size[users] > 0
        for shard, call in due.items():
            if not call:
                continue
            told = users[(shards == shard) & (listed | could_have & call.startswith(b"all"))]
            for start in range(0, len(told), PAGE):
                writes = Writes()
                outbox.post(writes, self._letters(self._lists.current(told[start : start + PAGE])))
                self._lease.commit(writes)
                yield
            writes = Writes()
            outbox.post(writes, self._links.raised(shard))
            writes.step("settle", self._lease.store.keys.due, f"{self._name}:{shard}", call)
            self._lease.commit(writes)

    def _letters(self, changes: Changes) -> Iterator[outbox.Letter]:
        names, measure, kind = self._population.names, self._name, alerts.TopkChanged.__struct_config__.tag
        rows = zip(
            names[changes.users].tolist(),
            (changes.after != NOBODY).sum(axis=1).tolist(),
            names[changes.after].tolist(),
            (changes.ticks / TICKS).tolist(),
            changes.entered.tolist(),
            names[changes.before].tolist(),
            changes.left.tolist(),
            strict=True,
        )
        for user, size, after, distances, entered, before, left in rows:
            alert = alerts.TopkChanged(
                user=user,
                measure=measure,
                entered=list(compress(after, entered)),
                left=list(compress(before, left)),
                top=list(map(Neighbour, after[:size], distances)),
            )
            yield str(kind), user, alerts.encode(alert)
