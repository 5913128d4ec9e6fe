"""Every override of Faust, in one place.

Faust spends about 100 microseconds on each record, so its agent is handed a whole fetch as one. Each fetch
starts at the offsets that Redis holds and waits for the one before, so whatever Faust drops in a rebalance
is simply fetched again, and nothing piles up in between.
"""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import aiokafka
from aiokafka import TopicPartition, errors
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from index_store.errors import Superseded, Unavailable
from stream_app import metrics
from stream_app.publish import PRODUCER_OPTIONS
from stream_app.settings import Settings
from stream_app.stages.ingest import Stretch
from stream_app.stages.shift import PACE_SECONDS
from stream_app.topics import explain
from stream_app.worker.crew import Reading

_FETCH_RECORDS = 20_000
_POLL_SECONDS = 0.2
_COMMIT_SECONDS = 1.0

# aiokafka has no setting for this, and by asking about a deleted topic would make the broker create it.
aiokafka.client.MetadataRequest = partial(aiokafka.client.MetadataRequest, allow_auto_topic_creation=False)


@dataclass
class Fetch:
    reading: Reading
    stretches: list[Stretch]
    applied: asyncio.Event = field(default_factory=asyncio.Event)


async def _patiently(settings: Settings, start: Callable[[], Awaitable[None]]) -> None:
    """Start a client of aiokafka's, which gives up if Kafka is down at that moment."""
    while True:
        try:
            return await start()
        except errors.KafkaConnectionError as error:
            if isinstance(failure := explain(settings, error), Unavailable):
                metrics.server_down(failure)
            await asyncio.sleep(1)


class ConsumerThread(driver.AIOKafkaConsumerThread):
    """Holds aiokafka's consumer. Its methods run on that thread's own event loop."""

    app: Any
    _committed: tuple[Reading | None, object, float] = None, None, 0.0

    async def on_start(self) -> None:
        await _patiently(self.app.settings, super().on_start)

    def _create_worker_consumer(self, transport: Any) -> Any:
        settings = self.app.settings
        return aiokafka.AIOKafkaConsumer(
            **settings.kafka_options(),
            group_id=settings.namespace,
            partition_assignment_strategy=[RoundRobinPartitionAssignor],  # Faust's leaves workers idle
            enable_auto_commit=False,
            auto_offset_reset="none",  # any other policy skips aged-out records silently
            isolation_level="read_committed",
            fetch_max_wait_ms=100,  # a seek waits for the fetch under way
            fetch_max_bytes=16 << 20,
            session_timeout_ms=int(settings.session_timeout * 1000),
            heartbeat_interval_ms=min(500, int(settings.session_timeout * 300)),
            rebalance_timeout_ms=30_000,
            max_poll_interval_ms=2**31 - 1,  # waiting for Redis is no reason to leave the group
            metadata_max_age_ms=5000,
        )

    async def fetch(self, reading: Reading) -> list[Stretch]:
        consumer, offsets = self._ensure_consumer(), reading.bookmarks.offsets
        if reading.shift.over.is_set() or consumer.assignment() != offsets.keys():
            return []
        assignment = consumer._subscription.subscription.assignment
        states = {partition: assignment.state_value(partition) for partition in offsets}
        for partition, state in states.items():
            if not state.has_valid_position or state.position != offsets[partition]:
                consumer.seek(TopicPartition(*partition), offsets[partition])
        if self._committed[0] is not reading or time.monotonic() > self._committed[2]:
            await self.copy_offsets(reading)
        try:
            records = await consumer.getmany(timeout_ms=_POLL_SECONDS * 1000, max_records=_FETCH_RECORDS)
        except errors.OffsetOutOfRangeError:
            raise Superseded("an offset is no longer in Kafka") from None
        except errors.NoOffsetForPartitionError:  # from before the seek
            return []
        if not assignment.active:
            return []
        # Unlike the last record's offset, the position passes transaction markers and aborted records.
        moved = (partition for partition, state in states.items() if state.position != offsets[partition])
        return [Stretch(each, offsets[each], states[each].position, records.get(each, [])) for each in moved]

    async def copy_offsets(self, reading: Reading) -> None:
        """To Kafka. The first copy, before anything is applied, tells an emptied Redis from a new one."""
        offsets = reading.bookmarks.offsets
        if self._committed[:2] != (reading, offsets):
            await self._ensure_consumer().commit({TopicPartition(*each): at for each, at in offsets.items()})
        self._committed = reading, offsets, time.monotonic() + _COMMIT_SECONDS

    async def check_group(self) -> None:
        """Raise if the worker may not join. Only a fetch would say so, and none is made outside the group."""
        if self._consumer and self._consumer._coordinator:
            self._consumer._coordinator.check_errors()

    async def leave_group(self) -> None:
        if self._consumer:
            await self._consumer.stop()


class Consumer(driver.Consumer):
    app: Any

    def _new_consumer_thread(self) -> ConsumerThread:
        return ConsumerThread(self, loop=self.loop, beacon=self.beacon)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        """Faust calls this after every rebalance. `fetch` does the seeking."""
        return {}

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Faust's check for stalled partitions relies on acknowledgements, which are off."""

    async def on_thread(self, method: str, *args: object) -> Any:
        """Run a method of `ConsumerThread`, unless that has not started."""
        if self._thread._consumer:
            return await self._thread.call_thread(getattr(self._thread, method), *args)

    async def getmany(self, timeout: float) -> AsyncIterator[tuple[TP, ConsumerMessage]]:
        began, reading = time.monotonic(), self.app.crew.reading
        stretches = await self._fetch(reading) if reading and self.flow_active else []
        if stretches and self.flow_active:
            fetch, tp = Fetch(reading, stretches), TP(*stretches[0].partition)
            yield tp, self._message(tp, fetch)
            while not (fetch.applied.is_set() or reading.shift.over.is_set()):
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(fetch.applied.wait(), _POLL_SECONDS)
        await asyncio.sleep(began + PACE_SECONDS - time.monotonic())

    def _message(self, tp: TP, value: Any) -> ConsumerMessage:
        """At offset 0, which is never behind the last, so that Faust does not drop a fetch that went back."""
        generation = self.app.consumer_generation_id
        return ConsumerMessage(*tp, 0, 0, 0, None, None, value, None, 0, 0, tp, generation_id=generation)

    async def _fetch(self, reading: Reading) -> list[Stretch]:
        try:
            stretches: list[Stretch] = await self.on_thread("fetch", reading)
            return stretches
        except Superseded as error:
            reading.shift.fail(error)
        except errors.ConsumerStoppedError:
            raise
        except errors.KafkaError as error:
            # aiokafka reconnects and rejoins by itself, and the crew's watch on the topics reports an outage.
            if not isinstance(failure := explain(self.app.settings, error), Unavailable):
                reading.shift.fail(failure)
            await asyncio.sleep(_POLL_SECONDS)
        return []


class Producer(driver.Producer):
    app: Any

    @property
    def aiokafka(self) -> Any:
        return self._ensure_producer()

    async def on_start(self) -> None:
        await _patiently(self.app.settings, super().on_start)

    def _settings_extra(self) -> Mapping[str, Any]:
        return {**self.app.settings.kafka_options(), **PRODUCER_OPTIONS}


class Transport(driver.Transport):
    Consumer = Consumer
    Producer = Producer
