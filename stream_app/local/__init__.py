"""Real Redis and real Apache Kafka on loopback, with no Docker and no root."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from stream_app.local.kafka import LocalKafka
from stream_app.local.redis import LocalRedis


@dataclass(frozen=True)
class Servers:
    redis: LocalRedis
    kafka: LocalKafka | None

    def check(self) -> None:
        """Raise if a server has died."""
        self.redis.check()
        if self.kafka:
            self.kafka.check()


@contextmanager
def servers(
    folder: Path, redis_port: int | None = None, kafka_port: int | None = None, kafka: bool = True
) -> Iterator[Servers]:
    """Run the servers, with their data in `folder`, until the block ends. A port of None is a free one."""
    with ExitStack() as stack:
        redis = stack.enter_context(LocalRedis(folder / "redis", redis_port))
        yield Servers(redis, stack.enter_context(LocalKafka(folder / "kafka", kafka_port)) if kafka else None)
