import json
import os
from contextlib import closing

import msgspec
import pytest
from kafka import KafkaAdminClient

from index_store.errors import GeokinError
from stream_app.client import Client, Post
from stream_app.decode import Decoder
from stream_app.mapping import Mapping
from stream_app.settings import Settings
from tests.stream.people import crowd

FIELDS = "user=author.id,point=geo,time=meta.at,id=meta.key"


def decoded(fields, record):
    return Decoder(Mapping.parse("posts", fields))(json.dumps(record).encode(), [])


def nested(post):
    point = {"type": "Point", "coordinates": [post["lon"], post["lat"]]}
    return {"author": {"id": post["user"]}, "geo": point, "meta": {"at": post["time"], "key": post["id"]}}


def existing(site, kafka, **records):
    """Topics of somebody else's, under the names that `site.produce` gives them."""
    with closing(KafkaAdminClient(**kafka)) as admin:
        names = [f"{site.namespace}.{name}" for name in records]
        admin.create_topics({name: {"num_partitions": 2} for name in names})
        admin.wait_for_topics(names)
    for name, values in records.items():
        site.produce(name, *values)


@pytest.mark.parametrize(
    ("fields", "record", "expected"),
    [
        ("", {"user": "007", "lat": 1, "lon": 2, "more": [1]}, {"user": "007", "lat": 1, "lon": 2}),
        ("user=a.b.c", {"a": {"b": {"c": 2**70}}, "text": "hi"}, {"user": 2**70, "text": "hi"}),
        ("user=user.id, id=", {"user": {"id": "u"}, "id": [5]}, {"user": "u"}),
        ("USER=id", {"id": "u"}, {"user": "u"}),
        ("point=g", {"user": 1, "g": {"type": "Point", "coordinates": [2, 1]}}, {"lat": 1, "lon": 2}),
        (
            "point=g.coordinates",
            {"user": 1, "g": {"coordinates": [2, 1, 90]}, "lat": 5},
            {"lat": 1, "lon": 2},
        ),
        ("point=g.coordinates", {"user": 1, "g": None}, {}),
        ("point=g", {"user": 1, "g": []}, {}),
        ("lat=$.at[0],lon=at.1", {"user": 1, "at": ["1.5", "2"]}, {"lat": 1.5, "lon": 2}),
        ("user=[2].name,text=0", ["hi", {"any": 1}, {"name": 1}, 4], {"text": "hi"}),
        ("text=a.1.b,time=t", {"user": 1, "a": [0], "t": "1700000000000"}, {"time": 1_700_000_000_000}),
        ("text=class.__init__ ()", {"user": 1, "class": {"__init__ ()": "hi"}}, {"text": "hi"}),
    ],
)
def test_fields_are_found_by_their_paths(fields, record, expected):
    assert decoded(fields, record) == Post(**{"user": 1} | expected)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"author": {}}, r"missing required field `id` - at `\$.author`"),
        ({"author": None}, r"at `\$.author`"),
        ({"author": {"id": 1e18}}, r"got `float` - at `\$.author.id`"),
        ({"author": {"id": "x" * 300}}, "length <= 256"),
        ({"geo": [48.8, 122.3]}, r"not \[longitude, latitude\]"),
        ({"geo": [1]}, r"not \[longitude, latitude\]"),
        ({"geo": {"type": "LineString", "coordinates": [1, 2]}}, r"\$.geo.type"),
        ({"geo": {"lat": 1, "lon": 2}}, "`coordinates`"),
        ({"text": "x" * 25_001}, "length <= 25000"),
        ({"padding": "x" * 600_000}, "too large"),
        ({"deep": json.loads("[" * 300 + "]" * 300)}, "nested more than"),
    ],
)
def test_the_limits_hold_and_a_reason_names_the_original_field(change, reason):
    with pytest.raises((ValueError, msgspec.DecodeError), match=reason):
        decoded(FIELDS, {"author": {"id": "u"}} | change)


def test_messagepack_is_mapped_too():
    value = msgspec.msgpack.encode({"author": {"id": "u"}, "geo": [2, 1]})
    event = Decoder(Mapping.parse("posts", FIELDS))(value, [("content-type", b"application/msgpack")])
    assert event == Post(user="u", lat=1, lon=2)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"posts_fields": "user"}, "GEOKIN_POSTS_FIELDS: expected FIELD=PATH"),
        ({"posts_fields": "author=a"}, "is none of .*user"),
        ({"posts_fields": "user=a,user=b"}, "repeated"),
        ({"posts_fields": "user="}, "`user` needs a path"),
        ({"posts_fields": "user=a..b"}, "is not a path"),
        ({"posts_fields": "user=a,text=a.b"}, "overlap"),
        ({"posts_fields": "user=a.0,text=a.b"}, "both an array and an object"),
        ({"posts_fields": "user=a.99999999999"}, "first 1000 items"),
        ({"posts_fields": "point=a,lat=b"}, "not both"),
        ({"posts_fields": "lat="}, "a path each"),
        ({"follows_fields": "follower=a"}, "needs GEOKIN_FOLLOWS_TOPIC"),
        ({"homes_topic": "theirs"}, "mapped twice"),
        ({"posts_topic": "geokin.posts"}, "geokin writes to"),
        ({"posts_topic": "geokin.dead-letters"}, "geokin writes to"),
        ({"posts_topic": "a,b"}, "GEOKIN_POSTS_TOPIC"),
    ],
)
def test_a_wrong_mapping_is_refused_with_its_cause(values, cause):
    with pytest.raises(GeokinError, match=cause):
        Settings.load({"posts_topic": "theirs"} | values)


def test_a_toml_table_is_a_mapping_and_survives_the_environment(tmp_path, monkeypatch):
    config = tmp_path / "geokin.toml"
    config.write_text('posts_topic = "theirs"\n[posts_fields]\nuser = "author.id"\npoint = "geo"\nid = ""\n')
    settings = Settings.load(config=str(config))
    assert settings.posts_fields == "user=author.id,point=geo,id="
    monkeypatch.setattr(os, "environ", settings.environment())
    assert Settings.load() == settings


def test_a_dry_run_reports_and_changes_nothing(site, sites):
    owner, kafka = sites(partitions=1), site.settings.kafka_options()
    good = [nested(post) for post in crowd(2)]
    existing(owner, kafka, theirs=[*good, b"\x1b[2J", {"author": {}}, {"author": {}}])
    flags = "--posts-topic", f"{owner.namespace}.theirs", "--posts-fields", f"{FIELDS},text=typo"

    theirs, *ours = site.json("worker", "--dry-run", *flags)
    assert (theirs["understood"], theirs["dead_letters"]) == (24, 3)
    assert theirs["fields"] == dict.fromkeys(["user", "id", "time", "lat", "lon"], 24) | {"text": 0}
    assert theirs["examples"][0]["time"].startswith("2023-11-")
    assert [refusal["count"] for refusal in theirs["refusals"]] == [2, 1]
    assert [report["exists"] for report in ours] == [False] * 3
    assert "text in NONE" in site.run("worker", "--dry-run", *flags)
    with pytest.raises(GeokinError, match="has no topic"):
        site.run("worker", "--dry-run", "--posts-topic", f"{site.namespace}.typo")

    with closing(KafkaAdminClient(**kafka)) as admin:
        assert site.namespace not in str([admin.list_topics(), admin.list_groups()])
    assert not site.state(bookkeeping=True)


def test_a_worker_reads_existing_topics_beside_its_own_and_nothing_writes_to_them(site, sites, tmp_path):
    events, name = crowd(8), site.namespace
    existing(
        site,
        site.settings.kafka_options(),
        theirs=[*map(nested, events[12:]), {"author": {}}],
        graph=[{"edge": ["user0", "user1"]}],
        profiles=[{"name": "user2", "at": [2.35, 48.86]}],
    )
    mapped = {
        "posts_topic": f"{name}.theirs",
        "posts_fields": FIELDS,
        "follows_topic": f"{name}.graph",
        "follows_fields": "follower=edge.0,followee=edge.1",
        "homes_topic": f"{name}.profiles",
        "homes_fields": "user=name,point=at",
    }
    site.worker(homes_interval=3600, **mapped).wait_for("working on")
    (path := tmp_path / "posts.json").write_text(json.dumps(events[:6]))
    site.run("send", path, **mapped)
    with Client(**site.values | mapped) as client:
        client.send(*(Post(**event) for event in events[6:12]))
    site.drain()  # without the mapping
    assert site.json("status")["lag"][f"{name}.theirs"] == 0

    path.write_text(json.dumps(events))
    (loaded := sites()).run("load", path)
    for pattern in ("posts:*", "topk:*"):
        assert site.state(pattern) == loaded.state(pattern) != {}
    assert site.redis.hkeys(f"{site.prefix}follows:user0") == [b"user1"]
    assert site.redis.hkeys(f"{site.prefix}declared") == [b"user2"]
    (letter,) = site.records("dead-letters")
    assert (letter.value, dict(letter.headers)["topic"]) == (b'{"author": {}}', f"{name}.theirs".encode())
    assert len(site.records("theirs")) == len(events) - 12 + 1
