"""The right to write. A later claim on the same resource fences the earlier one off."""

import secrets
from collections.abc import Callable, Iterable
from typing import Literal

import msgspec

from index_store.errors import GeokinError, Superseded, Unavailable
from index_store.redis.keys import FORMAT
from index_store.redis.store import Full, Store
from index_store.redis.writes import Writes
from index_store.rules import Rules

Role = Literal["worker", "load", "guest"]
"""A load works alone. Any number of workers and guests may be present together."""

PRESENCE_SECONDS = 10  # a writer that is silent for this long no longer keeps a load out, or workers waiting

_PROCESS = secrets.token_hex(8)


class Conflict(Exception):
    """Another writer changed what this one had read. Nothing was written: read again."""


def _give_up(error: Full | None) -> None:
    if error:
        raise error


class Lease:
    def __init__(
        self,
        store: Store,
        rules: Rules,
        role: Role,
        shards: Iterable[int] = (),
        others: Iterable[str] = (),
        when_full: Callable[[Full | None], None] = _give_up,
    ) -> None:
        """Claim these shards and other resources.

        `when_full` waits a little for Redis to have room, or raises. It gets None once there is room again.
        """
        self.store, self.rules, self.shards, self._when_full = store, rules, sorted(shards), when_full
        self._holder = f"{role}:{_PROCESS}"
        self._claim = {
            "token": secrets.token_hex(8),  # not a counter, which could roll back with Redis
            "holder": self._holder,
            "lasts": PRESENCE_SECONDS * 10**6,
            "resources": [*(f"shard:{shard}" for shard in self.shards), *others],
        }
        refuse_eviction(store)
        wanted = {"format": str(FORMAT), "rules": msgspec.json.encode(rules), "role": role}
        answer, *details = (part.decode() for part in store.run("claim", self._claim | wanted, "allow-oom"))
        if answer == "differs":
            raise _disagreement(store.rules(), rules)
        if answer == "busy" and details == ["load"]:
            raise Unavailable("redis", "a `geokin load` or `rebuild` is writing to this store")
        if answer == "busy":
            raise GeokinError(
                "a worker is running on this store: stop every worker first "
                f"(one that was killed counts for {PRESENCE_SECONDS} seconds)"
            )
        self.run_id: str = details[0]
        self.epoch = tuple(details)
        """Differs if the store may have lost anything in between."""

    def commit(self, writes: Writes, *, frees_memory: bool = False) -> None:
        request = self._claim | vars(writes) | {"run_id": self.run_id}
        answer, waited = None, False
        while answer is None:
            try:
                answer = self.store.run("commit", request, "allow-oom" if frees_memory else "")
            except Full as error:
                self._when_full(error)
                waited = True
        if waited:
            self._when_full(None)
        if answer == b"superseded":
            raise Superseded("another writer took over, or Redis restarted or was emptied")
        if answer == b"conflict":
            raise Conflict

    def leave(self) -> None:
        self.store.run("leave", self._claim, "allow-oom")


def refuse_eviction(store: Store) -> None:
    """No key of ours expires, so the volatile policies never touch them."""
    memory = store.redis.info("memory")
    if memory.get("maxmemory") and (policy := memory["maxmemory_policy"]).startswith("allkeys"):
        raise GeokinError(f"Redis may evict geokin's keys (policy {policy}): set maxmemory-policy noeviction")


def _disagreement(stored: Rules, wanted: Rules) -> GeokinError:
    def shown(value: object) -> object:
        return ",".join(value) if isinstance(value, tuple) else value

    differences = "; ".join(
        f"GEOKIN_{name.upper()} is {shown(getattr(wanted, name))} but the store has {shown(value)}"
        for name, value in msgspec.structs.asdict(stored).items()
        if value != getattr(wanted, name)
    )
    if stored.max_posts != wanted.max_posts:
        return GeokinError(f"{differences}: use the store's value, or start again in another namespace")
    return GeokinError(f"{differences}: use the store's value, or stop the workers and run `geokin rebuild`")
