"""How far behind the workers are, and what the store holds."""

import math
import time
from dataclasses import dataclass

import msgspec

from index_store.errors import GeokinError
from index_store.redis import progress
from index_store.redis.store import Store
from stream_app.topics import Broker, Partition, partitions_of

_PATIENCE_SECONDS = 60  # for a worker to appear


class Status(msgspec.Struct):
    workers: int
    users: int
    """Who has posted, or is unlisted."""

    lag: dict[str, int] | None
    """Records not yet applied, by topic. None if Kafka was not asked."""

    staleness: dict[str, float]
    """Seconds that the oldest change not yet in the lists has waited, by measure."""

    outbox_bytes: int
    pending: list[str]
    """What remains until all that was produced is applied, ranked and published. Homes are not counted."""


@dataclass
class Marks:
    """How far each stage must come. A mark is set once the stages before have reached theirs, and then stays,
    so that later events do not put the end off."""

    ends: dict[Partition, int] | None = None
    edited: int | None = None  # the store's clock, when ingest was done
    alerted: int | None = None  # and when lists and links were
    store: object = None


def read_status(store: Store, broker: Broker | None, marks: Marks | None = None) -> Status:
    """Looks at each stage after the one that feeds it, so that work on its way is seen in one of them."""
    keys, measures, marks = store.keys, store.rules().measures, marks or Marks()
    identity = str(store.redis.info("server")["run_id"]).encode(), store.redis.hget(keys.meta, "id")
    if identity != marks.store:  # Redis may have lost what had been done
        marks.store, marks.edited, marks.alerted = identity, None, None
    lag, ingesting = _lag(store, broker, marks, identity[0]) if broker else (None, False)

    edited = marks.edited or int(store.redis.hget(keys.meta, "edited") or 0)
    staleness = {name: progress.staleness(store, name) for name in measures}
    work = {
        "ingest": ingesting,
        "rank": any(late and progress.position(store, name) < edited for name, late in staleness.items()),
        "links": any(progress.position(store, progress.links_stage(name)) < edited for name in measures),
        "announce": store.redis.exists(keys.due),
        "forget": store.redis.zcount(keys.leaving, "-inf", edited),
    }
    clock, outbox, users = store.ask(
        ("HGET", keys.meta, "clock"), ("HGETALL", keys.outbox_bytes), ("ZCARD", keys.feed)
    )
    marks.edited = None if ingesting else edited
    marks.alerted = None if any(work.values()) else marks.alerted or int(clock or 0)
    shards = [shard.decode() for shard, size in outbox.items() if int(size)]
    heads = (int(head.partition(b" ")[0]) for head in store.gather("LINDEX", keys.outbox, shards, 0) if head)
    work["relay"] = any(seq <= (marks.alerted or math.inf) for seq in heads)
    pending = [name for name, left in work.items() if left]
    return Status(
        progress.present(store, "worker"), users, lag, staleness, sum(map(int, outbox.values())), pending
    )


def wait_until_drained(store: Store, broker: Broker | None, timeout: float | None = None) -> Status:
    began = worked = time.monotonic()
    marks = Marks()
    while True:
        now, pending = time.monotonic(), ["the first worker"]
        if store.redis.exists(store.keys.meta):
            status = read_status(store, broker, marks)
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


def _lag(store: Store, broker: Broker, marks: Marks, run_id: bytes) -> tuple[dict[str, int], bool]:
    """By topic, and whether ingest is short of its mark, or still reading again since Redis restarted."""
    topics = broker.inputs(progress.inputs(store))
    offsets, replayed = store.ask(("HGETALL", store.keys.offsets), ("HVALS", store.keys.replayed))
    ends = broker.ends(partitions_of(topics))
    marks.ends = ends | (marks.ends or {})
    earliest = broker.earliest(each for each in ends if str(each).encode() not in offsets)
    lag, behind = dict.fromkeys(topics, 0), replayed.count(run_id) < len(offsets)
    for partition, end in ends.items():
        at = int(offsets.get(str(partition).encode(), earliest.get(partition)))
        lag[partition.topic] += abs(end - at)
        behind |= not marks.ends[partition] <= at <= end
    return lag, behind
