"""Xu's algorithm 1: homes spread along the graph's edges while the known users stay fixed."""

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Floats, Ints, Ints32
from index_store.homes.evidence import NO_CITY
from index_store.homes.votes import WIDTH, Votes, gather, own_votes
from index_store.jit import kernel

SETTLED = 1e-6


def propagate(weights: csr_array, known: Ints32, rounds: int) -> Votes:
    """Each user's shares of cities. `known` holds a user's city, or NO_CITY where it is to be found.

    A round multiplies by `weights` and scales each row to 1. That need not converge, hence the cap on
    rounds. A user whom no known home has reached keeps an empty row.
    """
    shares, unknown = own_votes(known, WIDTH), np.flatnonzero(known == NO_CITY)
    for _ in range(rounds):
        if _replace(*shares, unknown, *gather(weights, shares, unknown)) < SETTLED:
            break
    return shares


@kernel
def _replace(city: Ints32, share: Floats, rows: Ints, new_city: Ints32, new_mass: Floats) -> float:
    """Write the new votes, scaled to 1, over `rows`. Returns the largest change of a share."""
    change = 0.0
    for at, row in enumerate(rows):
        total = new_mass[at].sum()
        if total > 0:
            for slot in range(city.shape[1]):
                new = new_mass[at, slot] / total
                same = city[row, slot] == new_city[at, slot]
                change = max(change, abs(new - share[row, slot]) if same else new)
                city[row, slot], share[row, slot] = new_city[at, slot], new
    return change
