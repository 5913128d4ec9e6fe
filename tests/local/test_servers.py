import os
import socket
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer
from redis import AuthenticationError, Redis

from index_store.errors import GeokinError
from stream_app.local import servers
from stream_app.local.kafka import LocalKafka
from stream_app.local.process import HOST, free_port
from stream_app.local.redis import LocalRedis


def ask(url, *command):
    with Redis.from_url(url, decode_responses=True) as client:
        return client.execute_command(*command)


def test_the_sessions_redis_logs_writes_and_evicts_nothing(redis_url):
    assert ask(redis_url, "CONFIG GET", "appendonly", "maxmemory-policy") == {
        "appendonly": "yes",
        "maxmemory-policy": "noeviction",
    }


@pytest.mark.parametrize("end", [LocalRedis.stop, LocalRedis.kill])
def test_redis_comes_back_with_its_data(tmp_path, end):
    with LocalRedis(tmp_path / 'a folder\'s "name"') as redis:
        ask(redis.url, "SET", "key", "kept")
        pid = redis.pid
        assert ask(redis.url, "INFO")["process_id"] == pid
        end(redis)
        with pytest.raises(ProcessLookupError):
            os.kill(pid, 0)
        redis.start()
        assert ask(redis.url, "GET", "key") == "kept"


def test_redis_is_on_loopback_and_its_folder_is_private(tmp_path):
    with servers(tmp_path, kafka=False) as running:
        assert running.kafka is None
        assert ask(running.redis.url, "CONFIG GET", "bind") == {"bind": HOST}
        assert stat.S_IMODE(running.redis.folder.stat().st_mode) == 0o700


def test_readiness_needs_no_password(tmp_path):
    with LocalRedis(tmp_path, config={"requirepass": "sesame"}) as redis:
        assert ask(redis.url.replace("//", "//:sesame@"), "PING")
        with pytest.raises(AuthenticationError):
            ask(redis.url, "PING")


def test_a_server_outlives_the_thread_that_started_it(tmp_path):
    redis = LocalRedis(tmp_path)
    with ThreadPoolExecutor() as pool:
        pool.submit(redis.start).result()
    pid = redis.pid
    with redis:
        assert ask(redis.url, "INFO")["process_id"] == pid


def test_a_taken_port_names_its_flag_and_leaves_nothing_running(tmp_path):
    redis_port = free_port()
    with socket.create_server((HOST, 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(GeokinError, match=f"port {port} is taken.*--kafka-port"),
            servers(tmp_path, redis_port, port),
        ):
            pass
    socket.create_server((HOST, redis_port)).close()


def test_two_servers_cannot_share_a_folder(tmp_path):
    with LocalRedis(tmp_path) as first:
        with pytest.raises(GeokinError, match=r"another Redis is using.*--dir"):
            LocalRedis(tmp_path).start()
        assert ask(first.url, "PING")


def test_a_folder_that_cannot_be_made_is_explained(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(GeokinError, match=r"cannot write to.*--dir"):
        LocalRedis(tmp_path / "file" / "redis").start()


@pytest.mark.parametrize(
    ("server", "setting", "cause"),
    [(LocalRedis, "maxmemory", "must be a memory value"), (LocalKafka, "num.io.threads", "num.io.threads")],
)
def test_a_server_that_dies_at_start_says_why(tmp_path, server, setting, cause):
    with pytest.raises(GeokinError, match=f"{cause}.*server.log"):
        server(tmp_path, config={setting: "plenty"}).start()


def test_kafka_keeps_a_transaction_through_a_crash_a_new_port_and_a_new_password(tmp_path):
    with LocalKafka(tmp_path) as kafka:
        with closing(KafkaAdminClient(bootstrap_servers=kafka.bootstrap)) as admin:
            admin.create_topics({"kept": {"num_partitions": 1, "replication_factor": 1}})
        with closing(KafkaProducer(bootstrap_servers=kafka.bootstrap, transactional_id="t")) as producer:
            producer.init_transactions()
            for value, end in (b"no", producer.abort_transaction), (b"yes", producer.commit_transaction):
                producer.begin_transaction()
                producer.send("kept", value).get()
                end()
        kafka.kill()
    secured = {
        "listener.security.protocol.map": "CLIENT:SASL_PLAINTEXT,INTERNAL:PLAINTEXT,CONTROLLER:PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.client.plain.sasl.jaas.config": (
            'org.apache.kafka.common.security.plain.PlainLoginModule required user_ada="sesame";'
        ),
    }
    with LocalKafka(tmp_path, config=secured) as kafka:
        consumer = KafkaConsumer(
            "kept",
            "never-made",
            bootstrap_servers=kafka.bootstrap,
            security_protocol="SASL_PLAINTEXT",
            sasl_mechanism="PLAIN",
            sasl_plain_username="ada",
            sasl_plain_password="sesame",
            auto_offset_reset="earliest",
            isolation_level="read_committed",
        )
        with closing(consumer):
            assert next(consumer).value == b"yes"
            assert consumer.topics() == {"kept"}
