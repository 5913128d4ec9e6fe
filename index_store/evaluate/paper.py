"""The settings and methods of Kanza et al.'s own experiments (sections 6 and 8)."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.evaluate.figure9 import Figure9
from index_store.evaluate.similarity import Experiment, Methods, Setting, Sweeps, experiment, methods_of
from index_store.jit import kernel
from index_store.linking.match import Posts
from index_store.measures.qtd import CIRCUITY, THRESHOLD, Box, between, tree_in, widths
from index_store.places import degrees
from index_store.population import Population
from index_store.search.nearest import Neighbour
from index_store.search.shortlists import TICKS

DEPTH = 6
MEASURES = ("cmd", "cmd-large", "cmd-small", "hausdorff", "mnd", "nnd-large", "nnd-small", "qtd")
SWEEPS: Sweeps = {
    "k": (1, 4, 7, 10, 13, 16),
    "users": (200, 600, 1000, 1400, 1800, 2200),
    "threshold": (8, 12, 18, 25, 35, 50),
    "portion": (0.5, 0.7, 0.8),
}
TIMED_QUERIES = 10


def methods(names: Sequence[str], posts: Mapping[str, Posts]) -> Methods:
    """As `methods_of`, but `qtd` is on the box around all of `posts`, to the paper's depth."""
    lat, lon = degrees(np.concatenate([hers.places for hers in posts.values()]))
    boxed = partial(BoxedTrees, box=(lat.min(), lon.min(), lat.max(), lon.max()))
    return {name: boxed if name == "qtd" else method for name, method in methods_of(names).items()}


def optimisations(
    posts: Mapping[str, Posts],
    base: Setting,
    sweeps: Sweeps,
    queries: int,
    seed: int,
    progress: Callable[[float, float], None],
) -> Experiment:
    """Section 8.2.4, by k and users. All give the same lists and some are very slow, so few are timed."""
    variants: Methods = {
        "neither": partial(Figure9, prune=False, stop_early=False),
        "early termination": partial(Figure9, prune=False, stop_early=True),
        "CMD pruning": partial(Figure9, prune=True, stop_early=False),
        "both": Figure9,
        "geokin": methods_of(["mnd"])["mnd"],
    }
    some = {name: values for name, values in sweeps.items() if name in ("k", "users")}
    return experiment(posts, variants, base, some, min(queries, TIMED_QUERIES), seed, progress)


class BoxedTrees:
    """Figure 8 to the letter: a set too small to split the root is at distance 0 from all."""

    def __init__(self, population: Population, box: Box) -> None:
        trees = [tree_in(box, population.profile(user)) for user in range(len(population))]
        self._start, self._codes = np.cumsum([0, *map(len, trees)]), np.concatenate(trees)
        self._names, self._widths = population.names, widths(DEPTH, CIRCUITY)

    def nearest(self, user: int, k: int) -> list[Neighbour]:
        distances = np.rint(_to_all(self._start, self._codes, self._widths, user) * TICKS) / TICKS
        order = np.argsort(distances)
        return [Neighbour(self._names[other], float(distances[other])) for other in order[order != user][:k]]


@kernel
def _to_all(start: Ints, codes: Ints, width: Floats, user: int) -> Floats:
    out, hers = np.empty(len(start) - 1), codes[start[user] : start[user + 1]]
    for other in range(len(out)):
        out[other] = between(hers, codes[start[other] : start[other + 1]], width, THRESHOLD)
    return out
