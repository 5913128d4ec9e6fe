"""Settings: from flags, then `GEOKIN_*` variables, then a TOML file, then these defaults."""

import os
import re
import ssl
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from index_store.errors import GeokinError
from index_store.homes.options import Method, Options
from index_store.redis.store import Store
from index_store.rules import Rules
from stream_app import mapping

_SECRETS = {"redis_url", "kafka_password", "http_token"}
_HOMES = Options()
_BROKER = re.compile(r"((?P<protocol>\w+)://)?(?P<address>([\w.-]+|\[[\w:.%]+\])(:(?P<port>[0-9]{1,5}))?)")

Seconds = Annotated[float, Meta(gt=0)]
TopicName = Annotated[str, Meta(pattern=r"^[A-Za-z0-9._-]{1,249}\Z")]


class Settings(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """docs/settings.md explains each."""

    redis_url: str = "redis://127.0.0.1:6379/0"
    kafka_bootstrap: str = "127.0.0.1:9092"
    namespace: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]{1,64}\Z")] = "geokin"

    measures: Annotated[tuple[Literal["overlap", "mnd", "qtd"], ...], Meta(min_length=1)] = ("overlap", "mnd")
    k: Annotated[int, Meta(ge=1, le=100)] = 10
    min_posts: Annotated[int, Meta(ge=1)] = 5
    max_posts: Annotated[int, Meta(ge=1, le=10_000)] = 1000
    max_age_days: Annotated[float, Meta(gt=0, le=100_000)] | None = None

    homes_interval: Seconds = 30
    homes_method: Method = _HOMES.method
    homes_alpha: float = _HOMES.alpha
    homes_beta: float = _HOMES.beta
    homes_sigma: float = _HOMES.sigma

    posts_topic: TopicName | None = None
    posts_fields: str | None = None
    follows_topic: TopicName | None = None
    follows_fields: str | None = None
    homes_topic: TopicName | None = None
    homes_fields: str | None = None

    partitions: Annotated[int, Meta(ge=1)] = 16
    session_timeout: Seconds = 10
    kafka_security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    kafka_sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    kafka_username: str | None = None
    kafka_password: str | None = None
    kafka_ca_file: str | None = None
    kafka_cert_file: str | None = None
    kafka_key_file: str | None = None

    http_host: str = "127.0.0.1"
    http_port: Annotated[int, Meta(ge=0, le=65535)] = 6066
    http_token: str | None = None
    http_names: str | None = None
    http_tiles: Annotated[str, Meta(pattern=r"^https?://(\{s\}\.)?[A-Za-z0-9.:-]+/.*\{z\}")] | None = None
    http_tiles_credit: str | None = None
    log_format: Literal["text", "json"] = "text"

    def __post_init__(self) -> None:
        if len(set(self.measures)) < len(self.measures):
            raise ValueError("GEOKIN_MEASURES names a measure twice")
        if self.min_posts > self.max_posts:
            raise ValueError("GEOKIN_MIN_POSTS is above GEOKIN_MAX_POSTS, so nobody would have a list")
        if "SASL" in self.kafka_security_protocol and not (self.kafka_username and self.kafka_password):
            raise ValueError("SASL needs GEOKIN_KAFKA_USERNAME and GEOKIN_KAFKA_PASSWORD")
        self._brokers()
        self.homes_options()
        self.mappings()

    def __repr__(self) -> str:
        shown = msgspec.structs.asdict(self) | dict.fromkeys(_SECRETS, "***")
        return f"Settings({', '.join(f'{name}={value!r}' for name, value in shown.items())})"

    @staticmethod
    def load(
        flags: Mapping[str, object] = {}, config: str | None = None, rules: Rules | None = None
    ) -> "Settings":
        """Flags that are None, and empty variables, count as not given. `rules` replace the defaults."""
        values: dict[str, object] = msgspec.structs.asdict(rules) if rules else {}
        if config := config or os.environ.get("GEOKIN_CONFIG"):
            try:
                values |= tomllib.loads(Path(config).read_text("utf-8-sig"))
            except (OSError, ValueError) as error:
                raise GeokinError(f"cannot read the settings in {config}: {error}") from None
        for name in Settings.__struct_fields__:
            if value := os.environ.get(f"GEOKIN_{name.upper()}"):
                values[name] = value
        values |= {name: value for name, value in flags.items() if value is not None}
        if isinstance(measures := values.get("measures"), str):
            values["measures"] = [name.strip() for name in measures.split(",")]
        for name in (f"{kind}_fields" for kind in mapping.KINDS):
            if isinstance(table := values.get(name), dict):
                values[name] = ",".join(f"{field}={path}" for field, path in table.items())
        try:
            return msgspec.convert(values, Settings, strict=False)
        except msgspec.ValidationError as error:
            problem, _, name = str(error).partition(" - at `$.")
            where = f"GEOKIN_{name.strip('`').partition('[')[0].upper()}: " if name else ""
            raise GeokinError(f"bad setting: {where}{problem} (see docs/settings.md)") from None

    def environment(self) -> dict[str, str]:
        """The variables that give a child process these settings."""
        values = msgspec.structs.asdict(self) | {"measures": ",".join(self.measures), "config": None}
        return {
            f"GEOKIN_{name.upper()}": "" if value is None else str(value) for name, value in values.items()
        }

    def rules(self) -> Rules:
        return Rules(self.measures, self.k, self.min_posts, self.max_posts)

    def homes_options(self) -> Options:
        return Options(self.homes_method, self.homes_alpha, self.homes_beta, self.homes_sigma)

    def max_age_seconds(self) -> float | None:
        return self.max_age_days and self.max_age_days * 86_400

    def store(self) -> Store:
        return Store(self.redis_url, self.namespace)

    def topic(self, name: str) -> str:
        """The full name of `posts`, `alerts.topk` and the like."""
        return f"{self.namespace}.{name}"

    def mappings(self) -> dict[str, mapping.Mapping]:
        """By name, the existing topics that workers read besides geokin's own. Nothing writes to them."""
        found = {}
        for kind in mapping.KINDS:
            topic, fields = getattr(self, f"{kind}_topic"), getattr(self, f"{kind}_fields")
            name = f"GEOKIN_{kind.upper()}"
            if fields and not topic:
                raise ValueError(f"{name}_FIELDS needs {name}_TOPIC")
            if not topic:
                continue
            if topic in found:
                raise ValueError(
                    f"{name}_TOPIC: {topic} is mapped twice, and a topic holds one kind of event"
                )
            if re.fullmatch(rf"{self.namespace}\.(posts|follows|users|dead-letters|alerts\..*)", topic):
                raise ValueError(
                    f"{name}_TOPIC: geokin writes to {topic}, so choose another GEOKIN_NAMESPACE"
                )
            try:
                found[topic] = mapping.Mapping.parse(kind, fields or "")
            except ValueError as error:
                raise ValueError(f"{name}_FIELDS: {error}") from None
        return found

    def _brokers(self) -> list[str]:
        """Without the protocol that Kafka's own settings put before an address."""
        found = [_BROKER.fullmatch(each.strip()) for each in self.kafka_bootstrap.split(",")]
        brokers = [each for each in found if each and int(each["port"] or 0) < 65536]
        if len(brokers) < len(found):
            raise ValueError("GEOKIN_KAFKA_BOOTSTRAP is not like host:port,host:port")
        for protocol in filter(None, (each["protocol"] for each in brokers)):
            if protocol.upper() != self.kafka_security_protocol:
                raise ValueError(
                    f"GEOKIN_KAFKA_BOOTSTRAP says {protocol}://, "
                    f"but GEOKIN_KAFKA_SECURITY_PROTOCOL is {self.kafka_security_protocol}"
                )
        return [each["address"] for each in brokers]

    def kafka_options(self) -> dict[str, Any]:
        """How to connect, in the words that kafka-python and aiokafka share."""
        options: dict[str, Any] = {
            "bootstrap_servers": self._brokers(),
            "client_id": "geokin",
            "security_protocol": self.kafka_security_protocol,
        }
        if "SASL" in self.kafka_security_protocol:
            options["sasl_mechanism"] = self.kafka_sasl_mechanism
            options["sasl_plain_username"] = self.kafka_username
            options["sasl_plain_password"] = self.kafka_password
        if self.kafka_security_protocol.endswith("SSL"):
            try:
                options["ssl_context"] = context = ssl.create_default_context(cafile=self.kafka_ca_file)
                if self.kafka_cert_file:
                    context.load_cert_chain(self.kafka_cert_file, self.kafka_key_file)
            except OSError as error:
                raise GeokinError(
                    f"cannot use GEOKIN_KAFKA_CA_FILE, _CERT_FILE or _KEY_FILE: {error}"
                ) from None
        return options
