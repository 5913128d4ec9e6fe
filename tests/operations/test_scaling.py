import itertools
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil

from index_store.rules import SHARDS
from tests.operations.helpers import admin, assert_promises
from tests.site import until
from tests.stream.people import crowd, haunts, posts


def test_workers_join_and_leave_under_load_and_each_post_counts_once(sites):
    # Only a worker that leaves the group by itself is replaced within this test's patience.
    site, enough = sites(session_timeout=600, partitions=4), threading.Event()
    places = [haunts(user, 50) for user in range(40)]

    def feed():
        """With neither id nor time, a post that was applied at two offsets would count twice."""
        for turn in itertools.count():
            spots = (hers[turn % 50] for hers in places)
            site.produce("posts", *({"user": user, "lat": y, "lon": x} for user, (y, x) in enumerate(spots)))
            if enough.wait(0.1) and turn >= 5:
                return turn + 1

    def shares():
        owners = site.redis.hmget(site.prefix + "owners", [f"shard:{shard}" for shard in range(SHARDS)])
        return sorted(owners.count(owner) for owner in set(owners) if owner)

    with ThreadPoolExecutor(1) as pool:
        feeding = pool.submit(feed)
        try:
            first = site.worker().wait_for("64 shards")
            second, third = site.worker(), site.worker()
            until(lambda: shares() == [16, 16, 32])
            first.stop()
            until(lambda: shares() == [32, 32])
            second.stop()
            until(lambda: shares() == [64])
        finally:
            enough.set()
    assert_promises(site)
    assert {int(user[b"posts"]) for user in site.state("user:*").values()} == {min(feeding.result(), 1000)}
    assert site.json("status")["workers"] == 1
    assert not [each for each in psutil.Process(third.pid).net_connections() if each.status == "LISTEN"]

    third.stop()
    assert site.json("status")["workers"] == 0
    with admin(site) as kafka:
        copied = kafka.list_group_offsets(site.namespace)[site.namespace]
    assert site.redis.hgetall(site.prefix + "offsets") == {
        f"{topic}:{number}".encode(): b"%d" % each.offset for (topic, number), each in copied.items()
    }


def test_two_namespaces_share_servers_and_ids_and_never_touch_each_other(sites, own_redis):
    one = sites(own_redis.url, log_format="json")
    two = sites(own_redis.url, namespace=one.namespace + "-2", k=3)
    worker, _ = one.worker(), two.worker()
    one.produce("posts", *crowd(8))
    two.produce("posts", *crowd(5), *posts("stranger", haunts(1)), b"bad")
    assert_promises(one)
    before = one.state()
    two.produce("users", {"type": "forget", "user": "user1"})
    assert_promises(two)

    assert one.state() == before
    assert {user for _, user in one.heard()} == {f"user{n}" for n in range(8)}
    assert {user for _, user in two.heard()} == {"user0", "user2", "user3", "user4", "stranger"}
    assert [len(site.records("dead-letters")) for site in (one, two)] == [0, 1]
    assert all(key.decode().startswith((one.prefix, two.prefix)) for key in one.redis.scan_iter())

    worker.stop()
    lines = [json.loads(line) for line in worker.log.splitlines()]
    assert all(line.keys() >= {"time", "level", "logger", "message"} for line in lines)
    assert {"working on 9 partitions and 64 shards", "leaving"} <= {line["message"] for line in lines}
