"""The Faust application, and the process around it."""

import asyncio
import concurrent.futures
import contextlib
import signal
import tempfile
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import faust
from aiokafka.errors import KafkaError

from index_store.errors import GeokinError, Unavailable
from stream_app import metrics
from stream_app.metrics import log
from stream_app.publish import Outgoing, Publisher
from stream_app.settings import Settings
from stream_app.topics import Broker, Partition, explain, input_names
from stream_app.web.server import Server
from stream_app.worker.crew import Crew
from stream_app.worker.transport import Consumer, Fetch, Producer, Transport

# A server that is down must not keep the worker from leaving, least of all one that is known to be.
_LEAVE_SECONDS, _OUTAGE_LEAVE_SECONDS = 8, 2


class Worker(faust.App):
    consumer: Consumer
    producer: Producer

    def __init__(self, settings: Settings, folder: str) -> None:
        super().__init__(
            settings.namespace,
            loop=asyncio.get_running_loop(),
            datadir=folder,
            web_enabled=False,  # Faust's listens on every address
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_recovery_delay=0,
            value_serializer="raw",
        )
        self.settings = settings
        self.failure: Exception | None = None
        self.leaving = asyncio.Event()
        self.crew = Crew(settings, self._publish, self.give_up)
        self.http = Server(settings, self.crew)
        self._ingesting = concurrent.futures.ThreadPoolExecutor(1, "ingest")
        events = self.topic(*input_names(settings), acks=False, schema=_Unparsed())
        self.agent(events, name="ingest")(self._ingest)
        self.on_partitions_revoked.connect(self._revoked)
        self.on_partitions_assigned.connect(self._assigned)

    def _new_transport(self) -> Transport:
        return Transport(self.conf.broker, self, loop=self.loop)

    _new_producer_transport = _new_transport

    async def _ingest(self, fetches: faust.StreamT[Fetch]) -> None:
        async for fetch in fetches:
            await self.loop.run_in_executor(self._ingesting, fetch.reading.apply, fetch.stretches)
            fetch.applied.set()

    async def _revoked(self, *args: Any, **_: Any) -> None:
        await asyncio.to_thread(self.crew.assign, None)

    async def _assigned(self, *args: Any, **_: Any) -> None:
        _app, partitions = args
        await asyncio.to_thread(self.crew.assign, sorted(Partition(*each) for each in partitions))

    @cached_property
    def _publisher(self) -> Publisher:
        return Publisher(self.settings, self.producer.aiokafka)

    def _publish(self, records: Sequence[Outgoing]) -> None:
        asyncio.run_coroutine_threadsafe(self._publisher.publish(records), self.loop).result()
        self.http.hear(records)

    def give_up(self, error: Exception) -> None:
        """From any thread."""
        self.failure = self.failure or error
        self.loop.call_soon_threadsafe(self.leaving.set)

    async def serve(self) -> None:
        """Start, and raise if Faust or the consumer group fails for good."""
        starting = asyncio.ensure_future(self.start())
        try:
            while not self.crashed:
                await asyncio.sleep(0.5)
                if starting.done():
                    starting.result()
                await self.consumer.on_thread("check_group")
            raise self.crash_reason or RuntimeError("Faust crashed")
        except KafkaError as error:
            raise explain(self.settings, error) from None
        finally:
            starting.cancel()

    async def leave(self) -> None:
        """Finish the batch and the steps under way, then leave the group, for others to take over at once."""
        reading = self.crew.reading
        await self.loop.run_in_executor(self._ingesting, self.crew.leave)
        if reading:
            with contextlib.suppress(KafkaError):  # as in a rebalance; the next owner copies them
                await self.consumer.on_thread("copy_offsets", reading)
        await self.consumer.on_thread("leave_group")


class _Unparsed(faust.Schema[Any, Any]):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


async def run(settings: Settings) -> None:
    """Until SIGTERM or SIGINT, or a failure that waiting cannot mend."""
    with tempfile.TemporaryDirectory() as folder:
        worker = Worker(settings, folder)
        for number in (signal.SIGTERM, signal.SIGINT):
            worker.loop.add_signal_handler(number, worker.leaving.set)
        work = asyncio.create_task(_work(worker))
        await worker.leaving.wait()
        log.info("leaving")
        work.cancel()
        with contextlib.suppress(TimeoutError, GeokinError, KafkaError):
            await asyncio.wait_for(
                worker.leave(), _OUTAGE_LEAVE_SECONDS if metrics.outages else _LEAVE_SECONDS
            )
    if worker.failure:
        raise worker.failure


async def _work(worker: Worker) -> None:
    try:
        await _wait_for_kafka(worker.settings)
        await worker.serve()
    except Exception as error:
        worker.give_up(error)


async def _wait_for_kafka(settings: Settings) -> None:
    with contextlib.closing(Broker(settings)) as broker:
        while True:
            try:
                await asyncio.to_thread(broker.inputs)
                await asyncio.to_thread(broker.ensure_topics)
                return metrics.server_up("kafka")
            except Unavailable as error:
                metrics.server_down(error)
                await asyncio.sleep(1)
