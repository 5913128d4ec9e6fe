"""`overlap`: 1 less the mean, over six levels of the quad-tree, of the sum of sqrt(mass_a * mass_b)."""

import math
from typing import NamedTuple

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
from index_store.search.shortlists import TICKS, Search, own_horizon, reach_of, report, to_ticks
from index_store.search.trees import by_region, tree_of, trees_of

LEVELS = np.array([10, 12, 14, 16, 18, 20])

_SNAP = 1.5 * 2**17
_ALMOST_ONE = int(TICKS) - 2  # in ticks, less room for rounding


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
        postings, trees = self._postings, self._postings.trees.rows
        try:
            sums = grown(self._spare_sums.pop(), len(self._scales))
        except IndexError:
            sums = np.zeros(len(self._scales))
        order, by_cell = by_region(trees, search.users), postings.by_cell.rows
        _search(search, order, trees, postings.directory, by_cell, Terms(self._roots, self._scales, sums))
        self._spare_sums.append(sums)


class Terms(NamedTuple):
    roots: Floats  # by count
    scales: Floats  # by user
    sums: Floats  # by user: what she shares with the query so far, and 0 between queries


@kernel
def _search(
    search: Search, order: Ints, trees: Rows, directory: Directory, by_cell: Rows, terms: Terms
) -> None:
    for query in order:
        user = search.users[query]
        tree = trees.values[trees.start[user] : trees.start[user] + trees.size[user]]
        cells = np.empty((len(tree) * len(LEVELS), 3), np.int64)
        _score(
            search, query, cells[: look_up(tree, LEVELS, directory, by_cell, cells)], by_cell.values, terms
        )


@inline
def _score(search: Search, query: int, cells: Ints, postings: Ints, terms: Terms) -> None:
    """Add up everyone's terms, and report those who are near enough.

    Whoever shares any cell shares one of the coarsest, which come first. So a last pass over those meets
    everyone, and the fullest of them has its terms added only in that pass.
    """
    roots, scales, sums = terms
    user, coarsest, fullest, posts = search.users[query], 0, 0, cells[:, 2].sum() // len(LEVELS)
    while posts:
        if cells[coarsest, 1] - cells[coarsest, 0] > cells[fullest, 1] - cells[fullest, 0]:
            fullest = coarsest
        coarsest, posts = coarsest + 1, posts - cells[coarsest, 2]
    for c in range(len(cells)):
        if c != fullest:
            root = roots[cells[c, 2]]
            for posting in postings[cells[c, 0] : cells[c, 1]]:
                sums[_user(posting)] += _shared(root, roots[posting & COUNT_MASK])
    for turn in range(coarsest):
        c = (fullest + turn) % coarsest
        root, rest = 0.0 if turn else roots[cells[c, 2]], postings[cells[c, 0] : cells[c, 1]]
        search.tally[1] += 0 if turn else len(rest) - 1
        at = _next_near(search, query, rest, root, terms)
        while at < len(rest):
            other = _user(rest[at])
            shared, sums[other] = sums[other] + _shared(root, roots[rest[at] & COUNT_MASK]), 0
            if other != user:
                report(search, query, other, to_ticks(_distance(shared, scales[user], scales[other])))
            at += 1 + _next_near(search, query, rest[at + 1 :], root, terms)


@inline
def _next_near(search: Search, query: int, postings: Ints, root: float, terms: Terms) -> int:
    """The first posting whose user may be wanted, if any. Clears the sums of those before it."""
    roots, scales, sums = terms
    scale, horizon = scales[search.users[query]] * TICKS, own_horizon(search, query)
    for at in range(len(postings)):
        other = _user(postings[at])
        alike = (sums[other] + root * roots[postings[at] & COUNT_MASK]) * scales[other] * scale
        if alike > max(0, _ALMOST_ONE - max(horizon, reach_of(search, other))):
            return at
        sums[other] = 0
    return len(postings)


@inline
def _user(posting: int) -> int:
    """The mask shows the compiler that this is not negative, which spares a check at each use."""
    return posting >> COUNT_BITS & 2**31 - 1


MEASURE = Measure(distance, ceiling=1.0, index=OverlapIndex, explain=explain)
