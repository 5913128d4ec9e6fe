"""One Redis and one Kafka for the test session: local, or in containers if GEOKIN_TEST_SERVERS=docker."""

import os
from contextlib import closing, contextmanager

import pytest

from stream_app.local.kafka import SETTINGS, LocalKafka
from stream_app.local.process import HOST, free_port
from stream_app.local.programs import KAFKA_VERSION
from stream_app.local.redis import LocalRedis

IN_DOCKER = os.environ.get("GEOKIN_TEST_SERVERS") == "docker"
REDIS_IMAGE = "redis:8.2"
KAFKA_IMAGE = f"apache/kafka:{KAFKA_VERSION}"


@pytest.fixture(scope="session")
def redis_url(tmp_path_factory):
    if IN_DOCKER:
        port = free_port()
        command = "redis-server --appendonly yes --maxmemory-policy noeviction"
        with container(REDIS_IMAGE, LocalRedis.ready_line, {6379: port}, command=command):
            yield f"redis://{HOST}:{port}/0"
    else:
        with LocalRedis(tmp_path_factory.mktemp("redis")) as redis:
            yield redis.url


@pytest.fixture(scope="session")
def kafka_bootstrap(tmp_path_factory):
    if IN_DOCKER:
        port = free_port()
        settings = SETTINGS | {
            "log.dirs": "/tmp/kafka",
            "listeners": "CLIENT://:9092,INTERNAL://localhost:9093,CONTROLLER://localhost:9094",
            "advertised.listeners": f"CLIENT://{HOST}:{port},INTERNAL://localhost:9093",
            "controller.quorum.voters": "1@localhost:9094",
        }
        env = {f"KAFKA_{key.upper().replace('.', '_')}": value for key, value in settings.items()}
        with container(KAFKA_IMAGE, LocalKafka.ready_line, {9092: port}, env=env):
            yield f"{HOST}:{port}"
    else:
        with LocalKafka(tmp_path_factory.mktemp("kafka")) as kafka:
            yield kafka.bootstrap
            kafka.kill()  # Nobody needs its data, and a clean stop flushes every partition.


@contextmanager
def container(image, ready_line, ports, **options):
    """Run an image with `ports` (inside to outside) on loopback. Skips if there is no Docker engine."""
    import docker
    from testcontainers.core.container import DockerContainer
    from testcontainers.core.wait_strategies import LogMessageWaitStrategy

    try:
        with closing(docker.from_env()) as engine:
            engine.ping()
    except docker.errors.DockerException as error:
        pytest.skip(f"no Docker engine: {error}")
    server = DockerContainer(image, **options).waiting_for(LogMessageWaitStrategy(ready_line.decode()))
    # `with_bind_ports` takes no address, and would publish on every interface.
    server.ports = {str(inside): (HOST, outside) for inside, outside in ports.items()}
    with server:
        yield
