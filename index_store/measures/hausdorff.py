"""`hausdorff`: the farthest, in km, that a post lies from the other set (Kanza et al., section 4.1)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from index_store.arrays import Floats
from index_store.jit import inline, kernel
from index_store.measures._neighbours import loneliest
from index_store.measures._parts import Legs, Pair, pair_parts
from index_store.measures._places import Places
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.measure import Measure


def distance(a: Profile, b: Profile) -> float:
    return _longest(a.vectors, b.vectors)[0]


@inline
def _longest(a: Floats, b: Floats) -> tuple[float, int, int]:
    """The distance, and the place of each set that it lies between."""
    km, j, i = loneliest(b, a)
    there = loneliest(a, b)
    return there if there[0] >= km else (km, i, j)


def explain(a: Profile, b: Profile) -> list[Pair]:
    _, i, j = _longest(a.vectors, b.vectors)
    return pair_parts(Legs(a.vectors[[i]], b.vectors[[j]], np.ones(1)))


def bounds(population: Population) -> Callable[[int], Floats]:
    """The distances themselves, in one pass."""
    return partial(_to_all, Places.of(population))


@kernel
def _to_all(places: Places, user: int) -> Floats:
    start, vectors, _ = places
    out, hers = np.zeros(len(start) - 1), vectors[start[user] : start[user + 1]]
    for other in range(len(out)):
        if start[other] < start[other + 1]:
            out[other] = _longest(hers, vectors[start[other] : start[other + 1]])[0]
    return out


MEASURE = Measure(distance, unit="km", bounds=bounds, explain=explain)
