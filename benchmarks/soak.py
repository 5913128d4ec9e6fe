"""A long run

One worker, with every setting at its default, gets posts at a steady rate from generated users who already
have the 1,000 that a profile holds, so that each new post pushes an old one out. A user draws her posts from
her own generated visits. The first quarter of the run is a warm-up. The second quarter's medians are then
compared with the last's: memory is flat if it grows by at most 5%, and lag or staleness if it stays within a
second, or grows by at most half.
"""

import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from benchmarks.data import MAX_POSTS
from benchmarks.harness import Options, Site, encode, local_servers
from benchmarks.report import Target, table
from stream_app.generate import START, World, generate
from stream_app.jobs.status import read_status

USERS, RATE, MINUTES = 1000, 500, 20
SAMPLES = 240
SHOWN = 12  # Every twelfth sample goes in the table.


def run(options: Options) -> list[dict]:
    return _measure(100, RATE, 0.2) if options.quick else _measure(USERS, RATE, MINUTES)


def _measure(users: int, rate: int, minutes: float) -> list[dict]:
    past = users * MAX_POSTS
    world, rows = _world(users, round(rate * minutes * 60)), []
    with local_servers() as servers, Site(servers) as site, ThreadPoolExecutor(1) as pool:
        columns = ("post_user", "post_time", "post_lat", "post_lon")
        replace(world, **{name: getattr(world, name)[:past] for name in columns}).write_csv(site.folder)
        site.run("load", site.folder / "posts.csv", "--follows", site.folder / "follows.csv")
        worker = site.worker()
        site.drain()
        sending, began = (
            pool.submit(site.offer(encode(world, slice(past, None)), rate).send),
            time.monotonic(),
        )
        for number in range(SAMPLES):
            time.sleep(max(0, began + number * minutes * 60 / SAMPLES - time.monotonic()))
            worker.check()
            status = read_status(site.store, site.broker)
            rows.append(
                {
                    "minute": (time.monotonic() - began) / 60,
                    "worker, MB": worker.memory() / 1e6,
                    "Redis, MB": site.redis_memory() / 1e6,
                    "lag, s": sum(status.lag.values()) / rate,
                }
                | {f"staleness of {name}, s": seconds for name, seconds in status.staleness.items()}
            )
        sending.result()
    return rows


def _world(users: int, to_come: int) -> World:
    """Everyone has a full past, and then they post at random."""
    world, rng = generate(users, 200, seed=1), np.random.default_rng(1)
    counts, by_user = np.bincount(world.post_user), np.argsort(world.post_user)
    posters = np.concatenate([np.tile(np.arange(users), MAX_POSTS), rng.integers(users, size=to_come)])
    visits = by_user[(np.cumsum(counts) - counts)[posters] + rng.integers(counts[posters])]
    times = START + np.arange(len(posters)) * 1_000_000
    return replace(
        world,
        post_user=posters,
        post_time=times,
        post_lat=world.post_lat[visits],
        post_lon=world.post_lon[visits],
    )


def tables(rows: list[dict]):
    return [table(rows[::SHOWN])]


def targets(rows: list[dict]):
    quarter = len(rows) // 4
    for name in list(rows[0])[1:]:
        early, late = (
            statistics.median(row[name] for row in part)
            for part in (rows[quarter : 2 * quarter], rows[-quarter:])
        )
        what, _, unit = name.partition(", ")
        if unit == "MB":
            yield Target(f"Long run: growth of {what} memory", 100 * (late / early - 1), 5, "%", at_most=True)
        else:
            yield Target(
                f"Long run: {what} at the end", late, max(1, round(1.5 * early, 2)), "s", at_most=True
            )
