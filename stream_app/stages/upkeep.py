"""Upkeep: small periodic duties."""

from collections.abc import Iterator

from index_store.redis import outbox, progress
from index_store.redis.apply import apply
from index_store.redis.lease import Lease
from index_store.redis.store import pages
from index_store.redis.writes import Writes
from index_store.rules import shard_of
from index_store.updates import Posts, Updates
from stream_app import metrics


def keep_house(lease: Lease) -> None:
    """Renew the lease, take forgotten users off the feed once no list has them, and set the gauges."""
    store, writes = lease.store, Writes()
    if store.redis.exists(store.keys.leaving):
        writes.step("sweep", min(progress.position(store, measure) for measure in lease.rules.measures))
    lease.commit(writes, frees_memory=True)
    metrics.outbox.set(sum(outbox.waiting_bytes(lease).values()))
    for measure in lease.rules.measures if lease.shards else ():
        metrics.staleness.labels(measure).set(progress.staleness(store, measure, lease.shards))


class Expiry:
    """Drops the old posts of the lease's users. Ingest drops only those of users who post."""

    def __init__(self, lease: Lease, max_age: float) -> None:
        self._lease, self._max_age = lease, max_age
        self._remaining: Iterator[list[str]] | None = None
        self.pace = min(max(max_age / 100, 1), 3600)

    def step(self) -> bool:
        if self._remaining is None:
            self._remaining = pages(
                user for user in self._lease.store.users() if shard_of(user) in self._lease.shards
            )
        if users := next(self._remaining, None):
            apply(self._lease, Updates(Posts.none(users)), max_age=self._max_age)
        else:
            self._remaining = None
        return bool(users)
