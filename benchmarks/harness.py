"""What the benchmarks share: servers of their own, processes to watch, posts to offer, and medians.

with local_servers() as servers, Site(servers, measures="overlap") as site:
    worker = site.worker()
    site.offer(encode(generate(1000)), rate=5000).send()
    site.drain()
    print(worker.cpu_seconds(), worker.memory(), site.redis_memory())
"""

import importlib.util
import os
import secrets
import socket
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self
from zlib import crc32

import msgspec
import psutil
import redis
from aiokafka.record.default_records import DefaultRecordBatchBuilder

from stream_app.generate import World, generate
from stream_app.jobs.status import wait_until_drained
from stream_app.local import Servers, servers
from stream_app.local.process import Child
from stream_app.settings import Settings
from stream_app.topics import Broker, Partition

ROOT = Path(__file__).parents[1]
GEOKIN = ("-m", "stream_app")
TICK = 0.02  # seconds between a paced producer's requests
NO_HOMES = {"homes_interval": 86_400}  # settings under which a worker predicts them only at its start

_REQUEST_RECORDS = 4000  # at most, so that no batch passes the broker's megabyte

Record = tuple[bytes, bytes]
"""A key and a value."""


@dataclass(frozen=True)
class Options:
    """What the runner gives every benchmark."""

    data: Path | None = None
    quick: bool = False
    rows: int | None = None

    @property
    def runs(self) -> int:
        return 1 if self.quick else 3


class Skipped(Exception):
    """A benchmark cannot run here, for this reason."""


def require(*modules: str) -> None:
    if missing := [name for name in modules if not importlib.util.find_spec(name)]:
        raise Skipped(f"it needs {' and '.join(missing)}: pip install -e '.[bench]'")


def check(holds: object, problem: str) -> None:
    """A figure for a wrong answer is worth nothing, so the benchmark ends."""
    if not holds:
        raise RuntimeError(problem)


class Spread(NamedTuple):
    """Of several runs."""

    median: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Self:
        values = list(values)
        return cls(statistics.median(values), min(values), max(values))


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def until(condition: Callable[[], object], patience: float = 600, pause: float = 0.01) -> None:
    deadline = time.monotonic() + patience
    while not condition():
        check(time.monotonic() < deadline, f"gave up waiting after {patience} s")
        time.sleep(pause)


def cpu_seconds(pid: int) -> float:
    """Of all its threads, in user and kernel mode. Its children's do not count."""
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


@contextmanager
def local_servers(kafka: bool = True) -> Iterator[Servers]:
    """Redis and Kafka as `geokin up` runs them, on free ports and in a temporary folder."""
    with (
        tempfile.TemporaryDirectory(prefix="geokin-bench-") as folder,
        servers(Path(folder), kafka=kafka) as up,
    ):
        yield up


class Process(Child):
    """A Python program that dies with this one. `end(patience)` stops it, and `end()` kills it."""

    def __init__(self, arguments: Sequence[object], log: Path, env: dict[str, str]) -> None:
        super().__init__([sys.executable, *map(str, arguments)], log, env)
        self.log = log

    def check(self) -> None:
        if self.process.poll() is not None:
            raise RuntimeError(f"{self.process.args} ended:\n{self.log.read_text()[-3000:]}")

    def until(self, condition: Callable[[], object], patience: float = 600, pause: float = 0.01) -> None:
        """Wait, but not for a process that has ended."""
        until(lambda: condition() or self.check(), patience, pause)

    def wait_for(self, text: str) -> Self:
        self.until(lambda: text in self.log.read_text())
        return self

    def settle(self) -> None:
        """Wait until it is all but idle."""

        def idle() -> bool:
            before = self.cpu_seconds()
            time.sleep(0.3)
            return self.cpu_seconds() - before < 0.035

        self.until(idle)

    def cpu_seconds(self) -> float:
        return cpu_seconds(self.process.pid)

    def memory(self) -> int:
        """Resident bytes."""
        return psutil.Process(self.process.pid).memory_info().rss

    def peak_memory(self) -> int:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.partition("VmHWM:")[2].split()[0]) * 1024


class Site:
    """A new namespace with these settings. At its end its processes are killed and Redis is emptied."""

    def __init__(self, servers: Servers, **settings: object) -> None:
        self.servers, self.folder = servers, servers.redis.folder.parent
        self._values = {
            "redis_url": servers.redis.url,
            "kafka_bootstrap": servers.kafka and servers.kafka.bootstrap,
            "namespace": f"b{secrets.token_hex(3)}",
            "http_port": 0,
        } | settings
        self.settings = Settings.load(self._values)
        self.store, self.broker = self.settings.store(), Broker(self.settings)
        self.keys, self.redis = (
            self.store.keys,
            redis.Redis.from_url(servers.redis.url, protocol=2, socket_timeout=600),
        )
        self._processes: list[Process] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        for process in self._processes:
            process.end()
        self.broker.close()
        self.redis.flushall()
        self.redis.close()

    def env(self, **settings: object) -> dict[str, str]:
        return Settings.load(self._values | settings).environment() | {"PYTHONPATH": str(ROOT)}

    def run(self, *arguments: object, program: Sequence[str] = GEOKIN, **options: object) -> str:
        """Run a command to its end, and return what it printed. `options` are those of `subprocess.run`."""
        command, env = [sys.executable, *program, *map(str, arguments)], os.environ | self.env()
        done = subprocess.run(command, env=env, capture_output=True, text=True, **options)
        check(done.returncode == 0, f"{command} failed:\n{done.stderr[-3000:]}")
        return done.stdout

    def start(self, *arguments: object, **settings: object) -> Process:
        """Start Python with these arguments."""
        log = self.folder / f"{self.settings.namespace}-{len(self._processes)}.log"
        self._processes.append(Process(arguments, log, self.env(**settings)))
        return self._processes[-1]

    def worker(self, **settings: object) -> Process:
        """Returns once it has its partitions. `drain` then waits until it has caught up."""
        return self.start(*GEOKIN, "worker", **settings).wait_for("working on")

    def drain(self, patience: float = 900) -> None:
        """Until all that was produced is applied, ranked and published."""
        wait_until_drained(self.store, self.broker, patience)

    def produced(self, topic: str = "posts") -> int:
        """How many records the topic has been given."""
        name = self.settings.topic(topic)
        count = self.broker.describe([name])[name].partitions
        return sum(self.broker.ends(Partition(name, number) for number in range(count)).values())

    def applied(self) -> int:
        """How many records the workers have stored."""
        return sum(map(int, self.redis.hvals(self.keys.offsets)))

    def redis_cpu_seconds(self) -> float:
        return cpu_seconds(self.servers.redis.pid)

    def redis_memory(self) -> int:
        """Bytes that Redis has allocated."""
        return self.redis.info("memory")["used_memory"]

    def offer(self, records: Sequence[Record], rate: float | None = None, topic: str = "posts") -> "Offer":
        self.broker.ensure_topics()
        return Offer(self, topic, records, rate)


def warm_up(servers: Servers) -> None:
    """Load a few users, so that no later run pays for compiling the kernels."""
    with Site(servers) as site:
        generate(200).write_csv(site.folder / "warm-up")
        site.run("load", site.folder / "warm-up" / "posts.csv")


def encode(world: World, posts: slice = slice(None)) -> list[Record]:
    """These of the world's posts as JSON, keyed by user. Times are in milliseconds."""
    columns = world.post_user, world.post_time // 1000, world.post_lat, world.post_lon
    rows = zip(*(column[posts].tolist() for column in columns), strict=True)
    return [post(world.names[user], at, lat, lon) for user, at, lat, lon in rows]


def post(user: str, milliseconds: int, lat: float, lon: float) -> Record:
    return user.encode(), msgspec.json.encode({"user": user, "time": milliseconds, "lat": lat, "lon": lon})


class Offer:
    """Records as Kafka requests that are ready for the wire, so that sending takes next to no CPU.

    A client library would spend a good part of a core that the worker needs. With a `rate`, record i is due
    i / rate seconds after the start and leaves at the end of its tick, however far behind any reader is.
    """

    def __init__(self, site: Site, topic: str, records: Sequence[Record], rate: float | None) -> None:
        self._site, self._topic, self._count, self._rate = site, topic, len(records), rate
        self._step = min(max(1, round(rate * TICK)), _REQUEST_RECORDS) if rate else _REQUEST_RECORDS
        name, partitions = site.settings.topic(topic), site.settings.partitions
        starts = range(0, len(records), self._step)
        self._requests = [_request(name, partitions, records[at : at + self._step]) for at in starts]
        self._before = site.produced(topic)

    def send(self, start: float | None = None) -> None:
        """Returns when Kafka holds every record. `start` is by `time.monotonic`, and by default now."""
        start = time.monotonic() if start is None else start
        with socket.create_connection(("127.0.0.1", self._site.servers.kafka.port)) as wire:
            wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
            for number, request in enumerate(self._requests, 1):
                if self._rate:
                    time.sleep(max(0, start + number * self._step / self._rate - time.monotonic()))
                wire.sendall(request)
            until(lambda: self._site.produced(self._topic) >= self._before + self._count, 60)


def _request(topic: str, partitions: int, records: Sequence[Record]) -> bytes:
    """A Produce request of version 3 that asks for no answer."""
    queues: dict[int, list[Record]] = {}
    for record in records:
        queues.setdefault(crc32(record[0]) % partitions, []).append(record)
    header = struct.pack(">hhih", 0, 3, 0, -1)  # Produce, version, correlation id, no client id
    terms = struct.pack(">hhii", -1, 0, 30_000, 1)  # no transaction, acks, timeout, one topic
    parts = [header, terms, struct.pack(f">h{len(topic)}si", len(topic), topic.encode(), len(queues))]
    for partition, queue in queues.items():
        builder = DefaultRecordBatchBuilder(2, 0, False, -1, -1, -1, 1 << 30)
        for offset, (key, value) in enumerate(queue):
            builder.append(offset, None, key, value, [])
        batch = builder.build()
        parts += [struct.pack(">ii", partition, len(batch)), batch]
    return struct.pack(">i", sum(map(len, parts))) + b"".join(parts)
