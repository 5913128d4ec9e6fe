"""How far each stage has come on each shard, and which lists are due to be announced again."""

import secrets
from collections.abc import Iterable
from typing import Literal

from index_store.redis.store import Store
from index_store.rules import SHARDS

ALL_SHARDS = range(SHARDS)

Announcement = Literal["stored", "all"]
"""`stored`: every list that has members. `all`: the empty ones too, as subscribers may have heard of members
that Redis has since lost."""


def links_stage(measure: str) -> str:
    """A rank stage goes by its measure's name, and its matches and exposures by this."""
    return f"links-{measure}"


def fields(stage: str, shards: Iterable[int], value: object) -> dict[str, object]:
    """The fields of `positions` or `due` that give these shards of a stage a value."""
    return {f"{stage}:{shard}": value for shard in shards}


def positions(store: Store, stage: str, shards: Iterable[int] = ALL_SHARDS) -> list[int | None]:
    """The clock up to which the stage has dealt with each shard, or None if it never began."""
    stored = store.redis.hmget(store.keys.positions, list(fields(stage, shards, None)))
    return [value and int(value) for value in stored]


def position(store: Store, stage: str, shards: Iterable[int] = ALL_SHARDS) -> int:
    """That of the shard which is furthest behind."""
    return min(value or 0 for value in positions(store, stage, shards))


def announcements(measures: Iterable[str], kind: Announcement) -> dict[str, object]:
    """The fields of `due` that call for every list to be announced."""
    call = f"{kind}:{secrets.token_hex(4)}"
    return {field: call for measure in measures for field in fields(measure, ALL_SHARDS, None)}


def staleness(store: Store, stage: str, shards: Iterable[int] = ALL_SHARDS) -> float:
    """Seconds that the oldest change still unranked has waited, or 0 if there is none."""
    after = f"({position(store, stage, shards)}"
    oldest, (seconds, microseconds) = store.ask(
        ("ZRANGE", store.keys.feed, after, "+inf", "BYSCORE", "LIMIT", 0, 1, "WITHSCORES"), ("TIME",)
    )
    return max(1e-6, seconds + (microseconds - float(oldest[1])) / 1e6) if oldest else 0.0


def inputs(store: Store) -> list[str]:
    """The topics that the latest worker reads, for commands that were not given its settings."""
    return str((store.redis.hget(store.keys.meta, "inputs") or b"").decode()).split()


def present(store: Store, role: str) -> int:
    """How many writers of this role have been heard from lately."""
    holders, (seconds, _) = store.ask(("ZRANGE", store.keys.present, 0, -1, "WITHSCORES"), ("TIME",))
    pairs = zip(holders[::2], holders[1::2], strict=True)
    return sum(name.decode().startswith(role) and float(until) > seconds * 1e6 for name, until in pairs)
