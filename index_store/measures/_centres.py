"""Centres of mass lifted to the surface, which define the three variants of `cmd`."""

import math
from functools import partial

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.jit import inline, kernel
from index_store.measures._places import Places
from index_store.measures._sides import BothWays, from_side
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.measure import Measure
from index_store.sphere import arc_km

_NO_DIRECTION = 1e-9  # a centre within 6 mm of the globe's own lies under no point of the surface


@inline
def centre(vectors: Floats, counts: Ints) -> tuple[float, float, float]:
    """The unit vector above a set's centre of mass. NaN if its posts balance out, as antipodes do."""
    x = y = z = posts = 0.0
    for i in range(len(counts)):
        x, y, z = x + counts[i] * vectors[i, 0], y + counts[i] * vectors[i, 1], z + counts[i] * vectors[i, 2]
        posts += counts[i]
    length = math.sqrt(x * x + y * y + z * z)
    if length <= _NO_DIRECTION * posts:
        length = math.nan
    return x / length, y / length, z / length


@kernel
def centres(places: Places) -> Floats:
    """Each user's `centre`."""
    start, vectors, counts = places
    out = np.empty((len(start) - 1, 3))
    for user in range(len(out)):
        first, end = start[user], start[user + 1]
        out[user, 0], out[user, 1], out[user, 2] = centre(vectors[first:end], counts[first:end])
    return out


@inline
def _mean(vectors: Floats, counts: Ints, x: float, y: float, z: float) -> float:
    total = posts = 0.0
    for i in range(len(counts)):
        total += counts[i] * arc_km(vectors[i, 0], vectors[i, 1], vectors[i, 2], x, y, z)
        posts += counts[i]
    return total / posts


@kernel
def _means_to_all(places: Places, middles: Floats, user: int) -> tuple[Floats, Floats]:
    start, vectors, counts = places
    there, back = np.empty(len(middles)), np.empty(len(middles))
    for other in range(len(middles)):
        for out, a, b in ((there, user, other), (back, other, user)):
            own = slice(start[a], start[a + 1])
            out[other] = _mean(vectors[own], counts[own], middles[b, 0], middles[b, 1], middles[b, 2])
    return there, back


def _to_all(population: Population) -> BothWays:
    places = Places.of(population)
    return partial(_means_to_all, places, centres(places))


def _mean_km(a: Profile, b: Profile) -> float:
    return _mean(a.vectors, a.counts, *centre(b.vectors, b.counts))


def _targets(a: Profile, b: Profile) -> Floats:
    return np.tile(centre(b.vectors, b.counts), (len(a.places), 1))


def to_centre(side: int) -> Measure:
    return from_side(side, _mean_km, _targets, _to_all)
