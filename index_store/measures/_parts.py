"""The parts that account for a distance: matched places, or quad-tree cells."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from index_store import cells
from index_store.arrays import Floats, Ints
from index_store.profile import Profile
from index_store.search.matching import Matching
from index_store.sphere import arcs_km, surface_degrees


@dataclass(frozen=True)
class Pair:
    """A place or centre of each user, in degrees, and the `share` of all the weight that the pair has."""

    lat_a: float
    lon_a: float
    lat_b: float
    lon_b: float
    km: float
    share: float
    part: float  # of the distance


@dataclass(frozen=True)
class Cell:
    """A cell of the world tree, its middle in degrees, and the share of each user's posts that lie in it."""

    level: int
    lat: float
    lon: float
    share_a: float
    share_b: float
    part: float  # of the distance; negative for `overlap`, where a shared cell takes from 1


class Legs(NamedTuple):
    """Pairs of unit vectors, one from each user, with shares that sum to 1."""

    a: Floats
    b: Floats
    share: Floats

    @staticmethod
    def of(a: Profile, b: Profile, matching: Matching) -> "Legs":
        return Legs(a.vectors[matching.a], b.vectors[matching.b], matching.share)


def pair_parts(legs: Legs, cost: Callable[[Floats], Floats] = lambda km: km) -> list[Pair]:
    """The parts of the mean cost of these legs, largest first. A leg that is given twice is one part."""
    ends, which = np.unique(np.hstack([legs.a, legs.b]), axis=0, return_inverse=True)
    a, b, share = ends[:, :3].copy(), ends[:, 3:].copy(), np.bincount(which.ravel(), legs.share)
    km = arcs_km(a, b)
    degrees = np.round([*surface_degrees(a), *surface_degrees(b)], 7)
    rows = np.column_stack([*degrees, km, share, share * cost(km)]).tolist()
    return sorted((Pair(*row) for row in rows), key=lambda pair: (-pair.part, -pair.share))


def cell_counts(a: Ints, b: Ints, level: int) -> tuple[Ints, Ints, Ints]:
    """The cells at `level` that hold a post of either tree, and how many posts each tree has there."""
    shift = 2 * (cells.FINEST - level)
    codes, which = np.unique(np.concatenate([a, b]) >> shift, return_inverse=True)
    in_a, in_b = (np.bincount(side, minlength=len(codes)) for side in np.split(which, [len(a)]))
    return codes, in_a, in_b


def cell_parts(level: int, codes: Ints, share_a: Floats, share_b: Floats, part: Floats) -> list[Cell]:
    lon, lat = ((along + 0.5) * 360 / 2**level - 180 for along in cells.columns_and_rows(codes))
    rows = np.column_stack([lat.clip(-90, 90).round(7), lon.round(7), share_a, share_b, part]).tolist()
    return [Cell(level, *row) for row in rows]


def largest_first(parts: list[Cell]) -> list[Cell]:
    return sorted(parts, key=lambda cell: (-abs(cell.part), -cell.level))
