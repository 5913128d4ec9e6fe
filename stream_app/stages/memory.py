"""What a rank stage holds in memory. It outlives a lease, so that a rebalance reloads no posts."""

from collections.abc import Callable

from index_store import measures
from index_store.redis.feed import Mirror
from index_store.redis.store import Store


class Memory:
    def __init__(self, name: str, min_posts: int) -> None:
        self.name, self.measure = name, measures.named(name)
        assert self.measure.index, "only a measure with an index can be live"
        self.mirror = Mirror(min_posts)
        self.population = self.mirror.population
        self.index = self.measure.index(self.population)
        self._indexed = 0

    def catch_up(self, store: Store, between_pages: Callable[[], None] = lambda: None) -> None:
        self.mirror.catch_up(store, between_pages)
        if len(changed := self.mirror.changed_since(self._indexed)):
            self.index.update(changed)
        self._indexed = self.mirror.position
