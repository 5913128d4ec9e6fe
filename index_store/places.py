"""A place: a coordinate pair rounded to 1e-7 degrees and packed into one integer.

Places sort by latitude, then longitude.
"""

import numpy as np
from numpy.typing import ArrayLike

from index_store.arrays import Bools, Floats, Ints
from index_store.errors import GeokinError

PER_DEGREE = 10_000_000
HALF_TURN = 180 * PER_DEGREE
QUARTER_TURN = 90 * PER_DEGREE
NO_FIX_DEGREES = 0.001


def pack(lat: ArrayLike, lon: ArrayLike) -> Ints:
    """The places at these degrees. Longitude 180 becomes -180."""
    lat, lon = np.asarray(lat, np.float64), np.asarray(lon, np.float64)
    wrong = ~((np.abs(lat) <= 90) & (np.abs(lon) <= 180))
    if wrong.any():
        raise GeokinError(
            f"({lat[wrong][0]}, {lon[wrong][0]}) is no (latitude, longitude): "
            "expected -90 to 90, then -180 to 180"
        )
    north = np.rint(lat * PER_DEGREE).astype(np.int64) + QUARTER_TURN
    east = (np.rint(lon * PER_DEGREE).astype(np.int64) + HALF_TURN) % (2 * HALF_TURN)
    return np.asarray(north << 32 | east)


def degrees(places: Ints) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of `places`."""
    return ((places >> 32) - QUARTER_TURN) / PER_DEGREE, ((places & 0xFFFFFFFF) - HALF_TURN) / PER_DEGREE


def is_fix(lat: ArrayLike, lon: ArrayLike) -> Bools:
    """Whether coordinates say where someone was. NaN does not, nor the (0, 0) that devices send for none."""
    return np.asarray(np.hypot(lat, lon) > NO_FIX_DEGREES)
