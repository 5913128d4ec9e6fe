"""`cmd`: the km between two centres of mass, along the surface (Kanza et al., section 4.2)."""

from collections.abc import Callable

import numpy as np

from index_store.arrays import Floats
from index_store.measures._centres import centre, centres
from index_store.measures._parts import Legs, Pair, pair_parts
from index_store.measures._places import Places
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.measure import Measure
from index_store.sphere import arc_km, arcs_km


def distance(a: Profile, b: Profile) -> float:
    return arc_km(*centre(a.vectors, a.counts), *centre(b.vectors, b.counts))


def explain(a: Profile, b: Profile) -> list[Pair]:
    ends = np.array([[centre(profile.vectors, profile.counts)] for profile in (a, b)])
    return pair_parts(Legs(ends[0], ends[1], np.ones(1)))


def bounds(population: Population) -> Callable[[int], Floats]:
    """The distances themselves, in one pass."""
    middles = centres(Places.of(population))
    return lambda user: arcs_km(middles, np.broadcast_to(middles[user], middles.shape))


MEASURE = Measure(distance, unit="km", bounds=bounds, explain=explain)
