"""`overlap`: 1 less the mean, over six levels of the quad-tree, of the sum of sqrt(mass_a * mass_b)."""

import math

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.jit import inline, kernel
from index_store.measures._parts import Cell, cell_counts, cell_parts, largest_first
from index_store.population import Population
from index_store.profile import Profile
from index_store.ragged import Rows, grown
from index_store.search.measure import Measure
from index_store.search.postings import (
    COUNT_BITS,
    COUNT_MASK,
    Directory,
    Postings,
    cell_key,
    look_up,
    run_end,
)
from index_store.search.shortlists import TICKS, Search, own_horizon, report, to_ticks
from index_store.search.trees import by_region, tree_of, trees_of

LEVELS = np.array([10, 12, 14, 16, 18, 20])

_SNAP = 1.5 * 2**17
_ANY_USER = 2**31 - 1  # masking with it shows the compiler that an index is not negative


@inline
def _shared(root_a: float, root_b: float) -> float:
    """One cell's term, rounded to a multiple of 2**-35. Sums of these are exact, so their order is free."""
    return (root_a * root_b + _SNAP) - _SNAP


@inline
def _scale(posts: int) -> float:
    return 1 / math.sqrt(posts * len(LEVELS))


@inline
def _distance(shared: float, scale_a: float, scale_b: float) -> float:
    return max(0.0, 1 - shared * (scale_a * scale_b))


@kernel
def _between(a: Ints, b: Ints) -> float:
    shared = 0.0
    for level in LEVELS:
        i = j = 0
        while i < len(a) and j < len(b):
            cell_a, cell_b = cell_key(a[i], level), cell_key(b[j], level)
            in_a = run_end(a, i, len(a), level) - i if cell_a <= cell_b else 0
            in_b = run_end(b, j, len(b), level) - j if cell_b <= cell_a else 0
            shared += _shared(math.sqrt(in_a), math.sqrt(in_b))
            i, j = i + in_a, j + in_b
    return _distance(shared, _scale(len(a)), _scale(len(b)))


def distance(a: Profile, b: Profile) -> float:
    return _between(tree_of(a), tree_of(b))


def explain(a: Profile, b: Profile) -> list[Cell]:
    """The cells that both have posted in."""
    tree_a, tree_b, parts = tree_of(a), tree_of(b), []
    for level in LEVELS.tolist():
        codes, in_a, in_b = cell_counts(tree_a, tree_b, level)
        both = (in_a > 0) & (in_b > 0)
        share_a, share_b = in_a[both] / a.posts, in_b[both] / b.posts
        parts += cell_parts(level, codes[both], share_a, share_b, -np.sqrt(share_a * share_b) / len(LEVELS))
    return largest_first(parts)


class OverlapIndex:
    """Postings hold counts, not masses, so a new post changes six of them however many she has."""

    def __init__(self, population: Population) -> None:
        self._population = population
        self._postings = Postings(LEVELS)
        self._scales = np.zeros(0)
        self._spare_sums: list[Floats] = []  # one for each thread that has searched at the same time
        self._roots = np.zeros(0)

    def update(self, users: Ints) -> None:
        self._scales = grown(self._scales, len(self._population))
        for some in np.array_split(users, len(users) // 10_000 + 1):
            sizes, codes = trees_of(self._population, some)
            self._postings.put(some, sizes, codes)
            self._scales[some] = 1 / np.sqrt(np.maximum(sizes, 1) * len(LEVELS))
            if sizes.max(initial=0) >= len(self._roots):
                self._roots = np.sqrt(np.arange(2 * sizes.max(initial=0) + 1))

    def search(self, search: Search) -> None:
        postings = self._postings
        trees, by_cell = postings.trees.rows, postings.by_cell.rows
        try:
            sums = grown(self._spare_sums.pop(), len(self._scales))
        except IndexError:
            sums = np.zeros(len(self._scales))
        _search(search, trees, postings.directory, by_cell, self._roots, self._scales, sums)
        self._spare_sums.append(sums)


@kernel
def _search(
    search: Search,
    trees: Rows,
    directory: Directory,
    by_cell: Rows,
    roots: Floats,
    scales: Floats,
    sums: Floats,
) -> None:
    """Add up each user's terms from the postings of the query's cells. `sums` is all zero in between."""
    postings, reach = by_cell.values, search.reach
    for query in by_region(trees, search.users):
        user = search.users[query]
        tree = trees.values[trees.start[user] : trees.start[user] + trees.size[user]]
        cells = np.empty((len(tree) * len(LEVELS), 3), np.int64)
        count = look_up(tree, LEVELS, directory, by_cell, cells)
        for c in range(count):
            root = roots[cells[c, 2]]
            for posting in postings[cells[c, 0] : cells[c, 1]]:
                sums[posting >> COUNT_BITS & _ANY_USER] += _shared(root, roots[posting & COUNT_MASK])
        # Whoever shares any cell shares a coarsest one, and those come first.
        scale, horizon, sums[user], compared, c, posts = scales[user], own_horizon(search, query), 0, 0, 0, 0
        while posts < len(tree):
            for posting in postings[cells[c, 0] : cells[c, 1]]:
                other = posting >> COUNT_BITS & _ANY_USER
                shared, sums[other] = sums[other], 0
                apart = _distance(shared, scale, scales[other])
                compared += shared > 0
                if (apart * TICKS <= max(horizon, reach[other]) + 1) & (shared > 0):
                    report(search, query, other, to_ticks(apart))
                    horizon = own_horizon(search, query)
            c, posts = c + 1, posts + cells[c, 2]
        search.tally[1] += compared


MEASURE = Measure(distance, ceiling=1.0, index=OverlapIndex, explain=explain)
