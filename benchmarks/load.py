"""Backfill

`geokin load --measures overlap` of one CSV file of generated users, beside a script that reads it with
pandas, multiplies SciPy blocks on every core and writes through redis-py pipelines. Each is timed as a whole
process on an empty Redis, and both must leave the same lists, users and cells. geokin also checks the file,
stores the posts themselves and raises matches, which the script does not.
"""

import time

from benchmarks import answers
from benchmarks.data import Crowd
from benchmarks.harness import Options, Site, Spread, local_servers, require, seconds, warm_up
from benchmarks.report import FASTER, Target, ratio, table

GOAL = 2


def run(options: Options) -> list[dict]:
    require("pandas")
    crowd, ours, peer, computing = Crowd(3000 if options.quick else 50_000), [], [], []
    with local_servers(kafka=False) as servers:
        warm_up(servers)
        path = crowd.write(servers.redis.folder.parent)
        for turn in range(options.runs):
            with Site(servers, measures="overlap") as site:
                ours.append(seconds(lambda: site.run("load", path)))
                stored = None if turn else answers.Stored.of(site)
            with Site(servers) as site:
                began = time.time()
                computed = float(site.run(path, program=("-m", "benchmarks.peers.pandas_load")))
                peer.append(time.time() - began)
                computing.append(computed - began)
                if stored:
                    theirs = answers.Stored.of(site)
                    stored.check_profiles(theirs)
                    answers.check_lists(stored.lists, theirs.lists)
    times = {"geokin, s": ours, "pandas and SciPy, s": peer, "the same before it writes, s": computing}
    size = {"users": len(crowd.world.names), "posts": crowd.past}
    return [size | {name: Spread.of(values) for name, values in times.items()}]


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    [row] = rows
    faster = ratio(row["pandas and SciPy, s"], row["geokin, s"])
    yield Target(f"`load` of {row['users']:,} users, beside pandas and SciPy", faster, GOAL, FASTER)
