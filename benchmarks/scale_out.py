"""More workers

One, two and then four workers get the same stream: the next posts of loaded generated users, offered on a
schedule that one worker keeps up with. Every setting is at its default, but homes, which are a process of
their own, are not predicted. CPU time runs from the first post until all is ranked and published, and leaves
out the start. The workers share two cores, so this shows how the work divides, and not a higher rate.
"""

import time

from benchmarks.data import Crowd
from benchmarks.harness import NO_HOMES, Options, Site, local_servers, until
from benchmarks.report import Target, table
from index_store.rules import SHARDS

GOALS = {2: 80, 4: 50}  # percent of a single worker's CPU time
USERS, RATE, SECONDS = 30_000, 300, 30


def run(options: Options) -> list[dict]:
    users, seconds = (5000, 5) if options.quick else (USERS, SECONDS)
    with local_servers() as servers:
        rows = [_trial(servers, count, users, RATE, seconds) for count in (1, *GOALS)]
    single = rows[0]["busiest worker, CPU s"]
    return [row | {"of a single worker's, %": 100 * row["busiest worker, CPU s"] / single} for row in rows]


def _trial(servers, count: int, users: int, rate: int, seconds: int) -> dict:
    crowd = Crowd(users, rate * (seconds + 2))
    with Site(servers, **NO_HOMES) as site:
        site.run("load", crowd.write(site.folder))
        workers = [site.worker() for _ in range(count)]
        until(lambda: len(set(site.redis.hmget(site.keys.owners, _SHARD_NAMES))) == count)
        site.offer(crowd.next(rate), rate).send()  # loads the kernels that the start did not need
        site.drain()
        offer = site.offer(crowd.next(rate * seconds), rate)
        before = [worker.cpu_seconds() for worker in workers]
        offer.send()
        sent = time.monotonic()
        site.drain()
        spent = [worker.cpu_seconds() - was for worker, was in zip(workers, before, strict=True)]
        return {
            "workers": count,
            "users": users,
            "posts a second": rate,
            "seconds": seconds,
            "drained after, s": time.monotonic() - sent,
            "all workers, CPU s": sum(spent),
            "busiest worker, CPU s": max(spent),
        }


_SHARD_NAMES = [f"shard:{shard}" for shard in range(SHARDS)]


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    for row in rows[1:]:
        work = f"CPU time of each of {row['workers']} workers"
        yield Target(work, row["of a single worker's, %"], GOALS[row["workers"]], "% of one's", at_most=True)
