"""One-off searches for a user's nearest, by any measure."""

import bisect
from functools import cache
from itertools import repeat
from typing import NamedTuple

import numpy as np

from index_store.arrays import Bools, Ints
from index_store.population import Population
from index_store.search.measure import Index, Measure
from index_store.search.shortlists import DEAF, OPEN, TICKS, Search, Shortlists


class Neighbour(NamedTuple):
    user: str
    distance: float


def search_index(index: Index, population: Population, users: Ints, k: int, among: Bools) -> Shortlists:
    """Row i holds the k nearest to `users[i]`, out of `among`."""
    lists = Shortlists.empty(len(users), k, OPEN)
    rows, tally = np.arange(len(users)), np.zeros(2, np.int64)
    index.search(Search(users, rows, lists, among, DEAF, population.spellings.rows, tally))
    return lists


class Finder:
    """Searches a population that no longer changes, with the measure's index or bounds if it has them."""

    def __init__(self, population: Population, measure: Measure, *, prune: bool = True) -> None:
        self._population, self._measure = population, measure
        self._profile = cache(population.profile)
        self._index = measure.index(population) if prune and measure.index else None
        self._bounds = measure.bounds(population) if prune and measure.bounds and not self._index else None
        if self._index:
            self._index.update(np.arange(len(population)))

    def nearest(self, user: int, k: int, among: Bools | None = None) -> list[Neighbour]:
        """The k nearest out of `among`, by default all who are listed, in order of (distance, id)."""
        population = self._population
        among = population.listed if among is None else among
        if not population.eligible[user]:
            return []
        if not self._index:
            return self._compare(user, k, among)
        found = search_index(self._index, population, np.array([user]), min(k, len(population)), among)
        who, ticks = found.who[0, : found.size[0]], found.ticks[0].tolist()
        pairs = zip(population.names.take(who).tolist(), [each / TICKS for each in ticks], strict=False)
        return list(map(tuple.__new__, repeat(Neighbour), pairs))  # a third of the constructor's time

    def _compare(self, user: int, k: int, among: Bools) -> list[Neighbour]:
        others = np.flatnonzero(among)
        others = others[others != user]
        bounds = self._bounds(user)[others] if self._bounds else np.zeros(len(others))
        order = np.argsort(bounds, kind="stable")
        profile = self._profile(user)
        best: list[tuple[int, str]] = []
        for other, bound in zip(others[order].tolist(), bounds[order].tolist(), strict=True):
            if len(best) == k and bound * TICKS > best[-1][0] + 1:
                break
            distance = self._measure.distance(profile, self._profile(other))
            if distance < self._measure.ceiling:
                bisect.insort(best, (round(distance * TICKS), self._population.names[other]))
                del best[k:]
        return [Neighbour(name, ticks / TICKS) for ticks, name in best]
