"""The topics, and what geokin asks Kafka about them."""

import asyncio
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from index_store.errors import GeokinError, Unavailable
from stream_app import alerts
from stream_app.settings import Settings

INPUTS = ("posts", "follows", "users")
DEAD_LETTERS = "dead-letters"
OUTPUTS = (*(f"alerts.{name}" for name in alerts.TOPICS), DEAD_LETTERS)


class Partition(NamedTuple):
    topic: str
    partition: int

    def __str__(self) -> str:
        return f"{self.topic}:{self.partition}"


class Topic(NamedTuple):
    id: str  # new whenever a topic of this name is created
    partitions: int


def missing_topic(what: str) -> Unavailable:
    """A running worker only waits: whoever deleted the topic may be about to create it in her own way."""
    return Unavailable("kafka", f"{what} does not exist: create it, or start a worker, which does so")


def explain(settings: Settings, error: Exception) -> GeokinError:
    """An error of kafka-python or aiokafka, which name theirs alike, as a user should hear it."""
    name, where = type(error).__name__, f"Kafka at {settings.kafka_bootstrap}"
    if "Authentication" in name or "Sasl" in name:
        return GeokinError(
            f"{where} refused the login ({name}): check GEOKIN_KAFKA_USERNAME, _PASSWORD and _SASL_MECHANISM"
        )
    if "CertVerification" in name:
        return GeokinError(f"{where} is not trusted: set GEOKIN_KAFKA_CA_FILE ({error})")
    if "Authorization" in name:
        return GeokinError(f"{where} denied access ({error}): see the ACLs in docs/operations.md")
    if "TooLarge" in name:
        return GeokinError(f"{where} refused a record's size: its topic needs a max.message.bytes of 1 MB")
    if "UnknownTopic" in name:
        return missing_topic(f"a topic of {settings.namespace}")
    remedy = "start it (`geokin up` runs one), or check GEOKIN_KAFKA_BOOTSTRAP and the security settings"
    return Unavailable("kafka", f"cannot reach {where}: {remedy} ({name})")


@contextmanager
def explained(settings: Settings) -> Iterator[None]:
    try:
        yield
    except errors.KafkaError as error:
        raise explain(settings, error) from None


async def _raise_refusal(settings: Settings) -> None:
    """Both libraries report a refused login or certificate as a server that is down. One connection tells."""
    from aiokafka.conn import collect_hosts, create_conn
    from aiokafka.errors import KafkaError

    options = settings.kafka_options()
    host, port, _ = collect_hosts(options.pop("bootstrap_servers"))[0]
    try:
        (await create_conn(host, port, request_timeout_ms=3000, **options)).close()
    except (OSError, KafkaError) as error:
        if not isinstance(failure := explain(settings, error), Unavailable):
            raise failure from None


class Broker:
    """Connects on first use, and again after a failure. For one thread at a time."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._client: Any = None

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    @contextmanager
    def admin(self) -> Iterator[Any]:
        try:
            with explained(self._settings):
                timeouts = {"bootstrap_timeout_ms": 3000, "request_timeout_ms": 10_000}
                self._client = self._client or KafkaAdminClient(**self._settings.kafka_options(), **timeouts)
                yield self._client
        except Unavailable:
            connected = self._client is not None
            self.close()
            if not connected and self._settings.kafka_security_protocol != "PLAINTEXT":
                with ThreadPoolExecutor(1) as thread:  # This one may have a running loop.
                    thread.submit(asyncio.run, _raise_refusal(self._settings)).result()
            raise

    def describe(self, names: Iterable[str]) -> dict[str, Topic]:
        """Those of these topics that exist."""
        with self.admin() as admin:
            found = {}
            for topic in admin.describe_topics(list(names)):
                failure = errors.for_code(topic["error_code"])
                if failure is errors.NoError:
                    found[topic["name"]] = Topic(str(topic["topic_id"]), len(topic["partitions"]))
                elif failure is not errors.UnknownTopicOrPartitionError:
                    raise failure(topic["name"])
            return found

    def inputs(self, also: Iterable[str] = ()) -> dict[str, Topic]:
        """Those that exist. Raises if a mapped one does not, as it is not ours to create."""
        found = self.describe(dict.fromkeys([*input_names(self._settings), *also]))
        if missing := self._settings.mappings().keys() - found.keys():
            raise GeokinError(
                f"Kafka has no topic {min(missing)}: check GEOKIN_POSTS_TOPIC, _FOLLOWS_TOPIC or _HOMES_TOPIC"
            )
        return found

    def ensure_topics(self) -> None:
        """Create those that are missing. If none is, this needs no admin rights."""
        settings = self._settings
        wanted = {settings.topic(name): name for name in INPUTS + OUTPUTS}
        missing = {
            topic: {
                "num_partitions": settings.partitions
                if wanted[topic] in INPUTS
                else min(settings.partitions, 4),
                # Nothing else could restore a `forget`, a watch or a home.
                "configs": {"retention.ms": "-1"} if wanted[topic] == "users" else {},
            }
            for topic in wanted.keys() - self.describe(wanted)
        }
        if missing:
            with self.admin() as admin:
                for result in admin.create_topics(missing, raise_errors=False)["topics"]:
                    failure = errors.for_code(result["error_code"])
                    if failure not in (errors.NoError, errors.TopicAlreadyExistsError):
                        reason = result["error_message"] or failure.__name__
                        raise GeokinError(
                            f"cannot create the topic {result['name']} ({reason}): create it first"
                        )
                admin.wait_for_topics(list(missing))

    def earliest(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        return self._offsets(partitions, OffsetSpec.EARLIEST, "read_uncommitted")

    def ends(self, partitions: Iterable[Partition]) -> dict[Partition, int]:
        """Where reading would stop now: before any transaction that is still open."""
        return self._offsets(partitions, OffsetSpec.LATEST, "read_committed")

    def _offsets(self, partitions: Iterable[Partition], which: Any, isolation: str) -> dict[Partition, int]:
        with self.admin() as admin:
            asked = {TopicPartition(*partition): which for partition in partitions}
            found = admin.list_partition_offsets(asked, isolation) if asked else {}
            return {Partition(*partition): answer.offset for partition, answer in found.items()}

    def ever_read(self) -> set[Partition]:
        """The partitions for which workers have committed an offset to Kafka."""
        with self.admin() as admin:
            group = self._settings.namespace
            offsets = admin.list_group_offsets(group)[group]
            return {Partition(*partition) for partition, answer in offsets.items() if answer.offset >= 0}


def input_names(settings: Settings) -> list[str]:
    return [*map(settings.topic, INPUTS), *settings.mappings()]


def partitions_of(topics: dict[str, Topic]) -> list[Partition]:
    return [Partition(name, number) for name, topic in topics.items() for number in range(topic.partitions)]
