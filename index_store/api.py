"""Distances between sets of posts, with no server. A set is an array of (latitude, longitude) rows.

Repeated rows are repeated visits. docs/measures.md describes the measures.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

from numpy.typing import ArrayLike

from index_store import measures
from index_store.errors import GeokinError
from index_store.measures._parts import Cell, Pair
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.nearest import Finder, Neighbour

__all__ = [
    "MEASURES",
    "Cell",
    "Explanation",
    "GeokinError",
    "Neighbour",
    "Pair",
    "Users",
    "distance",
    "explain",
    "nearest",
]

MEASURES = tuple(measures.NAMES)

_measure = cache(measures.named)


@dataclass(frozen=True)
class Explanation:
    """The `part`s, largest first, add up to the distance; for `overlap` they are negative, and 1 is added."""

    distance: float
    parts: list[Pair] | list[Cell]


def distance(a: ArrayLike, b: ArrayLike, measure: str = "overlap") -> float:
    """The distance between two sets. NaN where it is undefined, as `qtd` is for 3 posts or fewer."""
    return _measure(measure).distance(Profile.of_points(a), Profile.of_points(b))


def explain(a: ArrayLike, b: ArrayLike, measure: str = "overlap") -> Explanation:
    """The distance, with the shared cells or the matched places that account for it."""
    chosen, profiles = _measure(measure), (Profile.of_points(a), Profile.of_points(b))
    found = chosen.distance(*profiles)
    return Explanation(found, chosen.explain(*profiles) if chosen.explain and not math.isnan(found) else [])


def nearest(
    users: Mapping[str, ArrayLike], user: str, measure: str = "overlap", k: int = 10
) -> list[Neighbour]:
    """The k nearest to one of `users`. To ask about several, keep a `Users`."""
    return Users(users).nearest(user, measure, k)


class Users:
    """Users' sets by id, ready to search. A measure's index is built on first use, and kept."""

    def __init__(self, users: Mapping[str, ArrayLike]) -> None:
        places = {}
        for name, points in users.items():
            if not isinstance(name, str):
                raise GeokinError(f"a user's id must be a string, not {name!r}")
            try:
                profile = Profile.of_points(points)
            except GeokinError as error:
                raise GeokinError(f"user {name!r}: {error}") from None
            places[name] = profile.places.repeat(profile.counts)
        self._population = Population.of(places)
        self._finders: dict[str, Finder] = {}

    def nearest(self, user: str, measure: str = "overlap", k: int = 10) -> list[Neighbour]:
        """Exactly the k nearest others, by (distance, id). Nobody is listed at NaN, or at `overlap` 1."""
        if user not in self._population.numbers:
            raise GeokinError(f"there is no user {user!r}")
        if k < 1:
            raise GeokinError(f"k must be 1 or more, not {k}")
        if measure not in self._finders:
            self._finders[measure] = Finder(self._population, _measure(measure))
        return self._finders[measure].nearest(self._population.numbers[user], k)
