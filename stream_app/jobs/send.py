"""Sends rows from files to the input topics."""

import asyncio
from collections.abc import Iterable
from contextlib import closing

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError

from stream_app.publish import PRODUCER_OPTIONS, Outgoing, Publisher
from stream_app.settings import Settings
from stream_app.topics import Broker, explain


def send(settings: Settings, batches: Iterable[list[Outgoing]]) -> None:
    """Returns when Kafka has acknowledged every record. Creates the topics if no worker has."""
    with closing(Broker(settings)) as broker:
        broker.ensure_topics()
    try:
        asyncio.run(_send(settings, batches))
    except KafkaError as error:
        raise explain(settings, error) from None


async def _send(settings: Settings, batches: Iterable[list[Outgoing]]) -> None:
    async with AIOKafkaProducer(**settings.kafka_options(), **PRODUCER_OPTIONS) as producer:
        publisher = Publisher(settings, producer)
        for records in batches:
            await publisher.publish(records)
