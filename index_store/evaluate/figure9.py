"""The k nearest by `mnd` as Kanza et al. find them (figures 5 and 9), compiled: a peer to measure against.

Users are ordered by CMD, and each matching sorts all pairs of posts. Three things differ from the paper, so
that the result is exact: CMD is the chord between centres, the search stops only past the k-th distance and
not at it, and early termination weighs pairs by their copies.
"""

import heapq
import math

import numpy as np

from index_store import sphere
from index_store.arrays import Bools, Floats, Ints
from index_store.jit import kernel
from index_store.population import Population
from index_store.search.matching import pair_km
from index_store.search.nearest import Neighbour
from index_store.search.shortlists import TICKS, to_ticks


class Figure9:
    """Searches a population that no longer changes. The switches are those of sections 7.1 and 7.2."""

    def __init__(self, population: Population, *, prune: bool = True, stop_early: bool = True) -> None:
        self._population, self._switches = population, (prune, stop_early)
        sizes, places = population.eligible_places(np.arange(len(population)))
        owners = np.repeat(np.arange(len(sizes)), sizes)
        self._start = np.concatenate([[0], np.cumsum(sizes)])
        self._posts = sphere.vectors(places[np.lexsort((places, owners))])
        sums = np.column_stack([np.bincount(owners, axis, len(sizes)) for axis in self._posts.T])
        self._centres = sums / np.maximum(sizes, 1)[:, None]
        self._by_name = np.argsort(population.names[: len(sizes)])
        self._rank = np.argsort(self._by_name)

    def nearest(self, user: int, k: int) -> list[Neighbour]:
        """The k nearest who are listed, in order of (distance, id)."""
        population = self._population
        if not population.eligible[user]:
            return []
        found = _search(
            self._start, self._posts, self._centres, population.listed, self._rank, user, k, *self._switches
        )
        return [
            Neighbour(population.names[self._by_name[-rank]], -ticks / TICKS)
            for ticks, rank in sorted(found, reverse=True)
        ]


@kernel
def _search(
    start: Ints,
    posts: Floats,
    centres: Floats,
    listed: Bools,
    rank: Ints,
    user: int,
    k: int,
    prune: bool,
    stop_early: bool,
) -> list[tuple[int, int]]:
    """Figure 9. The heap holds (ticks, rank of id), negated so that the farthest is on top."""
    cmd, order = np.zeros(len(centres)), np.arange(len(centres))
    if prune:
        for other in range(len(centres)):
            for axis in range(3):
                cmd[other] += (centres[other, axis] - centres[user, axis]) ** 2
        cmd = np.sqrt(cmd) * sphere.RADIUS_KM
        order = np.argsort(cmd)
    heap = [(0, 0) for _ in range(0)]
    for other in map(int, order):
        if other == user or not listed[other]:
            continue
        horizon = (2 - heap[0][0]) / TICKS if len(heap) == k else math.inf
        if cmd[other] > horizon:
            break
        hers, theirs = posts[start[user] : start[user + 1]], posts[start[other] : start[other + 1]]
        km = _mnd(hers, theirs, horizon if stop_early else math.inf)
        if km <= horizon and km < math.inf:
            heapq.heappush(heap, (-to_ticks(km), -rank[other]))
            if len(heap) > k:
                heapq.heappop(heap)
    return heap


@kernel
def _mnd(a: Floats, b: Floats, limit_km: float) -> float:
    """Figure 5, or infinity once the mean so far passes `limit_km`: pairs ascend, so it can only grow."""
    km = np.empty(len(a) * len(b))
    for i in range(len(a)):
        for j in range(len(b)):
            km[i * len(b) + j] = pair_km(a, b, i, j)
    left_a, left_b = np.full(len(a), len(b)), np.full(len(b), len(a))
    total, matched = 0.0, 0
    for pair in np.argsort(km, kind="mergesort"):
        i, j = divmod(pair, len(b))
        copies = min(left_a[i], left_b[j])
        if copies:
            left_a[i] -= copies
            left_b[j] -= copies
            total, matched = total + copies * km[pair], matched + copies
            if total > limit_km * matched:
                return math.inf
            if matched == len(km):
                break
    return total / matched
