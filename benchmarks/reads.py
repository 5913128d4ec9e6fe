"""Reading a list

`Client.similar` beside redis-py's `zrange` with scores, on one connection each, for the same users. The two
take turns, and must give the same lists.
"""

import redis

from benchmarks.data import Crowd
from benchmarks.harness import Options, Site, Spread, check, local_servers, seconds
from benchmarks.report import Target, ratio, table
from stream_app.client import Client

GOAL = 1.5


def run(options: Options) -> list[dict]:
    crowd = Crowd(300 if options.quick else 5000)
    with local_servers(kafka=False) as servers, Site(servers, measures="overlap") as site:
        site.run("load", crowd.write(site.folder))
        with Client(site.settings) as client, redis.Redis.from_url(servers.redis.url) as bare:
            users = [user for user, top in client.similar_many(crowd.world.names).items() if top]
            keys = [site.keys.topk("overlap") + user for user in users]

            def ours():
                return [client.similar(user) for user in users]

            def theirs():
                return [bare.zrange(key, 0, -1, withscores=True) for key in keys]

            lists = [[(each.user.encode(), each.distance) for each in top] for top in ours()]
            check(lists == [list(map(tuple, top)) for top in theirs()], "the lists differ")
            times = [(seconds(ours), seconds(theirs)) for _ in range(options.runs)]
    client_us, bare_us = (
        Spread.of(each / len(users) * 1e6 for each in side) for side in zip(*times, strict=True)
    )
    return [{"lists": len(users), "client, µs": client_us, "`ZRANGE`, µs": bare_us}]


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    [row] = rows
    slower = ratio(row["client, µs"], row["`ZRANGE`, µs"])
    yield Target("reading a list, beside a bare `ZRANGE`", slower, GOAL, "times its time", at_most=True)
