"""More users, and a larger city

Generated users are loaded with the default measures, `overlap` and `mnd`, and one worker takes over. A post's
cost is the CPU time of the worker and of Redis until the lists are current and the alerts published. Posts
come in bursts of 500, each drained before the next, so that batches are alike at every size. Homes are
predicted at the worker's start and not again.

Worker memory is the peak resident size of its main process, and Redis's is `used_memory`. The first start,
after a `load`, lasts until every list is announced. A restart lasts from starting a new process until a
waiting burst is drained. The load and the starts are run once.
"""

import itertools
import time

from benchmarks.data import Crowd
from benchmarks.harness import NO_HOMES, Options, Process, Site, Spread, local_servers, seconds, warm_up
from benchmarks.report import Table, Target, ratio

CITY = 5000
USERS = (10_000, 100_000, 1_000_000)
CITIES = (5000, 15_000, 45_000)
BURST, BURSTS = 500, 3
GROWTH_GOAL, WORKER_GB, REDIS_GB = 2, 6, 4


def run(options: Options) -> dict[str, list[dict]]:
    users, cities, city = ((1000, 2000), (2000,), 1000) if options.quick else (USERS, CITIES, CITY)
    with local_servers() as servers:
        warm_up(servers)
        return {
            "city": [_measure(servers, count, count, options.runs) for count in cities],
            "users": [_measure(servers, count, city, options.runs) for count in users],
        }


def _measure(servers, users: int, city: int, runs: int) -> dict:
    with Site(servers, **NO_HOMES) as site:
        crowd = Crowd(users, BURST * (BURSTS * runs + 2), city_size=city)
        path, posts = crowd.write(site.folder), crowd.past
        warm_up, waiting, *bursts = (crowd.next(BURST) for _ in range(BURSTS * runs + 2))
        del crowd
        load = seconds(lambda: site.run("load", path))

        worker, first_start = _start(site)
        site.offer(warm_up).send()
        site.drain()
        worker.settle()
        costs = [_cost(site, worker, bursts[turn::runs]) for turn in range(runs)]
        memory = {"worker_bytes": worker.peak_memory(), "redis_bytes": site.redis_memory()}

        worker.end(patience=30)
        site.offer(waiting).send()
        _, restart = _start(site)
    worker_us, redis_us = map(Spread.of, zip(*costs, strict=True))
    return (
        {"users": users, "city": city, "posts": posts, "us": Spread.of(map(sum, costs))}
        | {"worker_us": worker_us.median, "redis_us": redis_us.median}
        | {"load": load, "first_start": first_start, "restart": restart}
        | memory
    )


def _start(site: Site) -> tuple[Process, float]:
    began, worker = time.monotonic(), site.worker()
    site.drain()
    return worker, time.monotonic() - began


def _cost(site: Site, worker: Process, bursts: list) -> tuple[float, float]:
    """Microseconds of the worker's and of Redis's CPU for a post."""
    worker_before, redis_before = worker.cpu_seconds(), site.redis_cpu_seconds()
    for burst in bursts:
        site.offer(burst).send()
        site.drain()
    per_post = 1e6 / sum(map(len, bursts))
    return (worker.cpu_seconds() - worker_before) * per_post, (
        site.redis_cpu_seconds() - redis_before
    ) * per_post


def tables(figures: dict[str, list[dict]]):
    rows = figures["users"] + figures["city"]
    times = {
        "users": "users",
        "in a city": "city",
        "CPU for a post, µs": "us",
        "of the worker": "worker_us",
        "of Redis": "redis_us",
        "`load`, s": "load",
        "first start, s": "first_start",
        "restart, s": "restart",
    }
    yield Table(list(times), [[row[key] for key in times.values()] for row in rows])
    shares = ("bytes a user", "bytes a post")
    yield Table(
        ("users", "worker, MB", *shares, "Redis, MB", *shares),
        [
            [row["users"]]
            + [
                row[key] / per
                for key in ("worker_bytes", "redis_bytes")
                for per in (1e6, row["users"], row["posts"])
            ]
            for row in figures["users"]
        ],
    )


def targets(figures: dict[str, list[dict]]):
    for fewer, more in itertools.pairwise(figures["users"]):
        work = f"a post's cost, from {fewer['users']:,} users to {more['users']:,}"
        yield Target(work, ratio(more["us"], fewer["us"]), GROWTH_GOAL, "times", at_most=True)
    most = figures["users"][-1]
    for name, key, goal in (("worker", "worker_bytes", WORKER_GB), ("Redis", "redis_bytes", REDIS_GB)):
        yield Target(f"{name} memory for {most['users']:,} users", most[key] / 1e9, goal, "GB", at_most=True)
