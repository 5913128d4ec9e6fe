"""Measures that look from one set to the other: which side looks, for the small and the large variant."""

from collections.abc import Callable

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.measures._parts import Legs, Pair, pair_parts
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.measure import Measure

SMALL, LARGE = -1, 1

BothWays = Callable[[int], tuple[Floats, Floats]]
"""From a user to the mean km from her to each user, and from each user to her."""


def from_side(
    side: int,
    mean_km: Callable[[Profile, Profile], float],
    targets: Callable[[Profile, Profile], Floats],
    to_all: Callable[[Population], BothWays],
) -> Measure:
    """The mean distance from the SMALL or LARGE set's posts; for sets of equal size, the mean of both ways.

    `mean_km(a, b)` looks from a, and `targets(a, b)` gives the unit vector that each place of a looks at.
    """

    def distance(a: Profile, b: Profile) -> float:
        if a.posts == b.posts:
            return (mean_km(a, b) + mean_km(b, a)) / 2
        return mean_km(a, b) if (a.posts - b.posts) * side > 0 else mean_km(b, a)

    def weight(own: Ints | int, other: Ints | int) -> Floats:
        return np.asarray((1 + np.sign(own - other) * side) / 2)

    def explain(a: Profile, b: Profile) -> list[Pair]:
        ways = []
        if there := weight(a.posts, b.posts):
            ways.append(Legs(a.vectors, targets(a, b), there * a.counts / a.posts))
        if back := weight(b.posts, a.posts):
            ways.append(Legs(targets(b, a), b.vectors, back * b.counts / b.posts))
        return pair_parts(Legs(*map(np.concatenate, zip(*ways, strict=True))))

    def bounds(population: Population) -> Callable[[int], Floats]:
        both_ways, posts = to_all(population), population.places.rows.size[: len(population)].astype(np.int64)

        def bound(user: int) -> Floats:
            (there, back), share = both_ways(user), weight(posts[user], posts)
            return np.where(share > 0, share * there, 0) + np.where(share < 1, (1 - share) * back, 0)

        return bound

    return Measure(distance, unit="km", bounds=bounds, explain=explain)
