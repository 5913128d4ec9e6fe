"""The change feed: each user, scored by the clock at her last change. A backlog merges instead of growing."""

from collections.abc import Callable
from itertools import count

import numpy as np

from index_store import window
from index_store.arrays import Ints
from index_store.errors import Superseded
from index_store.population import Population
from index_store.ragged import grown
from index_store.redis import registers
from index_store.redis.profiles import read_windows
from index_store.redis.store import PAGE, Store


class Mirror:
    """Every user's posts in memory, kept current by following the feed."""

    def __init__(self, min_posts: int) -> None:
        self.population = Population(min_posts)
        self.position = 0
        self.changed_at = np.zeros(0, np.int64)  # by user: her place in the feed
        self.moved_at = np.zeros(
            0, np.int64
        )  # the same, when a change last mattered to lists, as texts do not
        self.slots = np.zeros(0, np.int32)  # by user: her posts, deleted ones included
        self.broken = False
        self._swept: bytes | None = None

    def catch_up(self, store: Store, between_pages: Callable[[], None] = lambda: None) -> None:
        """Read the feed to its end. Stops short of one that outruns it."""
        for page in count(1):
            read, known = self._read_page(store)
            if read < PAGE or page * PAGE > 2 * known:
                return
            between_pages()

    def changed_since(self, position: int, *, own: bool = True) -> Ints:
        """Who has, in the order of the feed.

        For a position that is this copy's `own`, changes that do not matter to lists are left out. Another
        worker may have passed its position without seeing a change that this copy saw before it.
        """
        if position >= self.position:
            return np.zeros(0, np.int64)
        users = np.flatnonzero((self.moved_at if own else self.changed_at) > position)
        return users[np.argsort(self.changed_at[users])]

    def _read_page(self, store: Store) -> tuple[int, int]:
        """Returns how many users were read, and how many the feed holds."""
        keys = store.keys
        page, known, swept, any_unlisted = store.ask(
            ("ZRANGE", keys.feed, f"({self.position}", "+inf", "BYSCORE", "LIMIT", 0, PAGE, "WITHSCORES"),
            ("ZCARD", keys.feed),
            ("HGET", keys.meta, "swept"),
            ("EXISTS", keys.unlisted),
        )
        if swept != self._swept and self.position and int(swept or 0) > self.position:
            self.broken = True
            raise Superseded("a user was forgotten, and left the feed, before this copy heard of it")
        self._swept = swept
        if not page:
            return 0, known
        names = [name.decode() for name in page[::2]]
        posts = window.contents(read_windows(store, keys.posts, names))
        flags = store.redis.hmget(keys.unlisted, names) if any_unlisted else [None] * len(names)
        users = self.population.number(names)
        moved = self.population.put(
            users, posts.sizes, posts.values, np.array(list(map(registers.holds, flags)))
        )
        everyone = len(self.population)
        self.changed_at, self.slots = grown(self.changed_at, everyone), grown(self.slots, everyone)
        self.changed_at[users], self.slots[users] = list(map(float, page[1::2])), posts.slots
        self.moved_at = grown(self.moved_at, everyone)
        moved |= self.moved_at[users] == 0
        self.moved_at[users[moved]] = self.changed_at[users[moved]]
        self.position = int(self.changed_at[users[-1]])
        return len(users), known


def read_population(store: Store, min_posts: int) -> Population:
    """Everyone, as they are now."""
    mirror = Mirror(min_posts)
    mirror.catch_up(store)
    return mirror.population
