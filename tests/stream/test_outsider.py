"""A user's program: kafka-python and redis-py, and nothing of geokin's. The fixture only starts a worker."""

import json

import msgpack
import redis
from kafka import KafkaConsumer, KafkaProducer

FORMATS = {
    "json": (lambda event: json.dumps(event).encode(), []),
    "msgpack": (msgpack.packb, [("content-type", b"application/msgpack")]),
}


def test_a_program_produces_in_every_format_and_codec_hears_the_alerts_and_reads_the_lists(
    site, redis_url, kafka_bootstrap
):
    site.worker().wait_for("working on")
    space, users = site.namespace, set()
    for codec in (None, "gzip", "snappy", "lz4", "zstd"):
        producer = KafkaProducer(bootstrap_servers=kafka_bootstrap, compression_type=codec, linger_ms=50)
        for name, (encode, headers) in FORMATS.items():
            users.add(user := f"{name}-{codec}")
            for n in range(20):
                post = {
                    "user": user,
                    "lat": 52.2 + len(users) / 1000,
                    "lon": 0.1 + n % 2 / 100,
                    "extra": "x" * 99,
                }
                producer.send(f"{space}.posts", encode(post), user.encode(), headers)
        producer.close()

    wanted, heard = {(measure, user) for measure in ("overlap", "mnd") for user in users}, {}
    consumer = KafkaConsumer(
        f"{space}.alerts.topk",
        bootstrap_servers=kafka_bootstrap,
        auto_offset_reset="earliest",
        consumer_timeout_ms=120_000,
    )
    for record in consumer:
        alert, headers = json.loads(record.value), dict(record.headers)
        assert record.key.decode() == alert["user"]
        assert (headers["ce_specversion"], headers["ce_type"], alert["type"]) == (
            b"1.0",
            b"topk.changed",
            "topk.changed",
        )
        assert (headers["ce_id"].decode(), headers["ce_time"].decode()) == (alert["id"], alert["time"])
        seq, before = heard.get((alert["measure"], alert["user"]), (0, set()))
        members = {member["user"] for member in alert["top"]}
        assert seq < alert["seq"] < 2**53
        assert members == before - set(alert["left"]) | set(alert["entered"])
        heard[alert["measure"], alert["user"]] = alert["seq"], members
        if {key for key, (_, members) in heard.items() if len(members) == 9} == wanted:
            break
    consumer.close()
    assert heard.keys() == wanted

    store = redis.Redis.from_url(redis_url, decode_responses=True)
    for (measure, user), (_, members) in heard.items():
        assert set(store.zrange(f"{{{space}}}:topk:{measure}:{user}", 0, -1)) == members == users - {user}
    site.drain()
    assert store.hget(f"{{{space}}}:user:json-gzip", "posts") == "20"
    assert sorted(store.hvals(f"{{{space}}}:cells:json-gzip")) == ["10", "10"]
    [(nearest, km)] = store.zrange(f"{{{space}}}:topk:mnd:json-None", 0, 0, withscores=True)
    assert (nearest, round(km, 4)) == ("msgpack-None", 0.1112)
