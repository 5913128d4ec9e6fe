"""Links: matches and exposures, worked out again after any edit and compared with those stored.

They depend on the present state alone, so the order of events cannot matter. The work shares a rank stage's
thread and index, in slices between its rounds, and takes no more than a fifth of its time.
"""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec
import numpy as np

from index_store import window
from index_store.linking import match, watch
from index_store.linking.candidates import Candidate, candidates
from index_store.redis import outbox, progress, results
from index_store.redis.edges import either_follows, read_edges
from index_store.redis.lease import Lease
from index_store.redis.profiles import read_windows
from index_store.redis.store import pages
from index_store.redis.writes import Writes
from index_store.rules import shard_of
from index_store.search.lists import Lists
from stream_app import alerts
from stream_app.alerts import MatchRaised, PrivacyExposed, Raised
from stream_app.stages.memory import Memory

_SLICE_SECONDS = 0.05
_REST = 4  # seconds for each second of work
_LEAST_REST_SECONDS = 0.2  # between sweeps


class Case(NamedTuple):
    """All that a verdict depends on."""

    pair: Candidate
    user: str
    other: str
    follows: bool
    changed_at: int


class Links:
    def __init__(self, lease: Lease, memory: Memory, lists: Lists, quiet: bool) -> None:
        self._lease, self._memory, self._lists, self._quiet = lease, memory, lists, quiet
        stored = map(alerts.decode_raised, results.links(lease.store, memory.name, lease.shards))
        self._raised = {_field(link): link for link in stored}
        self.position = progress.position(lease.store, progress.links_stage(memory.name), lease.shards)
        self._sweep: Iterator[None] | None = None
        self._rest_until = 0.0
        self._watches: tuple[bytes | None, list[tuple[str, str]]] = None, []
        self._verdicts: dict[Case, MatchRaised | None] = {}

    def step(self, edited: int) -> None:
        """Call between rounds, with the store's clock at the last edit that the lists have taken in."""
        began = time.monotonic()
        if began < self._rest_until or (not self._sweep and edited <= self.position):
            return
        self._sweep = self._sweep or self._work_out(edited)
        for _ in self._sweep:
            if time.monotonic() - began > _SLICE_SECONDS:
                break
        else:
            self._sweep = None
        rest = max((time.monotonic() - began) * _REST, 0 if self._sweep else _LEAST_REST_SECONDS)
        self._rest_until = 0 if self._quiet else time.monotonic() + min(rest, 5)

    def raised(self, shard: int) -> list[outbox.Letter]:
        return [alerts.letter(link) for link in self._raised.values() if shard_of(link.user) == shard]

    def _work_out(self, edited: int) -> Iterator[None]:
        found: list[Raised] = []
        if self._memory.name == match.MEASURE:
            yield from self._matches(found)
        yield from self._exposures(found)
        now = {_field(link): link for link in found}
        differing = [
            field for field in now.keys() | self._raised.keys() if now.get(field) != self._raised.get(field)
        ]
        for page in pages(sorted(differing)):
            self._write(page, now)
        writes, name = Writes(), progress.links_stage(self._memory.name)
        writes.set_fields(self._lease.store.keys.positions, progress.fields(name, self._lease.shards, edited))
        self._lease.commit(writes)
        self.position = edited

    def _matches(self, found: list[Raised]) -> Iterator[None]:
        """A verdict is kept until the pair's posts, lists or follows change."""
        memory, verdicts = self._memory, {}
        pairs, stamps = (
            candidates(memory.population, memory.index, self._lists),
            memory.mirror.changed_at,
        )
        for page in pages(pairs, 200):
            names = [
                (memory.population.names[pair.user], memory.population.names[pair.other]) for pair in page
            ]
            cases = [
                Case(pair, *both, follows, int(max(stamps[pair.user], stamps[pair.other])))
                for pair, both, follows in zip(
                    page, names, either_follows(self._lease.store, names), strict=True
                )
            ]
            new = [case for case in cases if case not in self._verdicts]
            self._verdicts.update(zip(new, self._judge(new), strict=True))
            verdicts.update({case: self._verdicts[case] for case in cases})
            yield
        self._verdicts = verdicts
        found += filter(None, verdicts.values())

    def _judge(self, cases: list[Case]) -> Iterator[MatchRaised | None]:
        store, users = self._lease.store, [user for case in cases for user in (case.user, case.other)]
        posts = window.contents(read_windows(store, store.keys.posts, users))
        edges = np.cumsum(posts.sizes)
        sets = list(map(match.Posts, np.split(posts.values, edges), np.split(posts.times, edges)))
        for case, a, b in zip(cases, sets[:-1:2], sets[1::2], strict=True):
            if evidence := match.verdict(case.pair.distance, case.pair.runner_up, a, b, case.follows):
                details = msgspec.json.decode(alerts.encode(evidence))
                distance = details.pop("distance")
                yield MatchRaised(
                    user=case.user,
                    other=case.other,
                    measure=match.MEASURE,
                    distance=distance,
                    evidence=details,
                )
            else:
                yield None

    def _exposures(self, found: list[Raised]) -> Iterator[None]:
        memory = self._memory
        for page in pages(self._watched(), 50):
            both_ways = page + [pair[::-1] for pair in page]
            ranks = watch.ranks(memory.population, memory.measure, memory.index, both_ways, self._lists.k)
            for (user, other), there, back in zip(page, ranks, ranks[len(page) :], strict=False):
                if rank := min(filter(None, (there, back)), default=None):
                    found.append(PrivacyExposed(user=user, other=other, measure=memory.name, rank=rank))
            yield

    def _watched(self) -> list[tuple[str, str]]:
        store = self._lease.store
        if (version := store.redis.hget(store.keys.meta, "watches")) != self._watches[0]:
            ours = (
                edges for edges in read_edges(store, "watches") if shard_of(edges[0]) in self._lease.shards
            )
            self._watches = version, [(user, other) for user, others in ours for other in others]
        return self._watches[1]

    def _write(self, fields: Iterable[str], now: dict[str, Raised]) -> None:
        """New evidence for a link that stays raised is stored, and not announced."""
        keys, writes, news = self._lease.store.keys, Writes(), list[alerts.BaseAlert]()
        for field in fields:
            old = self._raised.pop(field, None)
            link = now.get(field) or old
            assert link
            key = f"{keys.links(self._memory.name)}{shard_of(link.user)}"
            if field in now:
                self._raised[field] = link
                writes.call("HSET", key, field, alerts.encode(link))
                news += [] if old or self._quiet else [link]
            else:
                writes.call("HDEL", key, field)
                news.append(alerts.cleared(link))
            if isinstance(link, MatchRaised):
                change = ("ZADD", link.distance) if field in now else ("ZREM",)
                writes.call(change[0], keys.matches + link.user, *change[1:], link.other)
        outbox.post(writes, map(alerts.letter, news))
        self._lease.commit(writes)


def _field(link: Raised) -> str:
    return f"{link.type}\t{link.user}\t{link.other}"
