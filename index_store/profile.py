"""A profile: where one user has posted, and how often."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from index_store.arrays import Floats, Ints
from index_store.errors import GeokinError
from index_store.jit import inline, kernel
from index_store.places import in_range, out_of_range, rounded
from index_store.sphere import vectors


@dataclass(frozen=True, eq=False)
class Profile:
    """A multiset of places: `places` ascends without repeats, and `counts` holds the posts at each."""

    places: Ints
    counts: Ints
    posts: int
    vectors: Floats  # the unit vector of each place

    @classmethod
    def of_places(cls, places: Ints) -> Self:
        """The profile of posts at these places, in any order."""
        distinct, counts, units = _tally(np.sort(places))
        return cls(distinct, counts, len(places), units)

    @classmethod
    def of_points(cls, points: ArrayLike) -> Self:
        """The profile of posts at these (latitude, longitude) rows."""
        try:
            rows = np.ascontiguousarray(points, np.float64)
        except (TypeError, ValueError) as error:
            raise GeokinError(f"expected (latitude, longitude) rows of numbers: {error}") from None
        if rows.shape[1:] != (2,) or not len(rows):
            raise GeokinError(f"expected one or more (latitude, longitude) rows, got shape {rows.shape}")
        places = _packed(rows)
        if len(places) < len(rows):
            raise out_of_range(*rows[len(places)])
        return cls.of_places(places)

    @cached_property
    def centre(self) -> Floats:
        """The centre of mass: the mean of the posts' unit vectors. It lies inside the globe."""
        return np.asarray(self.counts @ self.vectors / self.posts)


_in_range, _rounded = inline(in_range), inline(rounded)


@kernel
def _packed(rows: Floats) -> Ints:
    """Each row's place, up to the first that is out of range. NumPy would cost more than a distance."""
    places = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        if not _in_range(rows[i, 0], rows[i, 1]):
            return places[:i]
        places[i] = _rounded(rows[i, 0], rows[i, 1])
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
