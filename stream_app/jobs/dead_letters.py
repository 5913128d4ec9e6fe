"""Reads the dead letters, and sends them again."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from hashlib import sha256
from typing import Any

import msgspec
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from index_store.errors import GeokinError, Unavailable
from index_store.redis.store import pages
from stream_app.settings import Settings
from stream_app.topics import DEAD_LETTERS, INPUTS, Broker, explained, partitions_of

_PATIENCE_MS = 30_000


class DeadLetter(msgspec.Struct):
    id: str
    """`<partition>:<offset>` in the topic of dead letters. The other fields are the original record's."""

    reason: str
    topic: str
    partition: int
    offset: int
    timestamp: int  # in milliseconds
    truncated: bool
    content_type: str | None
    key: bytes | None
    value: bytes


def read(settings: Settings) -> Iterator[DeadLetter]:
    """All that the topic holds now. A record that was reported more than once comes once."""
    seen = set()
    for record in _records(settings):
        letter = _parse(record)
        origin = letter and (letter.topic, letter.partition, letter.offset, letter.timestamp)
        if letter and origin not in seen:
            seen.add(origin)
            yield letter


def distinct(settings: Settings) -> Iterator[DeadLetter]:
    """As `read`, less those that are the same record again, as one that was resent and failed is."""
    seen = set()
    for letter in read(settings):
        record = letter.topic, letter.timestamp, letter.key, sha256(letter.value).digest()
        if record not in seen:
            seen.add(record)
            yield letter


def choose(settings: Settings, ids: Sequence[str]) -> list[DeadLetter]:
    """Raises unless each of these exists and can be resent."""
    wanted = set(ids)
    found = {letter.id: letter for letter in read(settings) if letter.id in wanted}
    for name in ids:
        if name not in found:
            raise GeokinError(f"there is no dead letter {name!r}: see `geokin dead-letters list`")
        if obstacle := _obstacle(settings, found[name]):
            raise GeokinError(f"dead letter {name} {obstacle}: produce the record again from its source")
    return list(found.values())


def resend(settings: Settings, letters: Iterable[DeadLetter]) -> tuple[int, int]:
    """Each to the topic that it came from. Returns how many were sent, and how many could not be."""
    sent = refused = 0
    with explained(settings), closing(KafkaProducer(**settings.kafka_options())) as producer:
        for page in pages(letters, 100):
            receipts = [
                producer.send(
                    letter.topic,
                    letter.value,
                    letter.key,
                    [("content-type", letter.content_type.encode("latin-1"))] if letter.content_type else [],
                    timestamp_ms=letter.timestamp if letter.timestamp >= 0 else None,
                )
                for letter in page
                if not _obstacle(settings, letter)
            ]
            for receipt in receipts:
                receipt.get()
            sent, refused = sent + len(receipts), refused + len(page) - len(receipts)
    return sent, refused


def _obstacle(settings: Settings, letter: DeadLetter) -> str | None:
    if letter.topic not in map(settings.topic, INPUTS):  # Its other readers would see the record twice.
        return f"came from {letter.topic!r}, to which geokin does not write"
    return "was truncated" if letter.truncated else None


def _records(settings: Settings) -> Iterator[Any]:
    """Up to where the topic ends at the start, so that resent records that fail again are not met."""
    with closing(Broker(settings)) as broker:
        partitions = partitions_of(broker.describe([settings.topic(DEAD_LETTERS)]))
        ends = {TopicPartition(*each): end for each, end in broker.ends(partitions).items()}
    options = settings.kafka_options() | {"auto_offset_reset": "earliest", "fetch_max_wait_ms": 50}
    with explained(settings), closing(KafkaConsumer(**options)) as consumer:
        for partition, end in ends.items():
            consumer.assign([partition])
            while (position := consumer.position(partition)) < end:
                records = consumer.poll(_PATIENCE_MS).get(partition, [])
                if consumer.position(partition) == position:
                    raise Unavailable("kafka", f"Kafka at {settings.kafka_bootstrap} stopped answering")
                yield from (record for record in records if record.offset < end)


def _parse(record: Any) -> DeadLetter | None:
    """None for a record that no worker wrote."""
    headers = {name: value for name, value in record.headers if value is not None}
    try:
        return DeadLetter(
            id=f"{record.partition}:{record.offset}",
            reason=headers["reason"].decode(),
            topic=headers["topic"].decode(),
            partition=int(headers["partition"]),
            offset=int(headers["offset"]),
            timestamp=int(headers["timestamp"]),
            truncated="truncated" in headers,
            content_type=headers.get("content-type", b"").decode("latin-1") or None,
            key=record.key,
            value=record.value or b"",
        )
    except (KeyError, ValueError):
        return None
