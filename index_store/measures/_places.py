"""Every user's places at once, for bounds that scan a whole population in one compiled loop."""

from typing import NamedTuple

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.population import Population
from index_store.search.bounds import points_and_sketches


class Places(NamedTuple):
    """User u's places are rows `start[u] : start[u + 1]`, in a profile's order."""

    start: Ints
    vectors: Floats
    counts: Ints

    @staticmethod
    def of(population: Population) -> "Places":
        sizes, points, _ = points_and_sketches(*population.eligible_places(np.arange(len(population))))
        start = np.concatenate([[0], np.cumsum(sizes)])
        return Places(start, points[:, :3].copy(), points[:, 3].astype(np.int64))
