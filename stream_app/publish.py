"""Publishes many records at once, as whole batches: several times cheaper than a send for each."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from aiokafka.errors import KafkaError
from aiokafka.partitioner import DefaultPartitioner

from stream_app.settings import Settings
from stream_app.topics import explain

Outgoing = tuple[str, bytes | None, bytes, list[tuple[str, bytes]]]
"""A record's topic (by its short name), key, value and headers."""

Publish = Callable[[Sequence[Outgoing]], None]
"""Returns when every record is acknowledged, or raises."""

PRODUCER_OPTIONS = {"acks": "all", "max_batch_size": 256 << 10, "request_timeout_ms": 10_000}

_REMEMBERED_KEYS = 200_000


class Publisher:
    """Wraps a started aiokafka producer. Keys go to the partitions that Java's producer would choose."""

    def __init__(self, settings: Settings, producer: Any) -> None:
        self._settings, self._producer = settings, producer
        self._choices: dict[int, dict[bytes | None, int]] = {}  # by the number of partitions

    async def publish(self, records: Sequence[Outgoing]) -> None:
        try:
            queues: dict[tuple[str, int], list[Outgoing]] = {}
            for name in {record[0] for record in records}:
                topic = self._settings.topic(name)
                count = len(await self._producer.partitions_for(topic))
                mine = [record for record in records if record[0] == name]
                for record, partition in zip(mine, self._partitions(mine, count), strict=True):
                    queues.setdefault((topic, partition), []).append(record)
            sent = (self._send(*where, queue) for where, queue in queues.items())
            for outcome in await asyncio.gather(*sent, return_exceptions=True):
                if isinstance(outcome, BaseException):
                    raise outcome
        except KafkaError as error:
            raise explain(self._settings, error) from None

    def _partitions(self, records: list[Outgoing], count: int) -> Iterable[int]:
        choices, choose, among = self._choices.setdefault(count, {}), DefaultPartitioner(), list(range(count))
        if len(choices) > _REMEMBERED_KEYS:
            choices.clear()
        keys = [record[1] for record in records]
        choices.update({key: choose(key, among, among) for key in set(keys) - choices.keys()})
        return map(choices.__getitem__, keys)

    async def _send(self, topic: str, partition: int, records: list[Outgoing]) -> None:
        batch = self._producer.create_batch()
        for _, key, value, headers in records:
            while batch.append(key=key, value=value, timestamp=None, headers=headers) is None:
                await (await self._producer.send_batch(batch, topic, partition=partition))
                batch = self._producer.create_batch()
        await (await self._producer.send_batch(batch, topic, partition=partition))
