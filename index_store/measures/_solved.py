"""Measures that are the mean length of a matching which a solver finds, from a table of all pairs."""

from collections.abc import Callable

import numpy as np

from index_store.arrays import Floats
from index_store.errors import GeokinError
from index_store.jit import kernel
from index_store.measures._parts import Legs, Pair, pair_parts
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.matching import Matching, pair_km
from index_store.search.measure import Measure

MAX_PAIRS = 25_000_000  # a table of 200 MB


def check_size(measure: str, noun: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_PAIRS:
        raise GeokinError(
            f"{measure} compares at most {MAX_PAIRS:,} pairs of {noun}, not {rows:,} by {columns:,}: "
            "use mnd, or fewer posts"
        )


@kernel
def table_km(a: Floats, b: Floats) -> Floats:
    """The distance from each unit vector of a to each of b."""
    out = np.empty((len(a), len(b)))
    for i in range(len(a)):
        for j in range(len(b)):
            out[i, j] = pair_km(a, b, i, j)
    return out


def solved_by(
    solve: Callable[[Profile, Profile], Matching], bounds: Callable[[Population], Callable[[int], Floats]]
) -> Measure:
    def matching(a: Profile, b: Profile) -> Matching:
        """Both orders of a pair pose the solver one problem, so they agree to the last bit."""
        if _key(a) <= _key(b):
            return solve(a, b)
        back = solve(b, a)
        return Matching(back.b, back.a, back.share, back.km)

    def distance(a: Profile, b: Profile) -> float:
        matched = matching(a, b)
        return float(matched.share @ matched.km)

    def explain(a: Profile, b: Profile) -> list[Pair]:
        return pair_parts(Legs.of(a, b, matching(a, b)))

    return Measure(distance, unit="km", bounds=bounds, explain=explain)


def _key(profile: Profile) -> tuple[int, bytes, bytes]:
    return profile.posts, profile.places.tobytes(), profile.counts.tobytes()
