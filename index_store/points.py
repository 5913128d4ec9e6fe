"""From a caller's (latitude, longitude) rows to a profile, in two compiled steps.

`Profile.of_points` gives the same in a dozen NumPy calls, which cost a small set more than its distance does.
"""

import numpy as np
from numpy.typing import ArrayLike

from index_store.arrays import Floats, Ints
from index_store.errors import GeokinError
from index_store.jit import kernel
from index_store.places import HALF_TURN, PER_DEGREE, QUARTER_TURN
from index_store.profile import Profile
from index_store.sphere import vectors


def profile_of(points: ArrayLike) -> Profile:
    try:
        rows = np.ascontiguousarray(points, np.float64)
    except (TypeError, ValueError) as error:
        raise GeokinError(f"expected (latitude, longitude) rows of numbers: {error}") from None
    if rows.shape[1:] != (2,) or not len(places := _packed(rows)):
        return Profile.of_points(rows)  # which says what is wrong
    places.sort()
    distinct, counts, units = _tally(places)
    profile = Profile(distinct, counts)
    vars(profile).update(posts=len(rows), vectors=units)  # its cached properties
    return profile


@kernel
def _packed(rows: Floats) -> Ints:
    """Each row's place, or nothing if any is out of range."""
    places = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        if not (abs(rows[i, 0]) <= 90 and abs(rows[i, 1]) <= 180):
            return places[:0]
        north, east = int(np.rint(rows[i, 0] * PER_DEGREE)), int(np.rint(rows[i, 1] * PER_DEGREE))
        places[i] = north + QUARTER_TURN << 32 | (east + HALF_TURN) % (2 * HALF_TURN)
    return places


@kernel
def _tally(places: Ints) -> tuple[Ints, Ints, Floats]:
    """From sorted places: each one once, how often it occurs, and its unit vector."""
    distinct, counts, last = np.empty_like(places), np.zeros_like(places), -1
    for place in places:
        last += last < 0 or place != distinct[last]
        distinct[last] = place
        counts[last] += 1
    return distinct[: last + 1], counts[: last + 1], vectors(distinct[: last + 1])
