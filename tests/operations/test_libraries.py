"""What the libraries really do. Each of these is the reason for a precaution in geokin."""

import asyncio
import subprocess
import sys
import threading
from contextlib import AsyncExitStack, closing
from pathlib import Path

import msgpack
import numpy as np
import pytest
import redis
from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import OffsetOutOfRangeError
from faust.assignor.client_assignment import CopartitionedAssignment
from faust.assignor.copartitioned_assignor import CopartitionedAssignor
from kafka import KafkaProducer

from index_store.errors import GeokinError, Unavailable
from index_store.jit import kernel
from index_store.redis.store import Store
from stream_app.local.process import HOST
from tests.faults.proxy import Proxy
from tests.operations.helpers import admin, ensure_topics
from tests.site import until


@pytest.fixture
def partition(site):
    ensure_topics(site)
    return TopicPartition(f"{site.namespace}.posts", 0)


def transact(site, partition, *transactions):
    """Each is a list of values, and is aborted if the first is `aborted`."""
    with closing(KafkaProducer(**site.settings.kafka_options(), transactional_id=site.namespace)) as producer:
        producer.init_transactions()
        for values in transactions:
            producer.begin_transaction()
            for value in values:
                producer.send(partition.topic, value, partition=0).get()
            (producer.abort_transaction if values[0] == b"aborted" else producer.commit_transaction)()


async def read(site, partition, start, end, **options):
    """The offsets of the records that aiokafka hands out while its position goes from `start` to `end`."""
    async with AIOKafkaConsumer(**site.settings.kafka_options(), fetch_max_wait_ms=20, **options) as consumer:
        consumer.assign([partition])
        consumer.seek(partition, start)
        found = []
        while await consumer.position(partition) < end:
            found += (await consumer.getmany(timeout_ms=50)).get(partition, [])
        return [record.offset for record in found]


def test_plain_faust_reads_aborted_records_and_commits_past_a_failure(site, partition):
    site.produce("posts", b"first", b"poison", b"next", partition=0)
    transact(site, partition, [b"aborted"])
    site.produce("posts", b"last", partition=0)
    group, script = partition.topic, Path(__file__).with_name("plain_faust.py")
    command = [sys.executable, script, site.values["kafka_bootstrap"], partition.topic]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=site.folder) as app:
        try:
            seen = list(iter(lambda: app.stdout.readline().strip() or "last", "last"))
            with admin(site) as kafka:
                until(lambda: any(at.offset > 1 for at in kafka.list_group_offsets(group)[group].values()))
        finally:
            app.kill()
    assert seen == ["first", "next", "aborted"]


def test_only_the_position_passes_a_transaction_s_marker_and_aborted_records(site, partition):
    transact(site, partition, [b"a", b"b"], [b"aborted"], [b"c"], [b"aborted"])
    assert asyncio.run(read(site, partition, 0, 9, isolation_level="read_committed")) == [0, 1, 5]


def test_an_offset_out_of_range_is_skipped_silently_unless_the_policy_is_none(site, partition):
    site.produce("posts", *[b"x"] * 5, partition=0)
    with admin(site) as kafka:
        kafka.delete_records({partition: 3})
    assert asyncio.run(read(site, partition, 1, 5, auto_offset_reset="earliest")) == [3, 4]
    with pytest.raises(OffsetOutOfRangeError):
        asyncio.run(read(site, partition, 1, 5, auto_offset_reset="none"))


def test_faust_s_assignor_starves_a_fifth_worker_and_round_robin_does_not(sites):
    held = {str(n): CopartitionedAssignment(set(range(n, 16, 4)), topics={"posts"}) for n in range(4)}
    held["fifth"] = CopartitionedAssignment(topics={"posts"})
    held = CopartitionedAssignor(["posts"], held, 16, replicas=0).get_assignment()
    assert len(held["fifth"].actives) <= 1

    ensure_topics(site := sites(partitions=16))
    options = {"partition_assignment_strategy": [RoundRobinPartitionAssignor], "heartbeat_interval_ms": 50}

    async def shares():
        async with AsyncExitStack() as stack:
            options.update(site.settings.kafka_options(), group_id=site.namespace, fetch_max_wait_ms=20)
            members = [
                await stack.enter_async_context(AIOKafkaConsumer(f"{site.namespace}.posts", **options))
                for _ in range(5)
            ]
            while sum(sizes := [len(member.assignment()) for member in members]) != 16:
                await asyncio.sleep(0.05)
            return sorted(sizes)

    assert asyncio.run(shares()) == [3, 3, 3, 3, 4]


@kernel
def _spin(progress):
    while progress[0] < 30_000_000:
        progress[int(progress[1])] += 1


def test_other_threads_such_as_the_heartbeat_s_run_during_a_kernel():
    progress, seen = np.zeros(2), set()
    (thread := threading.Thread(target=_spin, args=(progress,))).start()
    while thread.is_alive():
        seen.add(progress[0])
        thread.join(0.001)
    assert seen - {0, progress[0]}


def test_redis_py_applies_a_script_twice_when_its_reply_is_lost_and_the_store_does_not(own_redis):
    count, direct = "return redis.call('INCR', KEYS[1])", redis.Redis.from_url(own_redis.url)
    with closing(Proxy(own_redis.port)) as proxy:
        proxy.lose_reply_to(b"INCR")
        assert redis.Redis(HOST, proxy.port).eval(count, 1, "plain") == 2
        proxy.lose_reply_to(b"INCR")
        with pytest.raises(Unavailable):
            Store(f"redis://{HOST}:{proxy.port}", "any").redis.eval(count, 1, "ours")
    assert direct.get("ours") == b"1"


def test_a_failed_script_keeps_its_earlier_writes(own_redis):
    client = redis.Redis.from_url(own_redis.url)
    with pytest.raises(redis.ResponseError, match="WRONGTYPE"):
        client.eval("#!lua\nredis.call('SET', KEYS[1], 1) redis.call('LPUSH', KEYS[1], 1)", 1, "key")
    assert client.get("key") == b"1"


def test_a_full_redis_refuses_a_script_before_it_starts_unless_it_allows_that(own_redis):
    client, body = redis.Redis.from_url(own_redis.url), "redis.call('DEL', KEYS[1])"
    client.set("key", 1)
    client.config_set("maxmemory", 1)
    with pytest.raises(redis.exceptions.OutOfMemoryError):
        client.register_script(f"#!lua\n{body}")(["key"])
    assert client.exists("key")
    client.register_script(f"#!lua flags=allow-oom\n{body}")(["key"])
    assert not client.exists("key")


def test_lua_refuses_the_bin_type_unpacks_under_8000_values_and_rounds_long_integers(site):
    def run(body, value, **options):
        return site.redis.eval(
            f"local x = cmsgpack.unpack(ARGV[1]) {body}", 0, msgpack.packb(value, **options)
        )

    assert run("return x", b"\xff\0", use_bin_type=False) == b"\xff\0"
    with pytest.raises(redis.ResponseError, match="Bad data format"):
        run("return x", b"\xff\0")
    assert run("return select('#', unpack(x))", [0] * 4000) == 4000
    with pytest.raises(redis.ResponseError, match="too many results"):
        run("return select('#', unpack(x))", [0] * 8000)
    assert run("return tostring(x)", 2**53 - 1) != b"%d" % (2**53 - 1)
    assert run("return string.format('%.0f', x)", 2**53 - 1) == b"%d" % (2**53 - 1)


def test_a_restart_changes_the_run_id_and_drops_the_scripts_which_redis_py_loads_again(own_redis):
    script = redis.Redis(HOST, own_redis.port).register_script("return redis.call('INFO', 'server')")
    run_id = script().partition(b"run_id:")[2][:40]
    own_redis.kill()
    own_redis.start()
    assert run_id not in script()


def test_a_sentinel_url_is_refused():
    with pytest.raises(GeokinError, match="not like redis://"):
        Store(f"redis+sentinel://{HOST}/main", "any")
