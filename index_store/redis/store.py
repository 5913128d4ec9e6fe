"""The connection to one namespace's keys. Imports no NumPy, so that readers start quickly."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from itertools import islice
from typing import Any, TypeVar
from urllib.parse import urlsplit

import msgpack
import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from index_store.errors import GeokinError, Unavailable
from index_store.redis.keys import FORMAT, Keys
from index_store.rules import Rules

T = TypeVar("T")

PAGE = 2000  # keys to a call: enough to hide the round trip, few enough not to hold Redis up


class Full(Unavailable):
    """Redis is out of memory, and wrote nothing."""


class _Client(redis.Redis):
    def execute_command(self, *args: Any, **options: Any) -> Any:
        try:
            return super().execute_command(*args, **options)  # type: ignore[no-untyped-call]
        except redis.RedisError as error:
            raise self.explain(error) from None

    def explain(self, error: redis.RedisError) -> Exception:
        """The error as a user should hear it. The address leaves out any password."""
        options = self.connection_pool.connection_kwargs
        where = "Redis at " + (options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}")
        errors, said = redis.exceptions, str(error).rstrip(".")
        if isinstance(error, errors.AuthenticationError):
            return GeokinError(f"{where} refused the user or password: check GEOKIN_REDIS_URL")
        if isinstance(error, errors.NoPermissionError) or "ACL failure" in said:
            return GeokinError(f"{where} denied access ({said}): see the ACL in docs/operations.md")
        if "CERTIFICATE_VERIFY_FAILED" in said:
            return GeokinError(f"{where} is not trusted: add ?ssl_ca_certs=FILE to GEOKIN_REDIS_URL ({said})")
        if isinstance(error, errors.OutOfMemoryError):
            return Full("redis", f"{where} is out of memory: raise its maxmemory")
        busy = (errors.BusyLoadingError, errors.ReadOnlyError, errors.MasterDownError)
        if isinstance(error, busy) or said.startswith(("BUSY", "MISCONF", "NOREPLICAS")):
            return Unavailable("redis", f"{where} is not ready: {said}")
        if isinstance(error, errors.ConnectionError | errors.TimeoutError):
            remedy = "start it (`geokin up` runs one) or set GEOKIN_REDIS_URL"
            return Unavailable("redis", f"cannot reach {where}: {remedy} ({said})")
        return error if isinstance(error, errors.NoScriptError) else GeokinError(f"{where} answered: {said}")


class Store:
    def __init__(self, url: str, namespace: str) -> None:
        self.keys = Keys(namespace)
        self.namespace = namespace
        try:
            # Unencoded punctuation ends the address early, and a piece of the password would pass for it.
            if (parts := urlsplit(url)).scheme != "unix" and "@" in parts.path + parts.query + parts.fragment:
                raise ValueError
            # A resent script could be applied twice, so nothing is resent.
            self.redis: Any = _Client.from_url(
                url, retry=Retry(NoBackoff(), 0), protocol=2, socket_connect_timeout=3, socket_timeout=30
            )
            pool = self.redis.connection_pool
            pool.connection_kwargs.pop("decode_responses", None)  # a URL shared with other programs may ask
            pool.connection_class(**pool.connection_kwargs)  # connects to nothing, but checks the options
        except (ValueError, TypeError, redis.RedisError):
            raise GeokinError(
                "GEOKIN_REDIS_URL is not like redis://[user:password@]host:port/db, rediss://... or "
                "unix://...; check its options, and percent-encode any punctuation in the password"
            ) from None
        self._scripts: dict[tuple[str, str], Any] = {}

    def close(self) -> None:
        self.redis.close()

    def rules(self) -> Rules:
        """The rules that the store was built by. Refuses one that is absent or of an unknown format."""
        version, rules = self.redis.hmget(self.keys.meta, "format", "rules")
        if version is None:
            raise GeokinError(
                f"Redis holds nothing in the namespace {self.namespace!r}: "
                "run `geokin worker` or `geokin load` first, or check GEOKIN_NAMESPACE"
            )
        if version != b"%d" % FORMAT:
            raise GeokinError(
                f"the store has format {version.decode(errors='replace')} and this geokin knows {FORMAT}: "
                "use the release that wrote it or a later one. Nothing was changed"
            )
        return msgspec.json.decode(rules, type=Rules)

    def ask(self, *commands: Sequence[Any], atomic: bool = False) -> list[Any]:
        """The replies to these commands, in one round trip."""
        pipeline = self.redis.pipeline(transaction=atomic)
        for command in commands:
            pipeline.execute_command(*command)
        try:
            return list(pipeline.execute())
        except redis.RedisError as error:
            raise self.redis.explain(error) from None

    def run(self, script: str, request: object, flags: str = "") -> Any:
        """Run one of the Lua files here. It finds the key prefix in `P`, and `request` unpacked."""
        if (script, flags) not in self._scripts:
            source = f"#!lua flags={flags}\n{_source('prelude')}\n{_source(script)}"
            self._scripts[script, flags] = self.redis.register_script(source)
        packed = msgpack.packb(request, use_bin_type=False)  # Lua's cmsgpack refuses the bin type
        return self._scripts[script, flags]([self.keys.meta], [self.keys.prefix, packed])

    def gather(self, command: str, prefix: str, names: Iterable[str], *args: object) -> Iterator[Any]:
        """The raw reply to `command prefix+name args` for each name, several times faster than `ask`."""
        for page in pages(names):
            yield from msgpack.unpackb(
                self.run("gather", [command, prefix, page, args], "no-writes"), raw=True
            )

    def users(self) -> list[str]:
        """Everyone who has posted, in order of id."""
        found = self.redis.zscan_iter(self.keys.feed, count=PAGE, score_cast_func=len)
        return sorted({name.decode() for name, _ in found})


def pages(items: Iterable[T], size: int = PAGE) -> Iterator[list[T]]:
    remaining = iter(items)
    while page := list(islice(remaining, size)):
        yield page


@cache
def _source(script: str) -> str:
    return (files(__package__) / f"{script}.lua").read_text()
