"""A place: a coordinate pair rounded to 1e-7 degrees and packed into one integer.

Places sort by latitude, then longitude.
"""

from typing import Any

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
    if (wrong := ~in_range(lat, lon)).any():
        raise out_of_range(lat[wrong][0], lon[wrong][0])
    return np.asarray(rounded(lat, lon))


def in_range(lat: Any, lon: Any) -> Any:
    """Of arrays, or within a kernel of numbers, as is `rounded`."""
    return (np.abs(lat) <= 90) & (np.abs(lon) <= 180)


def rounded(lat: Any, lon: Any) -> Any:
    north = np.int64(np.rint(lat * PER_DEGREE)) + QUARTER_TURN
    return north << 32 | (np.int64(np.rint(lon * PER_DEGREE)) + HALF_TURN) % (2 * HALF_TURN)


def out_of_range(lat: float, lon: float) -> GeokinError:
    return GeokinError(f"({lat}, {lon}) is no (latitude, longitude): expected -90 to 90, then -180 to 180")


def degrees(places: Ints) -> tuple[Floats, Floats]:
    """The latitudes and longitudes of `places`."""
    return ((places >> 32) - QUARTER_TURN) / PER_DEGREE, ((places & 0xFFFFFFFF) - HALF_TURN) / PER_DEGREE


def is_fix(lat: ArrayLike, lon: ArrayLike) -> Bools:
    """Whether coordinates say where someone was. NaN does not, nor the (0, 0) that devices send for none."""
    return np.asarray(np.hypot(lat, lon) > NO_FIX_DEGREES)
