"""A profile: where one user has posted, and how often."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from index_store import sphere
from index_store.arrays import Floats, Ints
from index_store.errors import GeokinError
from index_store.places import pack


@dataclass(frozen=True, eq=False)
class Profile:
    """A multiset of places: `places` ascends without repeats, and `counts` holds the posts at each."""

    places: Ints
    counts: Ints

    @classmethod
    def of_places(cls, places: Ints) -> Self:
        """The profile of posts at these places, in any order."""
        return cls(*np.unique(places, return_counts=True))

    @classmethod
    def of_points(cls, points: ArrayLike) -> Self:
        """The profile of posts at these (latitude, longitude) rows."""
        rows = np.asarray(points, np.float64)
        if rows.ndim != 2 or rows.shape[1] != 2 or not len(rows):
            raise GeokinError(f"expected one or more (latitude, longitude) rows, got shape {rows.shape}")
        return cls.of_places(pack(rows[:, 0], rows[:, 1]))

    @cached_property
    def posts(self) -> int:
        return int(self.counts.sum())

    @cached_property
    def vectors(self) -> Floats:
        """The unit vector of each place."""
        return sphere.vectors(self.places)

    @cached_property
    def centre(self) -> Floats:
        """The centre of mass: the mean of the posts' unit vectors. It lies inside the globe."""
        return np.asarray(self.counts @ self.vectors / self.posts)
