"""What waiting can mend is waited out, and said once."""

from stream_app.local.kafka import LocalKafka
from tests.operations.helpers import admin, assert_promises, ensure_topics
from tests.site import until
from tests.stream.people import crowd, haunts, posts

LIMIT = 20_000
SMALL_OUTBOX = (
    "-c",
    f"from index_store.redis import outbox; outbox.LIMIT_BYTES = {LIMIT}\n"
    "from stream_app.cli import main; main()",
)


def test_a_worker_waits_for_either_server_says_so_and_can_be_stopped_meanwhile(sites, own_redis, tmp_path):
    own_redis.stop()
    kafka = LocalKafka(tmp_path / "kafka")
    site = sites(own_redis.url, kafka.bootstrap)
    worker, impatient = site.worker(), site.worker()
    worker.wait_for(f"waiting: cannot reach Kafka at {kafka.bootstrap}")
    impatient.wait_for("waiting").stop()
    with kafka:
        worker.wait_for(f"waiting: cannot reach Redis at 127.0.0.1:{own_redis.port}")
        site.produce("posts", *crowd())
        own_redis.start()
        assert_promises(site)
        for server in ("Kafka", "Redis"):
            assert worker.log.count(f"waiting: cannot reach {server}") == 1
            assert worker.log.count(f"no longer waiting for {server.lower()}") == 1
        kafka.kill()
    until(lambda: worker.log.count("waiting: cannot reach Kafka") == 2)
    worker.stop()


def test_while_alerts_cannot_be_delivered_ingest_goes_on_and_the_outbox_stops_growing(site):
    worker = site.worker(SMALL_OUTBOX).wait_for("working on")
    site.produce("posts")  # Its first call makes any topic that is missing.
    with admin(site) as kafka:
        kafka.delete_topics([f"{site.namespace}.alerts.topk"])

    def outbox_after(events):
        site.produce("posts", *events)
        until(lambda: "ingest" not in site.json("status")["pending"])
        return site.json("status")["outbox_bytes"]

    outbox_after(crowd(100))
    until(lambda: site.json("status")["outbox_bytes"] >= LIMIT)
    worker.wait_for(f"waiting: a topic of {site.namespace} does not exist")
    full = site.json("status")["outbox_bytes"]
    for turn in range(5):
        moves = [post for n in range(100) for post in posts(f"user{n}", haunts(n + turn + 1), 6, turn)]
        assert outbox_after(moves) == full
    assert site.redis.zcard(site.prefix + "feed") == 100  # The backlog merges.
    assert site.json("status")["pending"][0] == "rank"
    assert "no longer waiting" not in worker.log

    ensure_topics(site)
    assert_promises(site)
    worker.wait_for("no longer waiting for kafka")
