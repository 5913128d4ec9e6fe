"""Ingest: one fetch from Kafka becomes one write to Redis, which also moves the offsets."""

from collections.abc import Sequence
from typing import NamedTuple

from index_store.redis.apply import apply
from index_store.redis.lease import Lease
from stream_app import metrics
from stream_app.decode import Batch, Record, decoders
from stream_app.publish import Outgoing, Publish
from stream_app.settings import Settings
from stream_app.stages.farewell import bid_farewell
from stream_app.topics import DEAD_LETTERS, Partition

_KEPT_BYTES = 900 * 1024  # of a dead letter, so that it fits Kafka's default limit with its key and headers
_KEPT_KEY_BYTES = 16 * 1024


class Stretch(NamedTuple):
    """Every record of a partition from `start` to before `end`. Transactions leave gaps among them."""

    partition: Partition
    start: int
    end: int
    records: Sequence[Record]


class Ingest:
    def __init__(self, settings: Settings, lease: Lease, publish: Publish) -> None:
        self._lease, self._publish, self._max_age = lease, publish, settings.max_age_seconds()
        self._decoders = decoders(settings)

    def step(self, fetch: Sequence[Stretch]) -> None:
        # 1. Decode.
        batch = Batch()
        for stretch in fetch:
            batch.add(*self._decoders[stretch.partition.topic], stretch.records)
        # 2. Publish dead letters before the offsets pass them. A crash here repeats one, and loses none.
        if batch.rejects:
            self._publish([_dead_letter(*reject) for reject in batch.rejects])
        # 3. Write.
        offsets = [(str(stretch.partition), stretch.start, stretch.end) for stretch in fetch]
        bid_farewell(self._lease, (updates := batch.updates()).forgotten)
        apply(self._lease, updates, offsets, self._max_age)

        for stretch in fetch:
            metrics.events.labels(stretch.partition.topic).inc(len(stretch.records))
        for record, _ in batch.rejects:
            metrics.dead_letters.labels(record.topic).inc()


def _dead_letter(record: Record, reason: str) -> Outgoing:
    key, value = record.key, record.value or b""
    facts = {
        "reason": reason[:2000],
        "topic": record.topic,
        "partition": record.partition,
        "offset": record.offset,
        "timestamp": record.timestamp,
    }
    if len(value) > _KEPT_BYTES or len(key or b"") > _KEPT_KEY_BYTES:
        facts["truncated"] = "true"
    headers = [(name, str(fact).encode(errors="replace")) for name, fact in facts.items()]
    headers += [
        (name.lower(), kind[:200]) for name, kind in record.headers if name.lower() == "content-type" and kind
    ][:1]
    return DEAD_LETTERS, key and key[:_KEPT_KEY_BYTES], value[:_KEPT_BYTES], headers
