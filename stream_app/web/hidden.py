"""Whom the API never brings up by itself."""

from collections.abc import Iterable

from index_store.redis import registers
from index_store.redis.apply import forgotten_among
from index_store.redis.store import Store


def hidden_among(store: Store, users: Iterable[str]) -> set[str]:
    """Those who are forgotten or unlisted. It holds from ingest on, before the lists have let them go."""
    names = list(set(users))
    marks = store.redis.hmget(store.keys.unlisted, names) if names else []
    unlisted = {name for name, mark in zip(names, marks, strict=True) if registers.holds(mark)}
    return unlisted | forgotten_among(store, names)[1]
