"""What a measure is. To add one, write a file in `index_store/measures/` that defines `MEASURE`."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from index_store.arrays import Floats, Ints
from index_store.population import Population
from index_store.profile import Profile
from index_store.search.shortlists import Search


class Index(Protocol):
    """Finds near users without comparing with all. A measure that has one can be kept live."""

    def update(self, users: Ints) -> None:
        """Take in the population's present posts for these distinct users."""

    def search(self, search: Search) -> None:
        """`report` at least every pair that is `wanted_within` its distance. Threads may search at once."""


@dataclass(frozen=True)
class Measure:
    distance: Callable[[Profile, Profile], float]
    """Symmetric. NaN where it is undefined."""

    unit: str = ""

    ceiling: float = math.inf
    """Users this far apart have nothing in common, and are never listed."""

    bounds: Callable[[Population], Callable[[int], Floats]] | None = None
    """Prepares a function from a user to a lower bound on her distance to each user."""

    index: Callable[[Population], Index] | None = None

    explain: Callable[[Profile, Profile], list[Any]] | None = None
    """The parts that account for the distance."""
