"""What waiting cannot mend stops a worker, with the remedy."""

import pytest
from kafka import TopicPartition

from index_store.errors import GeokinError
from index_store.redis.lease import Lease
from tests.operations.helpers import admin, assert_promises, ensure_topics, last_words
from tests.stream.people import crowd, haunts, posts


def users(site):
    return {key.removeprefix("user:") for key in site.state("user:*")}


def test_aged_out_offsets_and_a_recreated_topic_stop_a_worker_and_rewind_mends_both(sites):
    site = sites(partitions=1, measures="overlap")
    topic, worker = f"{site.namespace}.posts", site.worker()
    site.produce("posts", *crowd(3))
    site.drain()
    worker.stop()
    known = users(site)

    site.produce("posts", *posts("lost", haunts(1), 10), *posts("kept", haunts(1), 10))
    with admin(site) as kafka:
        kafka.delete_records({TopicPartition(topic, 0): 46})
    said = last_words(site.worker())
    assert f"offsets 36 to 45 of {topic}:0 aged out" in said
    assert "geokin rewind" in said
    assert users(site) == known
    site.run("rewind")
    worker = site.worker()
    assert_promises(site)
    assert users(site) == known | {"kept"}

    with pytest.raises(GeokinError, match="a worker is running"):
        site.run("rewind")
    with admin(site) as kafka:
        kafka.delete_topics([topic])
    worker.wait_for(f"waiting: the topic {topic} does not exist")
    ensure_topics(site)
    said = last_words(worker)
    assert f"{topic} was recreated" in said
    assert "geokin rewind" in said
    site.produce("posts", *posts("new", haunts(1), 100))
    site.run("rewind")
    site.worker()
    assert_promises(site)
    assert users(site) == known | {"kept", "new"}
    assert site.redis.hget(site.prefix + "user:new", "posts") == b"100"


def test_a_redis_that_may_evict_stops_a_running_worker_and_refuses_a_new_one(sites, own_redis):
    site = sites(own_redis.url, measures="overlap")
    site.redis.config_set("maxmemory", "1gb", "maxmemory-policy", "volatile-lru")  # no key of ours expires
    worker = site.worker().wait_for("working on")
    site.redis.config_set("maxmemory-policy", "allkeys-lru")
    assert "set maxmemory-policy noeviction" in last_words(worker)
    with pytest.raises(GeokinError, match="may evict"):
        Lease(site.settings.store(), site.settings.rules(), "worker", [0])


def test_a_worker_whose_settings_disagree_stops_and_changes_nothing(site):
    Lease(site.settings.store(), site.settings.rules(), "load", [0]).leave()
    before = site.state(bookkeeping=True)
    said = last_words(site.worker(k=7, measures="qtd"))
    assert "GEOKIN_MEASURES is qtd but the store has overlap,mnd; GEOKIN_K is 7 but the store has 10" in said
    assert "geokin rebuild" in said
    assert site.state(bookkeeping=True) == before
