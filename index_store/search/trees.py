"""Each user's quad-tree, held as the sorted codes of her posts' finest cells. A node is a run of codes."""

import numpy as np

from index_store import cells
from index_store.arrays import Ints
from index_store.population import Population
from index_store.profile import Profile
from index_store.ragged import Rows


def tree_of(profile: Profile) -> Ints:
    return np.sort(np.repeat(cells.codes(profile.places), profile.counts))


def trees_of(population: Population, users: Ints) -> tuple[Ints, Ints]:
    """The sizes of these users' trees, and their codes end to end. Takes up to 2**23 users."""
    sizes, places = population.eligible_places(users)
    keyed = np.repeat(np.arange(len(users)) << cells.CODE_BITS, sizes) | cells.codes(places)
    keyed.sort()
    return sizes, keyed & (1 << cells.CODE_BITS) - 1


def by_region(trees: Rows, users: Ints) -> Ints:
    """An order for these users that keeps neighbours together, and so their cells' postings in the cache."""
    if len(users) < 2:
        return np.arange(len(users))
    return np.argsort(trees.values[trees.start[users] + trees.size[users] // 2])
