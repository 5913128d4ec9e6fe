"""`link`: the mean km of the cheapest set of pairs that uses every post (Kanza et al., section 4.3).

Linking every post to its nearest is such a set. A pair that serves two posts at once saves both of their
links, less its own length. So the cheapest set is the one-to-one assignment that saves most, which SciPy
finds, with each post that it leaves out linked to its nearest.
"""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment

from index_store.arrays import Floats, Ints
from index_store.jit import kernel
from index_store.measures._neighbours import means_to_all, neighbours
from index_store.measures._solved import check_size, solved_by
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.matching import Matching, pair_km
from index_store.sphere import RADIUS_KM, arcs_km

_TIE_KM = 1e-9  # what a pair saves just by being one pair and not two, so that the fewest win a tie


def _cover(a: Profile, b: Profile) -> Matching:
    check_size("link", "posts", a.posts, b.posts)
    place_a, place_b = (np.arange(len(profile.places)).repeat(profile.counts) for profile in (a, b))
    (nearest_a, km_a), (nearest_b, km_b) = neighbours(a.vectors, b.vectors), neighbours(b.vectors, a.vectors)
    change = _changes(a.vectors, b.vectors, km_a, km_b).repeat(a.counts, 0).repeat(b.counts, 1)
    rows, columns = linear_sum_assignment(change)
    i, j = _links(change, rows, columns, place_a, place_b, nearest_a, nearest_b)
    return Matching(i, j, np.full(len(i), 1 / len(i)), arcs_km(a.vectors[i], b.vectors[j]))


@kernel
def _changes(a: Floats, b: Floats, km_a: Floats, km_b: Floats) -> Floats:
    """For each pair of places, the change in total length from pairing them; 0 where that saves nothing."""
    out = np.zeros((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            saved = km_a[i] + km_b[j] + _TIE_KM
            if abs(a[i, 2] - b[j, 2]) * RADIUS_KM < saved:  # no arc is shorter than its rise
                out[i, j] = min(pair_km(a, b, i, j) - saved, 0.0)
    return out


@kernel
def _links(
    change: Floats, rows: Ints, columns: Ints, place_a: Ints, place_b: Ints, nearest_a: Ints, nearest_b: Ints
) -> tuple[Ints, Ints]:
    """The places at both ends of each link: every post of a has one, then each post of b that lacks one."""
    partner, alone = nearest_a[place_a], np.ones(len(place_b), np.bool_)
    for p in range(len(rows)):
        if change[rows[p], columns[p]] < 0:
            partner[rows[p]], alone[columns[p]] = place_b[columns[p]], False
    rest = place_b[alone]
    return np.concatenate((place_a, nearest_b[rest])), np.concatenate((partner, rest))


def bounds(population: Population) -> Callable[[int], Floats]:
    """Each post of a set has a link of its own, at least to its nearest, and links are fewer than posts."""
    both_ways, posts = means_to_all(population), population.places.rows.size[: len(population)]

    def bound(user: int) -> Floats:
        there, back = both_ways(user)
        return np.asarray(np.maximum(there * posts[user], back * posts) / (posts[user] + posts))

    return bound


MEASURE = solved_by(_cover, bounds)
