"""How far behind the workers are, and what the store holds."""

import time

import msgspec

from index_store.errors import GeokinError
from index_store.redis import progress
from index_store.redis.store import Store
from stream_app.topics import Broker, partitions_of

_PATIENCE_SECONDS = 60  # for a worker to appear


class Status(msgspec.Struct):
    workers: int
    users: int
    """Who has posted."""

    lag: dict[str, int] | None
    """Records not yet applied, by topic. None if Kafka was not asked."""

    staleness: dict[str, float]
    """Seconds that the oldest change not yet in the lists has waited, by measure."""

    outbox_bytes: int
    pending: list[str]
    """What remains until all that was produced is applied, ranked and published. Homes are not counted."""


def read_status(store: Store, broker: Broker | None) -> Status:
    """Looks at each stage after the one that feeds it, so that work on its way is seen in one of them."""
    keys, measures = store.keys, store.rules().measures
    lag, replaying = _lag(store, broker) if broker else (None, False)
    edited = int(store.redis.hget(keys.meta, "edited") or 0)
    staleness = {name: progress.staleness(store, name) for name in measures}
    unlinked = any(progress.position(store, progress.links_stage(name)) < edited for name in measures)
    due, leaving, outbox, users = store.ask(
        ("EXISTS", keys.due),
        ("EXISTS", keys.leaving),
        ("HVALS", keys.outbox_bytes),
        ("ZCARD", keys.feed),
    )
    workers, waiting = progress.present(store, "worker"), sum(map(int, outbox))
    work = {
        "ingest": replaying or any((lag or {}).values()),
        "rank": any(staleness.values()),
        "links": unlinked,
        "announce": due,
        "forget": leaving,
        "relay": waiting,
    }
    return Status(workers, users, lag, staleness, waiting, [name for name, left in work.items() if left])


def wait_until_drained(store: Store, broker: Broker | None, timeout: float | None = None) -> Status:
    began = worked = time.monotonic()
    while True:
        now, pending = time.monotonic(), ["the first worker"]
        if store.redis.exists(store.keys.meta):
            status = read_status(store, broker)
            if not (pending := status.pending):
                return status
            if status.workers:
                worked = now
        if now - worked > _PATIENCE_SECONDS:
            raise GeokinError(
                f"waiting for {', '.join(pending)}, but no worker is running: start `geokin worker`"
            )
        if timeout is not None and now - began > timeout:
            raise GeokinError(f"still waiting for {', '.join(pending)} after {timeout:g} seconds")
        time.sleep(0.1)


def _lag(store: Store, broker: Broker) -> tuple[dict[str, int], bool]:
    """By topic, and whether some partition has yet to be read again since Redis restarted."""
    topics = broker.inputs(progress.inputs(store))
    partitions = partitions_of(topics)
    ends = broker.ends(partitions)
    offsets, replayed = store.ask(("HGETALL", store.keys.offsets), ("HVALS", store.keys.replayed))
    earliest = broker.earliest(each for each in partitions if str(each).encode() not in offsets)
    lag = dict.fromkeys(topics, 0)
    for partition, end in ends.items():
        lag[partition.topic] += abs(end - int(offsets.get(str(partition).encode(), earliest.get(partition))))
    run_id = str(store.redis.info("server")["run_id"]).encode()
    return lag, replayed.count(run_id) < len(offsets)
