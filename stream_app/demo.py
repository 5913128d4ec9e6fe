"""The demo: the whole system on throwaway servers of its own, and generated users to feed it."""

import logging
import os
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import takewhile
from pathlib import Path

import msgspec
import numpy as np

from index_store.errors import GeokinError
from index_store.redis.lease import Lease
from index_store.redis.progress import ALL_SHARDS
from index_store.redis.store import Store
from stream_app import alerts
from stream_app.alerts import Alert
from stream_app.backfill import load
from stream_app.files import FollowRows, HomeRows, PostRows
from stream_app.generate import World, generate
from stream_app.local import servers
from stream_app.local.kafka import LocalKafka
from stream_app.local.process import Child, cause, free_port
from stream_app.publish import Outgoing
from stream_app.send import send
from stream_app.settings import Settings
from stream_app.stages.lineup import Lineup
from stream_app.stages.shift import Shift
from stream_app.status import read_status
from stream_app.topics import Broker
from stream_app.transfer import Rows, records_of

USERS, POSTS_PER_USER, CITY_SIZE = 1200, 50, 300
HISTORY = 0.7  # The share of generated posts that is sent at once. The rest trickle in.
POSTS_PER_SECOND = 4

# What the environment may still decide: how results are worked out and shown, never where they go.
_HONOURED = ("measures", "k", "min_posts", "max_posts", "http_tiles", "http_tiles_credit")
_GEOKIN = [sys.executable, "-m", "stream_app"]


def drop_outside_settings() -> list[str]:
    """Remove the variables that could lead to someone's real servers or topics, and return their names."""
    names = [name for name in ("config", *Settings.__struct_fields__) if name not in _HONOURED]
    variables = [f"GEOKIN_{name.upper()}" for name in names]
    return [variable for variable in variables if os.environ.pop(variable, None)]


class Ticker:
    """Counts every alert, and hands out the newest of each type in turn, so that rare ones are seen."""

    def __init__(self) -> None:
        self.counts = Counter[str]()
        self._newest: dict[str, Alert] = {}
        self._lock = threading.Lock()

    def hear(self, alert: Alert) -> None:
        with self._lock:
            self.counts[alert.type] += 1
            self._newest[alert.type] = alert

    def take(self) -> Alert | None:
        with self._lock:
            return self._newest.pop(next(iter(self._newest))) if self._newest else None


@dataclass
class Demo:
    settings: Settings
    store: Store
    broker: Broker | None
    shift: Shift
    write: Callable[[Iterable[Rows]], None]
    checks: list[Callable[[], None]]

    def feed(self, batches: Iterable[Rows]) -> threading.Event:
        """Send these in the background. The result is set once they are all sent."""
        sent = threading.Event()

        def step() -> None:
            self.write(takewhile(lambda _: not self.shift.over.is_set(), batches))
            sent.set()
            self.shift.over.wait()

        self.shift.start(f"feed-{id(sent)}", step)
        return sent

    def check(self) -> None:
        """Raise if a server, the worker or a thread has failed."""
        for check in self.checks:
            check()
        if self.shift.error:
            raise self.shift.error

    def is_drained(self) -> bool:
        """Whether all that was sent is in the lists and the homes, and every alert is published."""
        marks = partial(self.store.redis.hmget, self.store.keys.meta, "format", "edited", "homes-at")
        begun, edited, homes_at = before = marks()
        if not begun or edited != homes_at:
            return False
        return not read_status(self.store, self.broker).pending and marks() == before


@contextmanager
def running(folder: Path, kafka: bool, http_port: int | None, ticker: Ticker) -> Iterator[Demo]:
    """Servers and stages, until the block ends. Call `drop_outside_settings` first."""
    with ExitStack() as stack:
        local = stack.enter_context(servers(folder, kafka=False))
        flags = {
            "redis_url": local.redis.url,
            "http_port": free_port() if http_port is None else http_port,
            "homes_interval": 3,
            "partitions": 2,
        }
        settings, shift = Settings.load(flags), Shift()
        store = stack.enter_context(closing(settings.store()))
        demo = Demo(settings, store, None, shift, lambda _: None, [local.check])
        if kafka:
            _start_on_kafka(stack, demo, folder, ticker)
        else:
            _start_on_redis(stack, demo, ticker)
        stack.callback(shift.end, 3)
        yield demo


def _start_on_kafka(stack: ExitStack, demo: Demo, folder: Path, ticker: Ticker) -> None:
    for chatty in ("aiokafka", "kafka"):
        logging.getLogger(chatty).setLevel(logging.CRITICAL + 1)
    kafka = LocalKafka(folder / "kafka")
    demo.settings = settings = msgspec.structs.replace(demo.settings, kafka_bootstrap=kafka.bootstrap)
    stack.callback(kafka.kill)  # A clean stop takes seconds, to save what is about to be deleted.
    kafka.start()
    demo.broker = stack.enter_context(closing(Broker(settings)))
    demo.broker.ensure_topics()
    log = folder / "worker.log"
    worker = Child([*_GEOKIN, "worker"], log, settings.environment())
    stack.callback(worker.end, 5)

    def check_worker() -> None:
        if worker.process.poll() is not None:
            raise GeokinError(f"the worker ended: {cause(log)}")

    def listen() -> None:
        from kafka import KafkaConsumer

        topics = [settings.topic(f"alerts.{name}") for name in alerts.TOPICS]
        with closing(
            KafkaConsumer(*topics, **settings.kafka_options(), auto_offset_reset="earliest")
        ) as each:
            while not demo.shift.over.is_set():
                for records in each.poll(200).values():
                    for record in records:
                        ticker.hear(alerts.decode(record.value))

    demo.shift.start("listen", listen)
    demo.checks += [kafka.check, check_worker]
    demo.write = lambda batches: send(settings, map(records_of, batches))


def _start_on_redis(stack: ExitStack, demo: Demo, ticker: Ticker) -> None:
    def publish(records: Sequence[Outgoing]) -> None:
        for record in records:
            ticker.hear(alerts.decode(record[2]))

    def write(batches: Iterable[Rows]) -> None:
        for rows in batches:
            load(lease, [rows], max_age=None)

    lease = Lease(demo.store, demo.settings.rules(), "worker", ALL_SHARDS)
    Lineup(demo.settings, publish).start(demo.shift, lease)
    demo.write = write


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
