"""Produces a run's events, well or badly, and remembers where the bad records went."""

import json
import time
from contextlib import closing

from kafka import KafkaProducer

from stream_app.topics import Broker
from tests.faults.script import Event


class Feeder:
    def __init__(self, site):
        self._settings = site.settings
        with closing(Broker(self._settings)) as broker:
            broker.ensure_topics()
        self._producer = self._connect()
        self.bad = {}
        """The value of each bad record, by its topic, partition and offset."""

    def _connect(self, **options):
        return KafkaProducer(
            **self._settings.kafka_options(), linger_ms=10, metadata_max_age_ms=2000, **options
        )

    def close(self):
        self._producer.close(timeout=0)

    def reconnect(self):
        self.close()
        self._producer = self._connect()

    def send(self, events, seconds=0, producer=None):
        """Spread over about this long. Returns when Kafka has them all."""
        producer, began, sent = producer or self._producer, time.monotonic(), []
        for number, event in enumerate(events):
            if (early := began + seconds * number / len(events) - time.monotonic()) > 0.02:
                time.sleep(early)
            topic = self._settings.topic(event.topic)
            sent.append(producer.send(topic, event.value, event.key, timestamp_ms=event.timestamp))
        producer.flush()
        for event, receipt in zip(events, sent, strict=True):
            where = receipt.get()
            if event.bad:
                self.bad[where.topic, where.partition, where.offset] = event.value

    def send_in_transactions(self, events):
        """Each half is committed, and followed by an aborted one that would show if it were read."""
        post = json.dumps({"user": "aborted", "lat": 1, "lon": 1}).encode()
        poison = [Event("posts", b"%d" % key, value) for key in range(20) for value in (post, b"aborted")]
        with closing(self._connect(transactional_id=self._settings.namespace)) as producer:
            producer.init_transactions()
            for half in (events[::2], events[1::2]):
                producer.begin_transaction()
                self.send(half, producer=producer)
                producer.commit_transaction()
                producer.begin_transaction()
                self.send(poison, producer=producer)
                producer.abort_transaction()
