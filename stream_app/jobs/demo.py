"""The demo: the whole system on throwaway servers of its own, and generated users to feed it."""

import logging
import os
import sys
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from itertools import takewhile
from pathlib import Path

import msgspec
import numpy as np

from index_store.errors import GeokinError
from index_store.redis import results
from index_store.redis.lease import Lease
from index_store.redis.progress import ALL_SHARDS
from stream_app import alerts
from stream_app.alerts import Alert
from stream_app.client import Client
from stream_app.files import FollowRows, HomeRows, PostRows
from stream_app.generate import World, generate
from stream_app.jobs.backfill import load
from stream_app.jobs.send import send
from stream_app.jobs.status import read_status
from stream_app.jobs.transfer import Rows, records_of
from stream_app.local import servers
from stream_app.local.kafka import LocalKafka
from stream_app.local.process import Child, cause, free_port
from stream_app.publish import Outgoing
from stream_app.settings import Settings
from stream_app.stages.lineup import Lineup
from stream_app.stages.shift import Shift
from stream_app.topics import Broker, partitions_of
from stream_app.web.server import Server

USERS, POSTS_PER_USER, CITY_SIZE = 1200, 50, 300
HISTORY = 0.7  # The share of generated posts that is sent at once. The rest trickle in.
POSTS_PER_SECOND = 3

# What the environment may still decide: how results are worked out and shown, never where they go.
_HONOURED = ("measures", "k", "min_posts", "max_posts", "http_tiles", "http_tiles_credit")
_GEOKIN = [sys.executable, "-P", "-m", "stream_app"]
_SILENCE_SECONDS = 10


def drop_outside_settings() -> list[str]:
    """Remove the variables that could lead to someone's real servers or topics, and return their names."""
    names = [name for name in ("config", *Settings.__struct_fields__) if name not in _HONOURED]
    variables = [f"GEOKIN_{name.upper()}" for name in names]
    return [variable for variable in variables if os.environ.pop(variable, None)]


class Ticker:
    """Counts every alert, and hands out the newest of each type in turn, so that rare ones are seen."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self.heard_at = 0.0
        self._newest: dict[str, Alert] = {}
        self._lock = threading.Lock()

    def hear(self, alert: Alert) -> None:
        with self._lock:
            self.counts[alert.type] += 1
            self.heard_at = time.monotonic()
            self._newest[alert.type] = alert

    def take(self) -> Alert | None:
        with self._lock:
            return self._newest.pop(next(iter(self._newest))) if self._newest else None


class Demo(ABC):
    """The system at work. What it starts ends with `stack`. Call `drop_outside_settings` first."""

    broker: Broker | None = None

    def __init__(self, stack: ExitStack, folder: Path, http_port: int | None) -> None:
        self._servers = stack.enter_context(servers(folder, kafka=False))
        flags = {
            "redis_url": self._servers.redis.url,
            "http_port": free_port() if http_port is None else http_port,
            "homes_interval": 5,
            "partitions": 2,
        }
        self.settings, self.ticker, self._shift = Settings.load(flags), Ticker(), Shift()
        self.store = stack.enter_context(closing(self.settings.store()))
        self._start(stack, folder)
        stack.callback(self._shift.end, 3)

    @abstractmethod
    def _start(self, stack: ExitStack, folder: Path) -> None:
        """Set the stages going, with their alerts bound for the ticker."""

    @abstractmethod
    def _write(self, batches: Iterable[Rows]) -> None: ...

    def feed(self, batches: Iterable[Rows]) -> threading.Event:
        """Send these in the background. The result is set once they are all sent."""
        sent, over = threading.Event(), self._shift.over

        def step() -> None:
            try:
                self._write(takewhile(lambda _: not over.is_set(), batches))
            except Exception as error:  # A shift would try again, without the batch that failed.
                return self._shift.fail(error)
            sent.set()
            over.wait()

        self._shift.start(f"feed-{id(sent)}", step)
        return sent

    def check(self) -> None:
        """Raise if a server, the worker or a thread has failed."""
        self._servers.check()
        if self._shift.error:
            raise self._shift.error

    def is_drained(self) -> bool:
        """Whether all that was sent is in the lists and the homes, and every alert is out."""
        marks = partial(self.store.redis.hmget, self.store.keys.meta, "format", "edited", "homes-at")
        begun, edited, homes_at = before = marks()
        if not begun or edited != homes_at:
            return False
        return not read_status(self.store, self.broker).pending and marks() == before

    def example(self) -> tuple[str, str] | None:
        """A user who posted lately and her nearest, with ids that can be pasted as a command's arguments."""
        store = self.store
        users = [name.decode() for name in store.redis.zrevrange(store.keys.feed, 0, 200)]
        lists = results.neighbours_of_many(store, store.keys.topk(self.settings.measures[0]), users)
        found = [
            (hers[0].distance, user, hers[0].user) for user, hers in zip(users, lists, strict=True) if hers
        ]
        for _, user, other in sorted(found):
            if all(name.isprintable() and name[0] != "-" for name in (user, other)):
                return user, other
        return None


class OnRedis(Demo):
    """The stages run in this process, and hand their alerts straight over."""

    def _start(self, stack: ExitStack, folder: Path) -> None:
        self._lease = Lease(self.store, self.settings.rules(), "worker", ALL_SHARDS)
        self._http = stack.enter_context(closing(Server(self.settings, self, kafka=False)))
        Lineup(self.settings, self._publish).start(self._shift, self._lease)

    def _write(self, batches: Iterable[Rows]) -> None:
        for rows in batches:
            load(self._lease, [rows], max_age=None)

    def _publish(self, records: Sequence[Outgoing]) -> None:
        self._http.hear(records)
        for _, _, value, _ in records:
            self.ticker.hear(alerts.decode(value))

    def is_alive(self) -> bool:
        return not self._shift.over.is_set()

    is_ready = is_alive


class OnKafka(Demo):
    """A real worker is a process of its own, and this one is its producer and its subscriber."""

    broker: Broker
    _drained_at: float | None = None

    def _start(self, stack: ExitStack, folder: Path) -> None:
        for chatty in ("aiokafka", "kafka"):
            logging.getLogger(chatty).setLevel(logging.CRITICAL + 1)
        compiling = self._compile(folder)
        stack.callback(compiling.end)
        self._kafka = LocalKafka(folder / "kafka")
        stack.callback(self._kafka.kill)  # A clean stop takes seconds, to save what is about to be deleted.
        self._kafka.start()
        self.settings = msgspec.structs.replace(self.settings, kafka_bootstrap=self._kafka.bootstrap)
        self.broker = stack.enter_context(closing(Broker(self.settings)))
        self.broker.ensure_topics()
        self._log = folder / "worker.log"
        self._worker = Child([*_GEOKIN, "worker"], self._log, self.settings.environment())
        stack.callback(self._worker.end, 5)
        compiling.process.wait()
        self._shift.start("listen", self._listen)

    def _compile(self, folder: Path) -> Child:
        """A tiny `load` into another database, which fills the kernels' cache while Kafka starts."""
        generate(30).write_csv(folder / "tiny")
        aside = msgspec.structs.replace(
            self.settings, redis_url=self.settings.redis_url.removesuffix("0") + "1"
        )
        return Child([*_GEOKIN, "load", "tiny/posts.csv"], folder / "compile.log", aside.environment())

    def _write(self, batches: Iterable[Rows]) -> None:
        send(self.settings, map(records_of, batches))

    def _listen(self) -> None:
        with Client(self.settings) as client, client.alerts(from_start=True, timeout=0) as subscription:
            while not self._shift.over.is_set():
                for alert in subscription:
                    self._shift.check()
                    self.ticker.hear(alert)

    def check(self) -> None:
        self._kafka.check()
        if (code := self._worker.process.poll()) is not None:
            said = cause(self._log).rpartition("stopping: ")[2]
            why = f"was killed by signal {-code}" if code < 0 else f"stopped: {said}"
            raise GeokinError(f"the worker {why}")
        super().check()

    def is_drained(self) -> bool:
        """And heard. The ticker gets no repeats, so after one its count would never reach Kafka's."""
        if not self._drained_at and not super().is_drained():
            return False
        self._drained_at = self._drained_at or time.monotonic()
        topics = self.broker.describe(self.settings.topic(f"alerts.{name}") for name in alerts.TOPICS)
        published = sum(self.broker.ends(partitions_of(topics)).values())
        idle = time.monotonic() - max(self._drained_at, self.ticker.heard_at)
        return self.ticker.counts.total() >= published or idle > _SILENCE_SECONDS


def generated() -> tuple[list[Rows], Iterator[Rows]]:
    """Generated users' history, and their later posts, which come at the pace of a small live network."""
    world = generate(USERS, POSTS_PER_USER, city_size=CITY_SIZE)
    split = int(len(world.post_user) * HISTORY)

    def later() -> Iterator[Rows]:
        for at in range(split, len(world.post_user)):
            time.sleep(1 / POSTS_PER_SECOND)
            yield _posts(world, slice(at, at + 1))

    return [_posts(world, slice(split)), _follows(world), _homes(world)], later()


def _names(world: World, users: Iterable[int]) -> list[str]:
    return [world.names[user] for user in users]


def _posts(world: World, part: slice) -> PostRows:
    users = _names(world, world.post_user[part])
    columns = world.post_time[part], world.post_lat[part], world.post_lon[part]
    return PostRows(users, [""] * len(users), *columns, None, None, np.zeros(len(users), bool), 1)


def _follows(world: World) -> FollowRows:
    zeros = np.zeros(len(world.follower), np.int64)
    return FollowRows(_names(world, world.follower), _names(world, world.followee), zeros, zeros > 0, 1)


def _homes(world: World) -> HomeRows:
    users = np.flatnonzero(world.declared)
    zeros, unnamed = np.zeros_like(users), list[str | None]([None] * len(users))
    where = world.home_lat[users], world.home_lon[users], unnamed, unnamed, unnamed
    return HomeRows(_names(world, users), zeros, *where, zeros > 0, zeros, 1)
