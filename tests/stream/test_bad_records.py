import json

import msgpack

PACKED = {"headers": [("content-type", b"application/msgpack")]}


def post(**fields):
    return json.dumps({"user": "bad", "lat": 1, "lon": 1} | fields).encode()


def nested(depth):
    return b'{"user": "deep", "lat": 1, "lon": 1, "x": ' + b"[" * depth + b"]" * depth + b"}"


BAD = [
    ("posts", b"not json", "malformed"),
    ("posts", b"", "truncated"),
    ("posts", b'{"user": "\xff"}', "UTF-8"),
    ("posts", b"[1]", "Expected `object`"),
    ("posts", b'{"lat": 1, "lon": 1}', "missing required field `user`"),
    ("posts", post(lat="north"), "$.lat"),
    ("posts", post(user=1.5), "$.user"),
    ("posts", post(lat=91), "<= 90"),
    ("posts", post(lat=float("nan")), "malformed"),
    ("posts", post(lon=None), "half a coordinate"),
    ("posts", post(time="yesterday"), "RFC3339"),
    ("posts", post(time=1e18), "between 1900 and 2200"),
    ("posts", post(time=10**400), "between 1900 and 2200"),
    ("posts", post(deleted=True), "needs the post's `id`"),
    ("posts", post(user="é" * 129), "longer than 256 bytes"),
    ("posts", post(id="a\nb"), "control character"),
    ("posts", post(network="a:b"), "$.network"),
    ("posts", post(text="x" * 25_001), "$.text"),
    ("posts", post(visual_words=[1] * 5001), "$.visual_words"),
    ("posts", nested(200), "nested more than 200"),
    ("posts", nested(100_000), "nested more than 200"),
    ("posts", post(extra="x" * 600_000), "too large"),
    ("posts", post(extra="x" * 1_000_000), "too large"),
    ("follows", b'{"follower": "a"}', "`followee`"),
    ("users", b'{"type": "vanish", "user": "a"}', "$.type"),
    ("users", b'{"type": "home", "user": "a"}', "a home needs"),
    ("users", b'{"type": "home", "user": "a", "city": "Springfield", "country": "US"}', "Springfield, IL"),
    ("users", b'{"type": "watch", "user": "a", "other": "a"}', "another account"),
    ("users", b'{"type": "forget", "user": "a", "deleted": true}', "permanent"),
]
BAD_PACKED = [
    (msgpack.packb({"user": "bad", "lat": float("nan"), "lon": 1}), "$.lat"),
    (msgpack.packb({"user": "bad", "time": float("nan")}), "between 1900 and 2200"),
    (b"\x82\xa4user\xa1a\xa1x" + b"\x91" * 5000 + b"\x01", "nested more than 200"),
    (post(), "Expected `object`"),
]


def test_bad_records_become_dead_letters_with_their_reason_and_their_neighbours_are_applied(site):
    good = {"user": 9007199254740993, "lat": 1, "lon": 180}
    for topic, value, _ in BAD:
        site.produce(topic, value, partition=0)
        site.produce("posts", good, partition=0)
    site.produce("posts", *(value for value, _ in BAD_PACKED), partition=0, **PACKED)
    site.produce("posts", None, nested(199), post(user="nowhere", lat=0.0005, lon=0), key=b"k")
    site.worker()
    site.drain()

    originals = {
        (r.topic, r.partition, r.offset): r.value
        for topic in ("posts", "follows", "users")
        for r in site.records(topic)
    }
    reasons = {}
    for letter in site.records("dead-letters"):
        facts = {name: fact.decode() for name, fact in letter.headers}
        original = originals[facts["topic"], int(facts["partition"]), int(facts["offset"])]
        assert original.startswith(letter.value)
        assert (original != letter.value) == ("truncated" in facts) == (len(original) > 1_000_000)
        reasons[original] = facts["reason"]
    expected = {value: reason for *_, value, reason in BAD + BAD_PACKED}
    assert {
        value[:80]: reasons.get(value)
        for value, reason in expected.items()
        if reason not in reasons.get(value, "")
    } == {}
    assert len(reasons) == len(expected)
    assert site.state("user:*") == {
        "user:9007199254740993": {b"posts": b"%d" % len(BAD), b"lat": b"1.0", b"lon": b"-180.0"},
        "user:deep": {b"posts": b"1", b"lat": b"1.0", b"lon": b"1.0"},
    }
