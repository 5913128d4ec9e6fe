"""The Python client: send events, follow alerts, read results. docs/client.md shows its use.

It loads no NumPy, numba or Faust, and kafka-python only when something is sent or followed.
"""

import math
from collections.abc import Iterable
from contextlib import closing
from functools import cached_property
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING, Self

from index_store.errors import GeokinError, Unavailable
from index_store.redis import results
from index_store.redis.results import Neighbour
from index_store.redis.store import Store
from stream_app.events import Follow, Forget, Home, Post, Unlisted, UserEvent, Watch
from stream_app.settings import Settings

if TYPE_CHECKING:
    from stream_app.client.sender import Sender
    from stream_app.client.subscription import Subscription

__all__ = [
    "Client",
    "Follow",
    "Forget",
    "GeokinError",
    "Home",
    "Neighbour",
    "Post",
    "Settings",
    "Unavailable",
    "Unlisted",
    "Watch",
]

_RULES_SECONDS = 1  # after which a client sees that `rebuild` has changed the measures

User = str | int
"""A whole id: `<network>:<user>` for a user who has a network."""


class Client:
    """Connects to each server on first use. Threads may share it. Every failure is a GeokinError."""

    def __init__(self, settings: Settings | None = None, /, **overrides: object) -> None:
        """Takes settings, or else loads them as a command does, with keywords in the place of flags."""
        if settings and overrides:
            raise GeokinError("give Client either a Settings or keywords, not both")
        self.settings = settings or Settings.load(overrides)
        self._store = self.settings.store()
        self._prefixes: dict[str | None, tuple[str, float]] = {}
        self._sender: Sender | None = None
        self._starting = Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Flush, and close the connections even if that raises."""
        with closing(self._store):
            if self._sender:
                self._sender.close()

    def send(self, *events: Post | Follow | UserEvent) -> None:
        """Queue events, keyed by user. If one is invalid, this raises and queues none of them.

        One that Kafka does not take makes a later `send`, or at the latest `flush` or `close`, raise.
        """
        from stream_app.client.sender import Sender, record_of

        records = list(map(record_of, events))
        with self._starting:
            self._sender = self._sender or Sender(self.settings)
        self._sender.send(records)

    def flush(self) -> None:
        """Return when Kafka has acknowledged every event sent so far, or raise."""
        if self._sender:
            self._sender.flush()

    def alerts(
        self,
        *types: str,
        users: Iterable[User] | None = None,
        from_start: bool = False,
        group: str | None = None,
        timeout: float | None = None,
    ) -> "Subscription":
        """Alerts of these types (`match`, `match.raised`; by default all), with repeats dropped.

        They begin with this call, or with the oldest that Kafka holds, or where `group` left off.
        Iteration ends once `timeout` seconds pass without one.
        """
        from stream_app.client.subscription import Subscription

        chosen = None if users is None else set(_ids(users))
        return Subscription(self.settings, types, chosen, from_start, group, timeout)

    def similar(self, user: User, measure: str | None = None) -> list[Neighbour]:
        """Her list by a live measure (by default the first), nearest first. Empty if she has none."""
        return results.neighbours(self._store, self._lists(measure), str(user))

    def similar_many(self, users: Iterable[User], measure: str | None = None) -> dict[str, list[Neighbour]]:
        return self._neighbours(self._lists(measure), users)

    def matches(self, user: User) -> list[Neighbour]:
        """The accounts that look like the same person."""
        return results.neighbours(self._checked, self._store.keys.matches, str(user))

    def matches_many(self, users: Iterable[User]) -> dict[str, list[Neighbour]]:
        return self._neighbours(self._store.keys.matches, users)

    def home(self, user: User) -> results.Home | None:
        """Her city, declared or predicted."""
        return results.home(self._checked, str(user))

    def home_many(self, users: Iterable[User]) -> dict[str, results.Home | None]:
        ids = _ids(users)
        return dict(zip(ids, results.homes_of_many(self._checked, ids), strict=True))

    def _neighbours(self, prefix: str, users: Iterable[User]) -> dict[str, list[Neighbour]]:
        ids = _ids(users)
        return dict(zip(ids, results.neighbours_of_many(self._checked, prefix, ids), strict=True))

    def _lists(self, measure: str | None) -> str:
        """The prefix of their keys. Kept for a while, so that a read is one round trip."""
        prefix, until = self._prefixes.get(measure, ("", -math.inf))
        if (now := monotonic()) > until:
            prefix = self._store.keys.topk(self._store.rules().live(measure))
            self._prefixes[measure] = prefix, now + _RULES_SECONDS
        return prefix

    @cached_property
    def _checked(self) -> Store:
        """The store, once its format is known to be ours."""
        self._store.rules()
        return self._store


def _ids(users: Iterable[User]) -> list[str]:
    if isinstance(users, str):
        raise GeokinError(f"expected several users, and got one: write [{users!r}]")
    return list(map(str, users))
