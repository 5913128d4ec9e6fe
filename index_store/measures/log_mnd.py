"""`log-mnd`: the mean of ln(1 + km / 0.1) over `mnd`'s matching, so that one far trip counts for little."""

import math
from collections.abc import Callable

import numpy as np

from index_store.arrays import Floats
from index_store.measures._neighbours import means_to_all
from index_store.measures._parts import Legs, Pair, pair_parts
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.matching import matching
from index_store.search.measure import Measure

SCALE_KM = 0.1


def _cost(km: Floats) -> Floats:
    return np.log1p(km / SCALE_KM)


def distance(a: Profile, b: Profile) -> float:
    """`fsum` is exact, so the order in which pairs were matched leaves no trace."""
    matched = matching(a, b)
    return math.fsum((matched.share * _cost(matched.km)).tolist())


def explain(a: Profile, b: Profile) -> list[Pair]:
    return pair_parts(Legs.of(a, b, matching(a, b)), _cost)


def bounds(population: Population) -> Callable[[int], Floats]:
    """Every post travels at least to its nearest. CMD is no bound here, because the cost is concave."""
    both_ways = means_to_all(population, SCALE_KM)
    return lambda user: np.maximum(*both_ways(user))


MEASURE = Measure(distance, bounds=bounds, explain=explain)
