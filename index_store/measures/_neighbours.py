"""Each place's nearest in another set. It defines `nnd` and `hausdorff`, and bounds `link` and `log-mnd`.

Sets are unit vectors from south to north, as a profile holds them.
"""

import math
from functools import partial

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.jit import inline, kernel
from index_store.measures._places import Places
from index_store.measures._sides import BothWays, from_side
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.matching import pair_km
from index_store.search.measure import Measure


@inline
def _square(a: Floats, i: int, b: Floats, j: int) -> float:
    return float((a[i, 0] - b[j, 0]) ** 2 + (a[i, 1] - b[j, 1]) ** 2 + (a[i, 2] - b[j, 2]) ** 2)


@inline
def _level_with(a: Floats, i: int, b: Floats, at: int) -> int:
    """The first row of b, from `at` on, that is not south of a[i]; the last if all are."""
    while at < len(b) - 1 and b[at, 2] < a[i, 2]:
        at += 1
    return at


@inline
def _nearest(a: Floats, i: int, b: Floats, at: int, enough: float) -> tuple[int, float]:
    """The row of b nearest to a[i], or the first found within `enough`, and its squared chord.

    Walks north and south from `at`. A row that differs by more than the best in height alone ends a walk.
    """
    best, least = at, _square(a, i, b, at)
    for step in (1, -1):
        j = at + step
        while 0 <= j < len(b) and enough < least and (b[j, 2] - a[i, 2]) ** 2 < least:
            square = _square(a, i, b, j)
            if square < least:
                best, least = j, square
            j += step
    return best, least


@kernel
def neighbours(a: Floats, b: Floats) -> tuple[Ints, Floats]:
    """For each row of a, the nearest row of b and the km to it."""
    rows, km, at = np.empty(len(a), np.int64), np.empty(len(a)), 0
    for i in range(len(a)):
        at = _level_with(a, i, b, at)
        rows[i] = _nearest(a, i, b, at, 0.0)[0]
        km[i] = pair_km(a, b, i, rows[i])
    return rows, km


@inline
def loneliest(a: Floats, b: Floats) -> tuple[float, int, int]:
    """The km, row and neighbour of the row of a that is farthest from b. The rest need no exact neighbour."""
    most, row, neighbour, at = -1.0, 0, 0, 0
    for i in range(len(a)):
        at = _level_with(a, i, b, at)
        j, square = _nearest(a, i, b, at, most)
        if square > most:
            most, row, neighbour = square, i, j
    return pair_km(a, b, row, neighbour), row, neighbour


@inline
def _mean(a: Floats, counts: Ints, b: Floats, log_km: float) -> float:
    """The mean over a's posts of the km to the nearest of b, or of ln(1 + km / log_km) unless that is 0."""
    total, posts, at = 0.0, 0, 0
    for i in range(len(a)):
        at = _level_with(a, i, b, at)
        km = pair_km(a, b, i, _nearest(a, i, b, at, 0.0)[0])
        total += counts[i] * (math.log1p(km / log_km) if log_km else km)
        posts += counts[i]
    return total / posts


@kernel
def _means_to_all(places: Places, log_km: float, user: int) -> tuple[Floats, Floats]:
    start, vectors, counts = places
    there, back = np.zeros(len(start) - 1), np.zeros(len(start) - 1)
    hers, her_counts = vectors[start[user] : start[user + 1]], counts[start[user] : start[user + 1]]
    for other in range(len(there)):
        first, end = start[other], start[other + 1]
        if first < end:
            there[other] = _mean(hers, her_counts, vectors[first:end], log_km)
            back[other] = _mean(vectors[first:end], counts[first:end], hers, log_km)
    return there, back


def means_to_all(population: Population, log_km: float = 0.0) -> BothWays:
    return partial(_means_to_all, Places.of(population), log_km)


def _mean_km(a: Profile, b: Profile) -> float:
    return _mean(a.vectors, a.counts, b.vectors, 0.0)


def _targets(a: Profile, b: Profile) -> Floats:
    return b.vectors[neighbours(a.vectors, b.vectors)[0]]


def to_nearest(side: int) -> Measure:
    return from_side(side, _mean_km, _targets, means_to_all)
