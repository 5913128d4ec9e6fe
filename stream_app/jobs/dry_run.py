"""What a worker would make of the latest records of its topics. It joins no group and writes nothing."""

import time
from collections import Counter
from contextlib import closing
from typing import Any

import msgspec
from kafka import KafkaConsumer, TopicPartition

from index_store.errors import GeokinError
from stream_app.decode import Batch, Record, decoders
from stream_app.events import microseconds, moment
from stream_app.settings import Settings
from stream_app.topics import Broker, Partition, explained, partitions_of

SAMPLE = 1000  # records of a topic, shared evenly among its partitions
_SHOWN = 5
_PATIENCE_SECONDS = 30


class Refusal(msgspec.Struct):
    reason: str
    count: int
    partition: int
    offset: int
    """Of the first such record."""


class Report(msgspec.Struct):
    topic: str
    exists: bool
    understood: int
    dead_letters: int
    fields: dict[str, int]
    """In how many of the understood records each field was found. Each mapped one is listed."""

    examples: list[dict[str, Any]]
    refusals: list[Refusal]
    """The commonest."""


def sample(settings: Settings) -> list[Report]:
    """The existing topics first."""
    with closing(Broker(settings)) as broker:
        topics = broker.inputs()
        partitions = partitions_of(topics)
        earliest, ends = broker.earliest(partitions), broker.ends(partitions)
    filled = [each for each in partitions if ends[each] > earliest[each]]
    counts = Counter(each.topic for each in filled)
    starts = {
        each: max(earliest[each], ends[each] - max(SAMPLE // counts[each.topic], 10)) for each in filled
    }
    records, mappings, reports = _read(settings, starts, ends), settings.mappings(), []
    for topic, (kind, decoder) in decoders(settings).items():
        latest, batch = [record for record in records if record.topic == topic], Batch()
        batch.add(kind, decoder, latest)
        refused = {id(record) for record, _ in batch.rejects}
        events = [
            _fields(decoder(record.value, record.headers))
            for record in latest
            if record.value is not None and id(record) not in refused
        ]
        paths = mappings[topic].paths if topic in mappings else {}
        found = Counter({"lat" if name == "point" else name: 0 for name in paths if paths[name] != (name,)})
        found.update(name for event in events for name in event)
        counted = len(events), len(refused), dict(found.most_common())
        reports.append(Report(topic, topic in topics, *counted, events[-_SHOWN:], _refusals(batch.rejects)))
    return sorted(reports, key=lambda report: report.topic not in mappings)


def _read(settings: Settings, starts: dict[Partition, int], ends: dict[Partition, int]) -> list[Record]:
    options = {
        "isolation_level": "read_committed",
        "allow_auto_create_topics": False,
        "fetch_max_wait_ms": 50,
    }
    records: list[Record] = []
    with explained(settings), closing(KafkaConsumer(**settings.kafka_options(), **options)) as consumer:
        unread = {TopicPartition(*each): ends[each] for each in starts}
        consumer.assign(list(unread))
        for each, offset in starts.items():
            consumer.seek(TopicPartition(*each), offset)
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while unread:
            if time.monotonic() > deadline:
                raise GeokinError(f"Kafka gave no sample of {min(unread).topic} in time: check its brokers")
            for partition, fetched in consumer.poll(100).items():
                records += [record for record in fetched if record.offset < unread[partition]]
            for partition in [each for each, end in unread.items() if consumer.position(each) >= end]:
                consumer.pause(partition)
                del unread[partition]
    return records


def _fields(event: Any) -> dict[str, Any]:
    """In our own format, with the time as it was read."""
    if event.time is not None:
        event.time = moment(microseconds(event.time))
    return dict(msgspec.to_builtins(event))


def _refusals(rejects: list[tuple[Record, str]]) -> list[Refusal]:
    first = {reason: record for record, reason in reversed(rejects)}
    return [
        Refusal(reason, count, first[reason].partition, first[reason].offset)
        for reason, count in Counter(reason for _, reason in rejects).most_common(_SHOWN)
    ]
