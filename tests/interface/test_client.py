import json
import math
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import msgspec
import numpy as np
import pytest
from kafka import KafkaAdminClient

from index_store.redis import registers
from stream_app import alerts
from stream_app.client import (
    Client,
    Follow,
    Forget,
    GeokinError,
    Home,
    Post,
    Unavailable,
    Unlisted,
    Watch,
    sender,
)
from stream_app.client.subscription import Recent
from stream_app.local.kafka import LocalKafka
from stream_app.topics import Broker
from tests.site import until


@pytest.fixture
def nobody():
    """A port of ours on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def announce(site, *numbers, user="ann"):
    made = (
        alerts.PrivacyExposed(id=f"{n}-0", seq=n, time="t", user=user, other="bob", measure="mnd", rank=1)
        for n in numbers
    )
    site.produce("alerts.privacy", *map(alerts.encode, made), key=user.encode())


def test_using_it_loads_no_numba_numpy_or_faust_and_an_unclosed_client_still_sends(site):
    script = """
import sys
from stream_app.client import Client, Post
assert "kafka" not in sys.modules
client = Client()
client.send(Post(user="ann", lat=1, lon=2))
client.alerts().close()
client.send(*(Post(user="ann", id=n) for n in range(500)))
assert not {"numba", "numpy", "faust", "aiokafka"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", script], env=site.env(), check=True)
    assert len(site.records("posts")) == 501


def test_events_go_to_their_topics_keyed_by_the_whole_id(site):
    time = datetime(2024, 5, 1, tzinfo=UTC)
    with Client(site.settings) as client:
        client.send(Post(user=2**70, network="x", lat=np.float32(1.5), lon=np.float64(2), time=time))
        client.send(Follow(follower="a", followee="b"), Unlisted(user="c"), Forget(user=np.int64(7)))
    sent = {
        topic: [(record.key.decode(), json.loads(record.value)) for record in site.records(topic)]
        for topic in ("posts", "follows", "users")
    }
    (_, follow), (_, unlisted) = sent["follows"][0], sent["users"][0]
    assert time < datetime.fromisoformat(follow.pop("time")) < datetime.fromisoformat(unlisted.pop("time"))
    post = {"user": 2**70, "network": "x", "lat": 1.5, "lon": 2, "time": "2024-05-01T00:00:00Z"}
    assert sent == {
        "posts": [(f"x:{2**70}", post)],
        "follows": [("a", {"follower": "a", "followee": "b"})],
        "users": [("c", {"type": "unlisted", "user": "c"}), ("7", {"type": "forget", "user": 7})],
    }


@pytest.mark.parametrize(
    ("event", "cause"),
    [
        (Post(user="a", lat=91, lon=0), r"\$.lat"),
        (Post(user="a", lat=math.nan, lon=math.nan), r"\$.lat"),
        (Post(user="a", lat=1), "half a coordinate"),
        (Post(user=""), r"\$.user"),
        (Post(user="a\n"), "control character"),
        (Post(user="a", id="é" * 200), "longer than 256"),
        (Post(user="\ud800"), "surrogate"),
        (Post(user="a", network="x:y"), r"\$.network"),
        (Post(user="a", deleted=True), "needs the post's `id`"),
        (Post(user="a", time=1e18), "between 1900 and 2200"),
        (Post(user="a", time="yesterday"), "RFC3339"),
        (Post(user="a", text=object()), "no field takes"),
        (Post(user="a", visual_words=["w" * 200] * 5000), "past 524288"),
        (Follow(follower="a", followee="\0"), "control character"),
        (Home(user="a", city="Paris"), "`city` and `country`"),
        (Watch(user="a", network="x", other="x:a"), "another account"),
        (Forget(user="a", deleted=True), "permanent"),
        ({"user": "a"}, "cannot send a dict"),
    ],
)
def test_an_invalid_event_is_refused_before_any_connection(event, cause, nobody):
    with Client(kafka_bootstrap=nobody) as client, pytest.raises(GeokinError, match=cause):
        client.send(Post(user="fine"), event)


def test_a_record_that_kafka_refuses_raises_on_close_and_the_others_arrive(site):
    with closing(KafkaAdminClient(**site.settings.kafka_options())) as admin:
        small = {"num_partitions": 1, "configs": {"max.message.bytes": "1000"}}
        admin.create_topics({site.settings.topic("posts"): small})
    client = Client(site.settings)
    client.send(Follow(follower="a", followee="b"), Post(user="a", text="x" * 5000))
    with pytest.raises(GeokinError, match=r"did not acknowledge 1 of .* size"):
        client.close()
    assert len(site.records("follows")) == 1


def test_sends_that_are_buffered_when_kafka_dies_raise_on_close(tmp_path, monkeypatch):
    with LocalKafka(tmp_path) as kafka:
        client = Client(kafka_bootstrap=kafka.bootstrap, partitions=1)
        monkeypatch.setattr(sender, "PATIENCE_SECONDS", 0.5)
        client.send(Post(user="a"))
        kafka.kill()
        client.send(Post(user="b"), Post(user="c"))
        with pytest.raises(Unavailable, match=r"did not acknowledge [23] of"):
            client.close()


def test_reads_give_what_redis_holds_and_need_no_kafka(town, nobody):
    with Client(**town.values | {"kafka_bootstrap": nobody}) as client:
        for measure, key in ((None, "overlap"), ("mnd", "mnd")):
            stored = town.redis.zrange(f"{town.prefix}topk:{key}:ann", 0, -1, withscores=True)
            assert len(stored) == 10
            assert [(near.user.encode(), near.distance) for near in client.similar("ann", measure)] == stored
        assert [near.user for near in client.matches("ann")] == ["photos:ann"]
        assert (client.home("ann").city, client.home("ann").source) == ("Paris", "declared")
        assert (client.similar(5), client.matches(5), client.home(5)) == ([], [], None)
        users = ["ann", "007", 7, "photos:ann"]
        for read in ("similar", "matches", "home"):
            one_by_one = {str(user): getattr(client, read)(user) for user in users}
            assert getattr(client, f"{read}_many")(iter(users)) == one_by_one


def test_a_list_is_one_command_to_redis(client, monkeypatch):
    client.similar("ann")
    commands, execute = [], client._store.redis.execute_command
    monkeypatch.setattr(
        client._store.redis, "execute_command", lambda *args: commands.append(args[0]) or execute(*args)
    )
    client.similar("ann")
    assert commands == ["ZRANGE"]


def test_mistaken_reads_say_what_to_do(client, nobody):
    with pytest.raises(GeokinError, match="choose overlap or mnd"):
        client.similar("ann", "emd")
    with pytest.raises(GeokinError, match=r"write \['ann'\]"):
        client.similar_many("ann")
    with pytest.raises(Unavailable, match="geokin up"):
        Client(redis_url=f"redis://{nobody}").similar("ann")


@pytest.mark.parametrize("read", ["similar", "matches", "home", "similar_many", "matches_many", "home_many"])
def test_an_absent_store_or_one_of_unknown_format_is_refused(sites, read, nobody):
    site, asked = sites(kafka_bootstrap=nobody), ["ann"] if "many" in read else "ann"
    with Client(site.settings) as client:
        with pytest.raises(GeokinError, match="holds nothing"):
            getattr(client, read)(asked)
        site.redis.hset(f"{site.prefix}meta", "format", 2)
        with pytest.raises(GeokinError, match="has format 2"):
            getattr(client, read)(asked)


def test_alerts_are_typed_and_filtered(town, client):
    with client.alerts("match.raised", "home", users=["ann"], from_start=True, timeout=0.5) as found:
        got = sorted(map(msgspec.to_builtins, found), key=lambda alert: alert["seq"])
    expected = [alert for kind in ("match", "home") for alert in town.alerts(kind) if alert["user"] == "ann"]
    assert {alert["type"] for alert in got} == {"match.raised", "home.changed"}
    assert got == [alert for alert in expected if alert["type"] != "match.cleared"]


def test_from_now_means_from_the_call_and_repeats_are_dropped(site):
    announce(site, 1)
    with Client(site.settings) as client, client.alerts("privacy", timeout=0.5) as found:
        announce(site, 2, 3, 2, 3, 4)
        assert [alert.seq for alert in found] == [2, 3, 4]


def test_a_group_starts_at_its_first_call_and_gets_again_what_it_had_not_finished(site):
    announce(site, 1)
    with Client(site.settings) as client:
        client.alerts("privacy", group=f"{site.namespace}-app").close()
        announce(site, 2, 3, 4, 5)
        with client.alerts("privacy", group=f"{site.namespace}-app") as found:
            assert [alert.seq for alert in islice(found, 2)] == [2, 3]
        with client.alerts("privacy", group=f"{site.namespace}-app", from_start=True, timeout=0.5) as found:
            assert [alert.seq for alert in found] == [3, 4, 5]
        with client.alerts("privacy", group=f"{site.namespace}-app", timeout=0) as found:
            announce(site, 6)
            assert next(filter(None, (next(found, None) for _ in range(100)))).seq == 6


def test_a_record_that_is_no_alert_raises_and_can_be_passed(site):
    site.produce("alerts.privacy", b"{}")
    announce(site, 1)
    with Client(site.settings) as client, client.alerts("privacy", from_start=True) as found:
        with pytest.raises(GeokinError, match=r"offset 0 of .* is not an alert"):
            next(found)
        assert next(found).seq == 1


def test_mistaken_subscriptions_say_what_to_do_and_create_nothing(site):
    with Client(site.settings) as client:
        with pytest.raises(GeokinError, match="choose among topk, match"):
            client.alerts("matches")
        with pytest.raises(GeokinError, match="workers' consumer group"):
            client.alerts(group=site.namespace)
        with pytest.raises(GeokinError, match="start `geokin worker` first"):
            client.alerts()
    with closing(Broker(site.settings)) as broker:
        assert not broker.describe([site.settings.topic("alerts.topk")])


def test_the_memory_of_repeats_is_bounded():
    recent = Recent(10)
    for n in range(1000):
        assert recent.is_new(str(n))
        assert not any(recent.is_new(str(old)) for old in range(max(0, n - 9), n + 1))
    assert recent.is_new("979")


def test_of_two_events_within_a_millisecond_the_later_counts(site):
    site.worker(homes_interval=3600)
    users = [f"user{n}" for n in range(20)]
    with Client(site.settings) as client:
        client.send(*(Unlisted(user=user, deleted=deleted) for user in users for deleted in (True, None)))
    site.drain()
    assert all(map(registers.holds, site.redis.hmget(site.prefix + "unlisted", users)))


class Timestamp(datetime):
    """As pandas has."""


@pytest.mark.parametrize("time", [Timestamp(2024, 5, 1, 9, 30), np.datetime64("2024-05-01T09:30", "ns")])
def test_the_times_of_numpy_and_pandas_are_times(time):
    sent = json.loads(sender.record_of(Post(user="a", time=time)).value)
    assert datetime.fromisoformat(sent["time"]) == datetime(2024, 5, 1, 9, 30)


def test_a_timeout_waits_for_the_backlog_and_not_for_others_alerts(site):
    announce(site, *range(2000), user="bob")
    announce(site, 2000)
    with Client(site.settings) as client:
        with client.alerts("privacy", users=["ann"], from_start=True, timeout=0) as found:
            assert [alert.seq for alert in found] == [2000]
        with client.alerts("privacy", users=["ann"], timeout=0.5) as found, ThreadPoolExecutor(1) as pool:
            heard = pool.submit(list, found)
            until(lambda: announce(site, 1, user="bob") or heard.done(), 20)
            assert heard.result() == []


def test_addresses_may_be_spelt_as_other_programs_take_them(town):
    spelt = {
        "kafka_bootstrap": f"PLAINTEXT://{town.settings.kafka_bootstrap}",
        "redis_url": f"{town.settings.redis_url}?decode_responses=True",
    }
    assert town.json("status", **spelt) == town.json("status")
    assert Client(**spelt).settings.kafka_options() == town.settings.kafka_options()
    for wrong in ("127.0.0.1:", "127.0.0.1:9x", "127.0.0.1:99999", "127.0.0.1:1,", "SSL://127.0.0.1:1"):
        with pytest.raises(GeokinError, match="GEOKIN_KAFKA_BOOTSTRAP"):
            Client(kafka_bootstrap=wrong)
