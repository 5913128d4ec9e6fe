"""The two methods that Xu et al. compare with. Each gives a city, or NO_CITY, for each of `users`.

`homes` holds each user's known place, or NOWHERE.
"""

import math

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Floats, Ints, Ints32
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Evidence
from index_store.homes.graph import follow_graph, friend_graph, row_of_entries, with_values
from index_store.jit import inline, kernel
from index_store.sphere import RADIUS_KM, arc_km, arcs_km, vectors
from index_store.updates import NOWHERE

_KM_PER_MILE = 1.609344
_UDI_ROUNDS = 10
_UDI_LEAST_VARIANCE = (1.0 / RADIUS_KM) ** 2  # of 1 km; a user with one follower would otherwise reach 0


def find_me(evidence: Evidence, homes: Ints, users: Ints) -> Ints32:
    """Backstrom et al. 2010: the friends' city that best explains whom she is and is not friends with.

    A known user counts at her true distance from her own city's centre. Seen from any other city she stands
    at that centre, which makes the cost one of cities by cities instead of cities by users.
    """
    known = np.flatnonzero(homes != NOWHERE)
    cities, points = atlas().at(homes[known]), atlas().points
    chance = _chances(arcs_km(vectors(homes[known]), points[cities]))
    friends = friend_graph(evidence)[users].sign()

    def by_city(values: Floats) -> csr_array:
        """For each of `users` and each city, the sum of `values` over her friends there."""
        return (
            friends @ csr_array((values, (known, cities)), shape=(len(homes), len(points)))
        ).sorted_indices()

    counts, odds_within = by_city(np.ones(len(known))), by_city(np.log(chance / (1 - chance)))
    no_friends = np.bincount(cities, np.log1p(-chance), len(points)) + _no_friends_elsewhere(
        np.bincount(cities, minlength=len(points)), points
    )
    base = odds_within.data + no_friends[counts.indices]
    return _likeliest(counts.indptr, counts.indices, counts.data, base, points)


@inline
def _chance(km: float) -> float:
    """That two people this far apart are friends."""
    return 0.0019 * math.pow(0.196 + km / _KM_PER_MILE, -1.05)


@kernel
def _chances(km: Floats) -> Floats:
    return np.array([_chance(apart) for apart in km])


@inline
def _chance_between(points: Floats, a: int, b: int) -> float:
    return _chance(arc_km(points[a, 0], points[a, 1], points[a, 2], points[b, 0], points[b, 1], points[b, 2]))


@kernel
def _no_friends_elsewhere(residents: Ints, points: Floats) -> Floats:
    """For each inhabited city, the log-likelihood that someone there is friends with nobody of another."""
    likelihood, inhabited = np.zeros(len(points)), np.flatnonzero(residents)
    for city in inhabited:
        for other in inhabited:
            if other != city:
                chance = _chance_between(points, int(city), int(other))
                likelihood[city] += residents[other] * math.log1p(-chance)
    return likelihood


@kernel
def _likeliest(starts: Ints, cities: Ints, friends: Floats, base: Floats, points: Floats) -> Ints32:
    """For each row, the city with the greatest `base` plus the log-odds of her friends in other cities."""
    best = np.full(len(starts) - 1, NO_CITY, np.int32)
    for user in range(len(best)):
        greatest = -np.inf
        for at in range(starts[user], starts[user + 1]):
            likelihood = base[at]
            for other in range(starts[user], starts[user + 1]):
                if other != at:
                    chance = _chance_between(points, cities[at], cities[other])
                    likelihood += friends[other] * math.log(chance / (1 - chance))
            if likelihood > greatest:
                greatest, best[user] = likelihood, cities[at]
    return best


def udi(evidence: Evidence, homes: Ints, users: Ints) -> Ints32:
    """Li et al. 2012, the social part: each user draws followers from a Gaussian of her own around her home.

    It alternates between the variances and the unknown locations. Distances are chords, and means are taken
    of unit vectors. A user with no placed follower yet has the mean variance.
    """
    follows = follow_graph(evidence)
    follower, followee = row_of_entries(follows), follows.indices
    known = homes != NOWHERE
    points, placed = np.zeros((len(homes), 3)), known.copy()
    points[known] = vectors(homes[known])
    for _ in range(_UDI_ROUNDS):
        seen = placed[follower] & placed[followee]
        halves = ((points[follower[seen]] - points[followee[seen]]) ** 2).sum(axis=1) / 2
        followers = np.bincount(followee[seen], minlength=len(homes))
        variance = np.bincount(followee[seen], halves, len(homes)) / np.maximum(followers, 1)
        variance[followers == 0] = halves.sum() / max(len(halves), 1)
        pulls = with_values(follows, 1 / np.maximum(variance, _UDI_LEAST_VARIANCE)[followee])
        sums = pulls @ points + pulls.T @ points
        lengths = np.linalg.norm(sums, axis=1)
        moved = ~known & (lengths > 0)
        points[moved] = sums[moved] / lengths[moved, None]
        placed |= moved
    return np.where(placed[users], atlas().under(points[users]), NO_CITY)
