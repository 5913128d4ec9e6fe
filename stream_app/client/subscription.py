"""The client's consumer: alerts as typed values, with repeats dropped."""

import math
import time
from collections import deque
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from typing import Any, Self

import msgspec
from kafka import KafkaConsumer, OffsetAndMetadata, TopicPartition, errors

from index_store.errors import GeokinError
from stream_app import alerts
from stream_app.settings import Settings
from stream_app.topics import Broker, explained, partitions_of

REMEMBERED = 100_000
_POLL_MS = 200
_PATIENCE_SECONDS = 30
# The group has moved on. Whoever now holds the partition reads from the last commit, so nothing is lost.
_REBALANCED = (errors.CommitFailedError, errors.RebalanceInProgressError, errors.UnknownMemberIdError)


class Recent:
    """Remembers the last `size` ids at least, and twice as many at most."""

    def __init__(self, size: int) -> None:
        self._size, self._new, self._old = size, set[str](), set[str]()

    def is_new(self, name: str) -> bool:
        if name in self._new or name in self._old:
            return False
        if len(self._new) >= self._size:
            self._new, self._old = set(), self._new
        self._new.add(name)
        return True


class Subscription:
    """An iterator, for one thread. In a group, an alert counts as handled once the next is asked for."""

    def __init__(
        self,
        settings: Settings,
        types: Sequence[str],
        users: Collection[str] | None,
        from_start: bool,
        group: str | None,
        timeout: float | None,
    ) -> None:
        if group == settings.namespace:
            raise GeokinError(f"{group!r} is the workers' consumer group: choose another name")
        self._settings, self._group, self._timeout = settings, group, timeout
        self._types = _expanded(types)
        self._keys = None if users is None else {user.encode() for user in users}
        self._recent = Recent(REMEMBERED)
        self._fetched: deque[Any] = deque()
        self._given: Any = None
        self._polled = False  # since the next alert was asked for
        self._handled: dict[Any, Any] = {}
        topics = sorted({settings.topic(alerts.topic_of(name)) for name in self._types})
        starts, self._ends = _offsets(settings, topics, from_start)
        with explained(settings):
            self._consumer = KafkaConsumer(
                **settings.kafka_options(),
                group_id=group,
                enable_auto_commit=False,
                auto_offset_reset="earliest",
                allow_auto_create_topics=False,
                fetch_max_wait_ms=_POLL_MS,
                metrics_enabled=False,
            )
            if group:
                new = (each for each in starts if self._consumer.committed(each, timeout_ms=30_000) is None)
                self._handled = {each: OffsetAndMetadata(starts[each], "", -1) for each in new}
                self._commit()
                self._consumer.subscribe(topics)
            else:
                self._consumer.assign(list(starts))
                for partition, offset in starts.items():
                    self._consumer.seek(partition, offset)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with explained(self._settings), closing(self._consumer):
            self._commit()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> alerts.Alert:
        deadline = time.monotonic() + (math.inf if self._timeout is None else self._timeout)
        self._polled = False
        while True:
            if self._group and (last := self._given):
                where = TopicPartition(last.topic, last.partition)
                self._handled[where] = OffsetAndMetadata(last.offset + 1, "", -1)
            self._given = None
            if not self._fetched:
                self._fetch(deadline)
            self._given = record = self._fetched.popleft()
            if self._keys is None or record.key in self._keys:
                alert = _decoded(record)
                if alert.type in self._types and self._recent.is_new(alert.id):
                    return alert

    def _fetch(self, deadline: float) -> None:
        """The iteration ends at the deadline, but not before it has read what Kafka held at its start."""
        with explained(self._settings):
            self._commit()
            since = time.monotonic()
            while not self._fetched:
                if (now := time.monotonic()) >= deadline:
                    if self._polled and not self._is_behind():
                        raise StopIteration
                    if now - max(since, deadline) > _PATIENCE_SECONDS:
                        raise errors.KafkaTimeoutError
                for records in self._consumer.poll(_POLL_MS).values():
                    self._fetched += records
                self._polled = True

    def _is_behind(self) -> bool:
        consumer = self._consumer
        return any(consumer.position(each) < self._ends.get(each, 0) for each in consumer.assignment())

    def _commit(self) -> None:
        handled, self._handled = self._handled, {}
        if handled:
            with suppress(*_REBALANCED):
                self._consumer.commit(handled, timeout_ms=30_000)


def _expanded(types: Sequence[str]) -> set[str]:
    """`match` stands for `match.raised` and `match.cleared`."""
    if unknown := set(types) - {*alerts.TYPES, *alerts.TOPICS}:
        known = ", ".join([*alerts.TOPICS, *alerts.TYPES])
        raise GeokinError(f"{unknown.pop()!r} is not a type of alert: choose among {known}")
    return {name for name in alerts.TYPES if not types or name in types or name.partition(".")[0] in types}


def _offsets(settings: Settings, topics: list[str], from_start: bool) -> list[dict[Any, int]]:
    """Where to start in each partition, and where it ends now."""
    with closing(Broker(settings)) as broker:
        found = broker.describe(topics)
        if missing := set(topics) - found.keys():
            raise GeokinError(
                f"Kafka has no topic {min(missing)}: start `geokin worker` first, or check GEOKIN_NAMESPACE"
            )
        ends = broker.ends(partitions_of(found))
        starts = broker.earliest(ends) if from_start else ends
    return [{TopicPartition(*each): at for each, at in offsets.items()} for offsets in (starts, ends)]


def _decoded(record: Any) -> alerts.Alert:
    try:
        alert: alerts.Alert = alerts.decode(record.value or b"")
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise GeokinError(
            f"offset {record.offset} of {record.topic}:{record.partition} is not an alert that this release "
            f"knows ({error}): upgrade geokin, or go on iterating to pass it"
        ) from None
    return alert
