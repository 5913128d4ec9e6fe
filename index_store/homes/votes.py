"""Votes: a sparse table of users (or words) by cities, in which a row keeps only its heaviest cities."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Floats, Ints, Ints32
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY
from index_store.jit import inline, kernel

WIDTH = 12


class Votes(NamedTuple):
    """Each row runs from the heaviest city down, the larger city first in a tie, and ends in NO_CITY."""

    city: Ints32
    mass: Floats


def own_votes(cities: Ints32, width: int = 1) -> Votes:
    """Each user's one vote for her own city, if she has one."""
    votes = Votes(np.full((len(cities), width), NO_CITY, np.int32), np.zeros((len(cities), width)))
    votes.city[:, 0], votes.mass[:, 0] = cities, cities != NO_CITY
    return votes


def gather(weights: csr_array, votes: Votes, rows: Ints | None = None, width: int = WIDTH) -> Votes:
    """These rows of the product `weights @ votes`, or all of them."""
    rows = np.arange(weights.shape[0]) if rows is None else rows
    return Votes(*_gather(weights.indptr, weights.indices, weights.data, *votes, rows, width, len(atlas())))


@kernel
def _gather(
    starts: Ints,
    voters: Ints,
    weights: Floats,
    city: Ints32,
    mass: Floats,
    rows: Ints,
    width: int,
    cities: int,
) -> tuple[Ints32, Floats]:
    """One tally serves every row, and only the cities that a row touched are read and cleared."""
    top_city = np.full((len(rows), width), NO_CITY, np.int32)
    top_mass = np.zeros((len(rows), width))
    tally, touched = np.zeros(cities), np.empty(cities + 1, np.int32)
    for out, row in enumerate(rows):
        count = 0
        for edge in range(starts[row], starts[row + 1]):
            voter, weight = voters[edge], weights[edge]
            for slot in range(city.shape[1]):
                choice, vote = city[voter, slot], weight * mass[voter, slot]
                if vote == 0:
                    break
                touched[count] = choice
                count += tally[choice] == 0
                tally[choice] += vote
        for at in range(count):
            _insert(top_city, top_mass, out, min(at, width), touched[at], tally[touched[at]])
            tally[touched[at]] = 0.0
    return top_city, top_mass


@inline
def _insert(cities: Ints32, masses: Floats, row: int, filled: int, city: int, mass: float) -> None:
    """Put a city in its place among the first `filled` of a row. The lightest drops off a full row."""
    slot, width = filled, cities.shape[1]
    while slot > 0 and (
        mass > masses[row, slot - 1] or (mass == masses[row, slot - 1] and city < cities[row, slot - 1])
    ):
        if slot < width:
            cities[row, slot], masses[row, slot] = cities[row, slot - 1], masses[row, slot - 1]
        slot -= 1
    if slot < width:
        cities[row, slot], masses[row, slot] = city, mass
