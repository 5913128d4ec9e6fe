"""The whole stream

Generated users are loaded, then a running processor is handed backlogs of their next posts, and timed until
its `overlap` lists are in Redis and its alerts in Kafka. Homes are not predicted meanwhile. Both sides rank a
user once for all her posts in a batch, so the table says how many users a run's posts came from.

The peer is Quix Streams with a batching sink, FAISS and Redis. FAISS takes dense vectors, so cells are hashed
to 512 dimensions, in an inverted-file index of which 16 lists are probed. It starts from geokin's exact
lists, refreshes only the poster's, and never drops an old post. Recall is the share of the exact lists'
members that a side holds at the end: in the lists of those who posted, and in all.
"""

from benchmarks import answers
from benchmarks.data import MAX_POSTS, Crowd
from benchmarks.harness import NO_HOMES, Options, Site, check, local_servers, require
from benchmarks.report import FASTER, Target, ratio, table
from benchmarks.throughput import throughput

GOAL = 3
WARM_UP = 500


def run(options: Options) -> list[dict]:
    require("quixstreams", "faiss")
    users, posts = (3000, 2000) if options.quick else (30_000, 20_000)
    crowd = Crowd(users, WARM_UP + options.runs * posts)
    backlogs = [crowd.next(count) for count in [WARM_UP] + [posts] * options.runs]
    posters = {user.decode() for records in backlogs for user, _ in records}
    with local_servers() as servers:
        with Site(servers, measures="overlap", **NO_HOMES) as site:
            site.run("load", path := crowd.write(site.folder))
            worker = site.worker()
            site.drain()
            announced = site.produced("alerts.topk")
            ours = throughput(site, worker, backlogs, site.drain)
            ours["alerts"], exact = site.produced("alerts.topk") - announced, answers.Stored.of(site)
            site.run("verify", "--sample", 5 if options.quick else 20)
        with Site(servers, measures="overlap") as site:
            site.run("load", path)
            site.broker.ensure_topics()
            peer = throughput(site, site.start("-m", "benchmarks.peers.quix_faiss"), backlogs)
            peer["alerts"], theirs = site.produced("alerts.topk"), answers.Stored.of(site)
    whole = [user for user, (count, *_) in exact.users.items() if int(count) < MAX_POSTS]
    check(all(exact.cells[user] == theirs.cells[user] for user in whole), "the peer's cell counts differ")
    of_posters = {user: top for user, top in exact.lists.items() if user in posters}
    return [
        {"processor": name, "users": users}
        | figures
        | {
            "recall, posters": answers.recall(of_posters, lists),
            "recall, all": answers.recall(exact.lists, lists),
        }
        for name, figures, lists in (("geokin", ours, exact.lists), ("Quix and FAISS", peer, theirs.lists))
    ]


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    faster = ratio(*(row["posts a second"] for row in rows))
    yield Target("the whole stream, beside Quix Streams and FAISS", faster, GOAL, FASTER)
