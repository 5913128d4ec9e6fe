"""The client's producer: checks events as a worker would, and lets no failed send pass in silence."""

import atexit
import time
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from datetime import datetime
from threading import Lock
from typing import Any, NamedTuple

import msgspec
from kafka import KafkaProducer
from kafka.errors import KafkaError

from index_store.errors import GeokinError, Unavailable
from stream_app import limits
from stream_app.events import Follow, Forget, Post, UserEvent, check, moment
from stream_app.settings import Settings
from stream_app.topics import Broker, explain, explained

PATIENCE_SECONDS = 30
_OPTIONS = {
    "request_timeout_ms": 10_000,
    "delivery_timeout_ms": PATIENCE_SECONDS * 1000,
    "max_block_ms": 10_000,
    "linger_ms": 5,
    "batch_size": 128 << 10,
    "allow_auto_create_topics": False,
    "metrics_enabled": False,
}
_MOST_WAITING = 10_000  # kafka-python's own buffer has no limit


class Record(NamedTuple):
    topic: str  # by its short name
    key: bytes
    value: bytes


class _Clock:
    """Never tells the same time twice. Kafka's timestamps would tie for events of one millisecond."""

    def __init__(self) -> None:
        self._last, self._lock = 0, Lock()

    def next(self) -> datetime:
        with self._lock:
            self._last = max(time.time_ns() // 1000, self._last + 1)
            return moment(self._last)


_clock = _Clock()


def _has_versions(event: Post | Follow | UserEvent) -> bool:
    """Whether a later event can take its place."""
    return event.id is not None if isinstance(event, Post) else not isinstance(event, Forget)


def record_of(event: Post | Follow | UserEvent) -> Record:
    if not isinstance(event, Post | Follow | UserEvent):
        raise GeokinError(
            f"cannot send a {type(event).__name__}: expected a Post, Follow, Home, Watch, Unlisted or Forget"
        )
    try:
        # A struct checks nothing when it is made, and JSON would turn NaN into null.
        fields = msgspec.to_builtins(event, enc_hook=_plain)
        if event.time is None and _has_versions(event):
            fields["time"] = _clock.next()
        user, value = check(msgspec.convert(fields, type(event))), msgspec.json.encode(fields)
        if len(value) > limits.MAX_RECORD_BYTES:
            raise ValueError(f"it takes {len(value)} bytes, past {limits.MAX_RECORD_BYTES}")
    except (ValueError, TypeError, msgspec.ValidationError) as error:
        raise GeokinError(f"cannot send this {type(event).__name__}: {error}") from None
    topic = "posts" if isinstance(event, Post) else "follows" if isinstance(event, Follow) else "users"
    return Record(topic, user.encode(), value)


def _plain(value: Any) -> object:
    """NumPy's and pandas' times, numbers and arrays, as Python's."""
    if isinstance(value, datetime):
        return value.isoformat()
    if type(value).__name__ == "datetime64":
        return str(value.astype("datetime64[us]"))
    if not hasattr(value, "tolist"):
        raise TypeError(f"no field takes a {type(value).__name__}")
    return value.tolist()


class Sender:
    """Connects on the first send, and again after giving up on Kafka."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, Lock()
        self._producer: Any = None
        self._waiting: deque[Any] = deque()

    def send(self, records: Iterable[Record]) -> None:
        with self._lock, explained(self._settings):
            self._producer = self._producer or self._connect()
            for topic, key, value in records:
                self._waiting.append(self._producer.send(self._settings.topic(topic), value, key))
                self._settle(_MOST_WAITING)

    def flush(self) -> None:
        with self._lock:
            self._settle(0)

    def close(self) -> None:
        with self._lock:
            try:
                self._settle(0)
            finally:
                self._disconnect()

    def _connect(self) -> Any:
        """Creates the topics if no worker has."""
        with closing(Broker(self._settings)) as broker:
            broker.ensure_topics()
        producer = KafkaProducer(**self._settings.kafka_options(), **_OPTIONS)
        atexit.register(self.close)  # runs before kafka-python's own, which drops what is buffered
        return producer

    def _disconnect(self) -> None:
        """Fails whatever is unanswered. kafka-python's `close` would raise instead, and go on trying."""
        producer, self._producer = self._producer, None
        if producer:
            atexit.unregister(self.close)
            producer._sender.force_close()
            producer._sender.join()
            producer.close()

    def _settle(self, most: int) -> None:
        """Wait until at most so many are unanswered. After a failure, wait for all and report them as one."""
        failures: list[KafkaError] = []
        waiting = self._waiting
        while waiting and (failures or len(waiting) > most or waiting[0].is_done):
            try:
                # kafka-python's own timeout does not run until Kafka has given the producer an id.
                waiting[0].get(PATIENCE_SECONDS)
            except KafkaError as error:
                failures.append(error)
                if not waiting[0].is_done:
                    self._disconnect()
            waiting.popleft()
        if failures:
            cause = explain(self._settings, failures[0])
            message = f"Kafka did not acknowledge {len(failures):,} of the events sent: {cause}"
            raise Unavailable("kafka", message) if isinstance(cause, Unavailable) else GeokinError(message)
