"""A site: one namespace on real servers, driven as its users would drive it."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
import redis
from click.testing import CliRunner
from kafka import KafkaConsumer, KafkaProducer, TopicPartition

from index_store import window
from stream_app.cli import geokin
from stream_app.settings import Settings
from stream_app.topics import Broker

BOOKKEEPING = {
    "meta",
    "present",
    "owners",
    "offsets",
    "topics",
    "replayed",
    "positions",
    "due",
    "outbox-bytes",
}


def until(condition, seconds=90):
    """The first true result of `condition`."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


class Worker(subprocess.Popen):
    def __init__(self, env, log, command=("-m", "stream_app")):
        self.log_path = log
        with log.open("w") as output:
            super().__init__([sys.executable, *command, "worker"], env=env, stdout=output, stderr=output)

    @property
    def log(self):
        return self.log_path.read_text()

    def wait_for(self, text):
        until(lambda: self.poll() is not None or text in self.log)
        assert text in self.log, self.log
        return self

    def stop(self):
        self.send_signal(signal.SIGTERM)
        assert self.wait(30) == 0, self.log


class Site:
    def __init__(self, redis_url, kafka_bootstrap, folder, **settings):
        self.folder, self.workers, self._producer = folder, [], None
        self.values = {
            "redis_url": redis_url,
            "kafka_bootstrap": kafka_bootstrap,
            "namespace": f"t{secrets.token_hex(4)}",
            "partitions": 3,
            "session_timeout": 6,
            "http_port": 0,
        } | settings
        self.namespace = self.values["namespace"]
        self.prefix = f"{{{self.namespace}}}:"
        self.redis = redis.Redis.from_url(redis_url, protocol=2)

    @property
    def settings(self):
        return Settings.load(self.values)

    def env(self, **settings):
        return os.environ | Settings.load(self.values | settings).environment()

    def run(self, *args, **settings):
        """A command's standard output. It runs in this process, and its errors are raised."""
        result = CliRunner().invoke(
            geokin, list(map(str, args)), env=self.env(**settings), catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result.stdout

    def json(self, *args, **settings):
        return json.loads(self.run(*args, "--json", **settings))

    def worker(self, command=("-m", "stream_app"), **settings):
        log = self.folder / f"{self.namespace}-{len(self.workers)}.log"
        self.workers.append(Worker(self.env(**settings), log, command))
        return self.workers[-1]

    def produce(self, topic, *events, **options):
        """Events are dictionaries, or raw bytes."""
        if not self._producer:
            with closing(Broker(self.settings)) as broker:
                broker.ensure_topics()
            self._producer = KafkaProducer(**self.settings.kafka_options(), linger_ms=5)
        values = (json.dumps(event).encode() if isinstance(event, dict) else event for event in events)
        sent = [self._producer.send(f"{self.namespace}.{topic}", value, **options) for value in values]
        self._producer.flush()
        for each in sent:
            each.get()

    def drain(self, seconds=200):
        self.run("status", "--wait", "--timeout", seconds)

    def records(self, topic):
        """All that a topic holds now."""
        with closing(KafkaConsumer(**self.settings.kafka_options(), fetch_max_wait_ms=20)) as consumer:
            name = f"{self.namespace}.{topic}"
            partitions = [TopicPartition(name, number) for number in consumer.partitions_for_topic(name)]
            consumer.assign(partitions)
            consumer.seek_to_beginning()
            ends, found = consumer.end_offsets(partitions), []
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                found += [
                    record for part in consumer.poll(200, max_records=50_000).values() for record in part
                ]
            return found

    def alerts(self, kind):
        """In order of `seq`, with repeats dropped."""
        alerts = (json.loads(record.value) for record in self.records(f"alerts.{kind}"))
        return sorted({alert["id"]: alert for alert in alerts}.values(), key=lambda alert: alert["seq"])

    def heard(self):
        """The members of each (measure, user) list by its last alert, if it has any."""
        last = {(alert["measure"], alert["user"]): alert["top"] for alert in self.alerts("topk")}
        return {key: {member["user"] for member in top} for key, top in last.items() if top}

    def members(self):
        """The same, by Redis."""
        lists = self.state("topk:*").items()
        return {tuple(key.split(":", 2)[1:]): {name.decode() for name, _ in top} for key, top in lists}

    def state(self, pattern="*", bookkeeping=False):
        """What Redis holds, in a form that depends on the events alone."""
        keys = sorted(set(self.redis.scan_iter(self.prefix + pattern, count=5000)))
        kinds, values = self.redis.pipeline(transaction=False), self.redis.pipeline(transaction=False)
        for key in keys:
            kinds.type(key)
        for key, kind in zip(keys, kinds.execute(), strict=True):
            if kind == b"zset":
                values.zrange(key, 0, -1, withscores=True)
            elif kind == b"list":
                values.lrange(key, 0, -1)
            else:
                {b"hash": values.hgetall, b"set": values.smembers}.get(kind, values.get)(key)
        state = dict(
            zip((key.decode().removeprefix(self.prefix) for key in keys), values.execute(), strict=True)
        )
        if bookkeeping:
            return state
        return {key: _canonical(key, value) for key, value in state.items() if key not in BOOKKEEPING}

    def close(self, quiet=False):
        for worker in self.workers:
            worker.kill()
            worker.wait()
            if not quiet:
                print(f"--- {worker.log_path.name}\n{worker.log}")
        if self._producer:
            self._producer.close(timeout=0)
        self.redis.close()


def _canonical(key, value):
    if key == "feed":
        return {name for name, _ in value}
    if not key.startswith(("posts:", "texts:")):
        return value
    words = np.frombuffer(value, "<i8")
    rows = words[1:].reshape(-1, 2 + words[0] % window.HAS_DELETIONS).tolist()
    return words[0] >= window.HAS_DELETIONS, sorted((*row[:2], *filter(None, row[2:])) for row in rows)


@pytest.fixture
def sites(request, tmp_path):
    """Makes sites with these settings, by default on the session's servers."""
    made = []

    def make(redis_url=None, kafka_bootstrap=None, **settings):
        redis_url = redis_url or request.getfixturevalue("redis_url")
        made.append(
            Site(
                redis_url, kafka_bootstrap or request.getfixturevalue("kafka_bootstrap"), tmp_path, **settings
            )
        )
        return made[-1]

    yield make
    for site in made:
        site.close()


@pytest.fixture
def site(sites):
    return sites()
