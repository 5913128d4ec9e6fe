"""The crew turns each assignment of partitions into a shift, and starts another when one fails.

There is one way to recover, whatever went wrong: claim a new lease, and carry on from what Redis holds.
"""

import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from index_store.errors import GeokinError, Superseded, Unavailable
from index_store.redis.lease import Lease, refuse_eviction
from index_store.redis.store import Full
from index_store.rules import SHARDS
from stream_app import metrics
from stream_app.metrics import log
from stream_app.publish import Publish
from stream_app.settings import Settings
from stream_app.stages.ingest import Ingest, Stretch
from stream_app.stages.lineup import Lineup
from stream_app.stages.shift import Shift
from stream_app.topics import INPUTS, Broker, Partition, missing_topic
from stream_app.worker.bookmarks import Bookmarks

_STUCK_SECONDS = 600  # far longer than the longest step, which loads every user
_HANDOVER_SECONDS = 3
_CLAIM_SECONDS = 2  # for a claim under way, which would make a worker that has left count as present


@dataclass
class Reading:
    """A shift's part that Faust drives: it fetches from `bookmarks.offsets`, and hands the records back."""

    shift: Shift
    bookmarks: Bookmarks
    ingest: Ingest

    def apply(self, fetch: Sequence[Stretch]) -> None:
        """Never raises: Faust would restart the agent and drop the records."""
        with self.shift.attempt("ingest"):
            self.shift.check()
            self.ingest.step(fetch)
            self.bookmarks.advance(fetch)


class Crew:
    def __init__(self, settings: Settings, publish: Publish, give_up: Callable[[Exception], None]) -> None:
        self._settings, self._publish, self._give_up = settings, publish, give_up
        self._store, self._broker, self._lineup = (
            settings.store(),
            Broker(settings),
            Lineup(settings, publish),
        )
        self._turn = threading.Condition()
        self._partitions: list[Partition] | None = None  # None during a rebalance
        self._leaving = False
        self._shift = Shift()
        self._lease: Lease | None = None
        self.reading: Reading | None = None
        self._thread = threading.Thread(target=self._run, name="crew", daemon=True)
        self._thread.start()

    def assign(self, partitions: list[Partition] | None) -> None:
        """End the shift, waiting briefly for steps under way, and start one for these partitions."""
        with self._turn:
            self._partitions, shift = None if self._leaving else partitions, self._shift
            shift.over.set()
            self._turn.notify()
        shift.end(_HANDOVER_SECONDS)
        if partitions == []:  # An idle worker waits for nothing.
            for server in list(metrics.outages):
                metrics.server_up(server)

    def leave(self) -> None:
        """For good: a rebalance that is under way starts no other shift."""
        self._leaving = True
        self.assign(None)
        self._thread.join(_CLAIM_SECONDS)
        if self._lease and "redis" not in metrics.outages:
            with suppress(GeokinError):
                self._lease.leave()

    def is_alive(self) -> bool:
        return self._thread.is_alive() and (
            "redis" in metrics.outages or self._shift.longest_step() < _STUCK_SECONDS
        )

    def is_ready(self) -> bool:
        """Whether it is in the group and can reach both servers. A worker may have no partitions."""
        working = self.reading is not None and not self.reading.shift.over.is_set()
        return (working or self._partitions == []) and not metrics.outages

    def _run(self) -> None:
        while True:
            with self._turn:
                self._turn.wait_for(lambda: self._partitions or self._leaving)
                if not (partitions := self._partitions):
                    return
                self._shift = shift = Shift()
            try:
                self._begin(shift, partitions)
            except Exception as error:
                shift.fail(error)
            shift.over.wait()
            shift.end()
            self.reading = None
            metrics.shards.set(0)
            if isinstance(shift.error, Unavailable):
                metrics.server_down(shift.error)
            elif isinstance(shift.error, Superseded):
                log.warning("starting again from what Redis holds: %s", shift.error)
            elif shift.error:
                return self._give_up(shift.error)
            # If the group has dropped this worker, a heartbeat will say so before it claims again.
            time.sleep(1 if shift.error else 0)

    def _begin(self, shift: Shift, partitions: list[Partition]) -> None:
        settings = self._settings
        topics = self._broker.inputs()
        for name in map(settings.topic, INPUTS):
            if name not in topics:
                raise missing_topic(f"the topic {name}")
        metrics.server_up("kafka")
        posts = settings.topic("posts")
        shards = [shard for shard in range(SHARDS) if (posts, shard % topics[posts].partitions) in partitions]
        shift.check()
        self._lease = lease = Lease(
            self._store,
            settings.rules(),
            "worker",
            shards,
            map(str, partitions),
            partial(_wait_for_room, shift),
        )
        bookmarks = Bookmarks(lease, self._broker, topics, partitions)
        metrics.server_up("redis")
        metrics.shards.set(len(shards))
        self._lineup.start(shift, lease)
        shift.start("topics", bookmarks.watch, pace=2)
        shift.start("eviction", partial(refuse_eviction, self._store), pace=2)
        self.reading = Reading(shift, bookmarks, Ingest(settings, lease, self._publish))
        log.info("working on %d partitions and %d shards", len(partitions), len(shards))


def _wait_for_room(shift: Shift, error: Full | None) -> None:
    if error is None:
        return metrics.server_up("redis")
    metrics.server_down(error)
    shift.over.wait(0.5)
    shift.check()
