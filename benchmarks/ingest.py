"""Ingest, Kafka to Redis

A running worker is handed a backlog of generated posts as JSON, and timed from the first record sent until
Redis holds the last offset. `GEOKIN_MIN_POSTS` is so high that nobody is ranked, and homes are not predicted
meanwhile. Beside it, a plain Faust agent makes the same updates with one Redis script call for each record.
Both must leave the same cell counts and centres. CPU is what a post costs the processor and Redis.
"""

from benchmarks import answers
from benchmarks.data import Crowd
from benchmarks.harness import NO_HOMES, Options, Site, local_servers
from benchmarks.report import FASTER, Target, ratio, table
from benchmarks.throughput import throughput

GOAL = 10
WARM_UP = 2000


def run(options: Options) -> list[dict]:
    users, posts = (2000, 5000) if options.quick else (20_000, 50_000)
    crowd = Crowd(users, WARM_UP + options.runs * posts, past=0)
    backlogs = [crowd.next(count) for count in [WARM_UP] + [posts] * options.runs]
    with local_servers() as servers:
        with Site(servers, measures="overlap", min_posts=10_000, max_posts=10_000, **NO_HOMES) as site:
            ours, stored = throughput(site, site.worker(), backlogs), answers.Stored.of(site)
        with Site(servers) as site:
            site.broker.ensure_topics()
            peer = throughput(site, site.start("-m", "benchmarks.peers.faust_ingest", "worker"), backlogs)
            stored.check_profiles(answers.Stored.of(site))
    return [
        {"processor": "geokin", "users": users} | ours,
        {"processor": "Faust agent", "users": users} | peer,
    ]


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    faster = ratio(*(row["posts a second"] for row in rows))
    yield Target("ingest, beside a plain Faust agent", faster, GOAL, FASTER)
