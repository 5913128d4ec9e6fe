"""What a release stored opens whole in every later one. Never write a committed snapshot again.

A new format adds its own, with `python -m tests.store.test_snapshots`. Have Redis 7.0 first on PATH for that:
every later server reads its snapshots.
"""

import shutil
import tempfile
from pathlib import Path

import pytest

from index_store.redis.keys import FORMAT
from stream_app.local.kafka import LocalKafka
from stream_app.local.redis import LocalRedis
from tests.site import Site
from tests.store.bench import Bench
from tests.stream.people import crowd, haunts, posts

SNAPSHOTS = Path(__file__).with_name("snapshots")
RULES = {"namespace": "geokin", "measures": "overlap,mnd,qtd", "k": 3, "max_posts": 15}

STORED = [
    *crowd(6),
    *posts("ann", haunts(100), text="café 東京", visual_words=[7, "cat"]),
    *posts("ann", haunts(100), start=1_600_000_000, network="photos"),
    *posts("gone", haunts(1)),
    {"user": "user1", "time": 5, "lat": -33.9, "lon": 151.2},
    {"user": "user2", "id": "1700000000-3", "deleted": True},
    {"user": "user2", "id": "yet-to-come", "deleted": True},
    {"follower": "bob", "followee": "ann", "time": 10},
    {"follower": "user3", "followee": "ann", "time": 10, "deleted": True},
    {"type": "home", "user": "user0", "lat": 35.68, "lon": 139.7, "time": 10},
    {"type": "watch", "user": "ann", "other": "photos:ann", "time": 10},
    {"type": "unlisted", "user": "user4", "time": 10},
    {"type": "forget", "user": "gone"},
]
LATER = [
    *posts("user5", haunts(2), start=1_800_000_000),
    *posts("gone", haunts(1), start=1_800_000_000),
    {"user": "user2", "id": "yet-to-come", "lat": 1, "lon": 1, "time": 1_800_000_000},
    {"user": "ann", "id": "1700000000-19", "deleted": True},
    {"follower": "user3", "followee": "ann", "time": 9},
]


@pytest.mark.parametrize("snapshot", sorted(SNAPSHOTS.glob("*.rdb")), ids=lambda path: path.stem)
def test_a_snapshot_opens_whole_and_a_worker_carries_on_from_it(snapshot, sites, tmp_path):
    shutil.copy(snapshot, tmp_path / "dump.rdb")
    # A broker of its own, as the snapshot's namespace is one that other tests use.
    with LocalRedis(tmp_path, config={"appendonly": "no"}) as server, LocalKafka(tmp_path / "kafka") as kafka:
        old = sites(server.url, kafka.bootstrap, **RULES)
        fresh = Bench(sites(**RULES | {"namespace": f"fresh-{snapshot.stem}"})).apply(STORED)
        assert old.state("[^ho]*") == fresh.settle()
        assert old.json("home", "bob")["city"] == "Paris"

        old.produce("posts", *(event for event in LATER if "user" in event))
        old.produce("follows", *(event for event in LATER if "follower" in event))
        old.worker(homes_interval=3600)
        old.drain()
        assert old.state("[^ho]*") == fresh.apply(LATER).settle()
        assert old.heard() == old.members()
        assert {alert["user"] for alert in old.alerts("home")} >= {"ann", "bob", "user0"}


def test_the_present_format_has_a_snapshot():
    assert (SNAPSHOTS / f"format-{FORMAT}.rdb").exists()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, LocalRedis(Path(folder)) as server:
        bench = Bench(Site(server.url, "unused:1", Path(folder), **RULES)).apply(STORED)
        bench.settle()
        bench.lease.leave()
        bench.site.run("propagate")  # leaves alerts in the outbox
        bench.site.redis.save()
        with (SNAPSHOTS / f"format-{FORMAT}.rdb").open("xb") as new:
            new.write((Path(folder) / "dump.rdb").read_bytes())
