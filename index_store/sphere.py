"""Geometry on the globe. Points are unit vectors, so the poles and the date line need no special case."""

import math

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.jit import inline, kernel
from index_store.places import HALF_TURN, QUARTER_TURN

RADIUS_KM = 6371.0088


@inline
def vector(place: int) -> tuple[float, float, float]:
    """The unit vector of a place."""
    lat = ((place >> 32) - QUARTER_TURN) * (math.pi / HALF_TURN)
    lon = ((place & 0xFFFFFFFF) - HALF_TURN) * (math.pi / HALF_TURN)
    return math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat)


@kernel
def vectors(places: Ints) -> Floats:
    """The unit vectors of `places`, one to a row."""
    out = np.empty((len(places), 3))
    for i in range(len(places)):
        out[i, 0], out[i, 1], out[i, 2] = vector(places[i])
    return out


@inline
def arc_km(ax: float, ay: float, az: float, bx: float, by: float, bz: float) -> float:
    """The great-circle distance between two unit vectors, accurate from millimetres to antipodes."""
    apart = (ax - bx) ** 2 + (ay - by) ** 2 + (az - bz) ** 2
    if apart < 1e-4:  # within 64 km, three terms of the arcsine's series are exact to the last bit or two
        return RADIUS_KM * math.sqrt(apart) * (1 + apart * (1 / 24 + apart * (3 / 640)))
    together = (ax + bx) ** 2 + (ay + by) ** 2 + (az + bz) ** 2
    return 2 * RADIUS_KM * math.atan2(math.sqrt(apart), math.sqrt(together))


@kernel
def arcs_km(a: Floats, b: Floats) -> Floats:
    """The great-circle distance between each row of `a` and the same row of `b`, both unit vectors."""
    out = np.empty(len(a))
    for i in range(len(a)):
        out[i] = arc_km(a[i, 0], a[i, 1], a[i, 2], b[i, 0], b[i, 1], b[i, 2])
    return out


def surface_degrees(points: Floats) -> tuple[Floats, Floats]:
    """The latitude and longitude above each vector (the last axis), whatever its length."""
    x, y, z = points[..., 0], points[..., 1], points[..., 2]
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
