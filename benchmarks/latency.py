"""From post to alert

One worker keeps one measure live for loaded generated users, with every other setting at its default. Their
next posts are offered on a schedule that never waits for the worker, in a request every 20 ms. Not every post
changes a list, so 400 evenly spaced posts of each trial are probes that must: a new user's fifth post. A
probe's time runs from when it was due until a consumer has her alert.

The rate doubles or halves until 99% of probes within a second is bracketed, and the bracket is narrowed in
short trials. A short trial can hide a backlog that grows slowly, so the steady rate is the highest that then
holds through a long one. Trials share one store, so each later one meets users with more posts, who cost
more. CPU is in cores, of the two that the worker, Redis, Kafka and the benchmark share.
"""

import asyncio
import itertools
import math
import time
from collections.abc import Callable

import numpy as np
from aiokafka import AIOKafkaConsumer, TopicPartition

from benchmarks.data import MIN_POSTS, Crowd
from benchmarks.harness import Offer, Options, Process, Record, Site, cpu_seconds, local_servers, post
from benchmarks.report import Target, table

GOALS = {"overlap": 10_000, "mnd": 1000}
WITHIN_MS = 1000
PROBES = 400
SHORT, LONG = 4, 20  # seconds
REACH = 8  # The search stays within this factor of the goal.


def run(options: Options) -> list[dict]:
    with local_servers() as servers:
        return [row for measure in GOALS for row in _of_measure(servers, measure, options.quick)]


def _of_measure(servers, measure: str, quick: bool) -> list[dict]:
    goal = GOALS[measure]
    crowd = Crowd(2000, goal) if quick else Crowd(30_000, goal * REACH * 3 * LONG)
    with Site(servers, measures=measure) as site:
        site.run("load", crowd.write(site.folder))
        trials = Trials(site, site.worker(), crowd)
        trials.holds(goal // 10, 1)  # loads the kernels that the start did not need
        trials.rows.clear()
        if quick:
            trials.holds(goal // 5, 2)
        else:
            search(trials.holds, goal)
    return [{"measure": measure, "users": len(crowd.world.names)} | row for row in trials.rows]


def search(holds: Callable[[int, int], bool], goal: int) -> None:
    """Try rates, each for so many seconds, until the highest steady one has had a long trial."""
    good, bad, rate = 0, math.inf, goal
    while goal / REACH <= rate <= goal * REACH and bad > 1.25 * good:
        good, bad = (rate, bad) if holds(rate, SHORT) else (good, rate)
        rate = _rounded(2 * good if bad == math.inf else math.sqrt(good * bad) or bad / 2)
    while good >= goal / REACH and not holds(good, LONG):
        good = _rounded(good * 0.8)


def _rounded(rate: float) -> int:
    return int(float(f"{rate:.2g}"))


class Trials:
    def __init__(self, site: Site, worker: Process, crowd: Crowd) -> None:
        self._site, self._worker, self._crowd = site, worker, crowd
        self._rng, self._numbers = np.random.default_rng(0), itertools.count()
        posters = crowd.world.post_user[: crowd.past]
        counts = np.bincount(posters)
        self._by_user = np.split(np.argsort(posters), np.cumsum(counts))
        self._listed = np.flatnonzero(counts >= MIN_POSTS)
        self.rows: list[dict] = []

    def holds(self, rate: int, seconds: int) -> bool:
        site, records = self._site, self._crowd.next(rate * seconds)
        due, earlier = {}, []
        for at in np.linspace(0, len(records) - 1, min(PROBES, len(records) // 4)).astype(int).tolist():
            *first, records[at] = self._probe()
            due[records[at][0]] = at / rate
            earlier += first
        site.offer(earlier).send()
        site.drain()
        offer = site.offer(records, rate)
        alerts, before, began = site.produced("alerts.topk"), self._cpu(), time.monotonic()
        waits = asyncio.run(self._waits(offer, due))
        cores = (self._cpu() - before) / (time.monotonic() - began)
        p50, p99 = np.percentile(waits, [50, 99], method="inverted_cdf").tolist()
        self.rows.append(
            {"posts a second": rate, "seconds": seconds, "p50, ms": p50, "p99, ms": p99}
            | {"alerts a post": (site.produced("alerts.topk") - alerts) / len(records)}
            | dict(zip(("worker CPU", "Redis", "Kafka", "benchmark"), cores.tolist(), strict=True))
        )
        return p99 <= WITHIN_MS

    def _probe(self) -> list[Record]:
        """A new user's posts, at places of someone who is listed, so that her own list cannot be empty."""
        world, name = self._crowd.world, f"probe-{next(self._numbers)}"
        posts = self._rng.choice(self._by_user[self._rng.choice(self._listed)], MIN_POSTS, replace=False)
        rows = zip(world.post_time[posts] // 1000, world.post_lat[posts], world.post_lon[posts], strict=True)
        return [post(name, int(at), float(lat), float(lon)) for at, lat, lon in rows]

    def _cpu(self) -> np.ndarray:
        others = self._worker.process.pid, self._site.servers.redis.pid, self._site.servers.kafka.pid
        return np.array([*map(cpu_seconds, others), time.process_time()])

    async def _waits(self, offer: Offer, due: dict[bytes, float]) -> list[float]:
        """Milliseconds for every probe, however late. Only the alerts' keys are looked at."""
        settings, waits = self._site.settings, []
        topic = settings.topic("alerts.topk")
        count = self._site.broker.describe([topic])[topic].partitions
        async with AIOKafkaConsumer(**settings.kafka_options(), check_crcs=False) as consumer:
            consumer.assign(partitions := [TopicPartition(topic, number) for number in range(count)])
            await consumer.seek_to_end()
            await asyncio.gather(*map(consumer.position, partitions))
            start = time.monotonic()
            sending = asyncio.create_task(asyncio.to_thread(offer.send, start))
            async with asyncio.timeout(max(due.values()) + 300):
                while due:
                    fetched = await consumer.getmany(timeout_ms=1000)
                    now, keys = time.monotonic(), {alert.key for part in fetched.values() for alert in part}
                    waits += [(now - start - due.pop(user)) * 1000 for user in keys & due.keys()]
                    self._worker.check()
            await sending
        return waits


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    for measure, goal in GOALS.items():
        long = [row for row in rows if row["measure"] == measure and row["seconds"] != SHORT]
        steady = max((row["posts a second"] for row in long if row["p99, ms"] <= WITHIN_MS), default=0)
        yield Target(f"99% of `{measure}` alerts within a second", steady, goal, "posts a second")
