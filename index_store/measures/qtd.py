"""`qtd`: the quad-tree distance of Kanza et al., figure 8."""

import math

import numpy as np

from index_store import cells
from index_store.arrays import Floats, Ints
from index_store.errors import GeokinError
from index_store.jit import inline, kernel
from index_store.measures._parts import Cell, cell_counts, cell_parts, largest_first
from index_store.places import degrees
from index_store.population import Population
from index_store.profile import Profile
from index_store.ragged import Ragged, Rows
from index_store.search.measure import Measure
from index_store.search.shortlists import TICKS, Search, report, to_ticks, wanted_within
from index_store.search.trees import tree_of, trees_of

DEPTH = 18
THRESHOLD = 3
CIRCUITY = 1.6

Box = tuple[float, float, float, float]
"""South, west, north and east, in degrees."""


def distance(
    a: Profile,
    b: Profile,
    box: Box | None = None,
    depth: int = DEPTH,
    threshold: int = THRESHOLD,
    c: float = CIRCUITY,
) -> float:
    """On the world tree, or the tree whose root is `box`. NaN if a set is too small to split the root."""
    if not 1 <= depth <= cells.FINEST:
        raise GeokinError(f"qtd's depth must be 1 to {cells.FINEST}, not {depth}")
    if min(a.posts, b.posts) <= threshold:
        return math.nan
    trees = [tree_of(profile) if box is None else tree_in(box, profile) for profile in (a, b)]
    return between(trees[0], trees[1], widths(depth, c), threshold)


def explain(a: Profile, b: Profile) -> list[Cell]:
    """The world tree's comparable nodes that hold a post: those that are a leaf in either user's tree."""
    tree_a, tree_b, parts = tree_of(a), tree_of(b), []
    for level, width in enumerate(widths(DEPTH, CIRCUITY)):
        codes, in_a, in_b = cell_counts(tree_a, tree_b, level)
        leaf = (np.minimum(in_a, in_b) <= THRESHOLD) | (level == DEPTH)
        share_a, share_b = in_a[leaf] / a.posts, in_b[leaf] / b.posts
        parts += cell_parts(level, codes[leaf], share_a, share_b, width * abs(share_a - share_b))
        tree_a, tree_b = tree_a[np.repeat(~leaf, in_a)], tree_b[np.repeat(~leaf, in_b)]
    return largest_first(parts)


def tree_in(box: Box, profile: Profile) -> Ints:
    """The profile's tree, with `box` as its root."""
    south, west, north, east = box
    lat, lon = degrees(profile.places)
    if lat.min() < south or lat.max() > north or lon.min() < west or lon.max() > east:
        raise GeokinError(f"a post lies outside qtd's box {box} (south, west, north, east)")
    side = 1 << cells.FINEST
    x, y = (
        np.minimum((along - low) / (high - low or 1) * side, side - 1).astype(np.int64)
        for along, low, high in ((lon, west, east), (lat, south, north))
    )
    return np.sort(np.repeat(_interleaved(x, y), profile.counts))


@kernel
def _interleaved(x: Ints, y: Ints) -> Ints:
    out = np.empty(len(x), np.int64)
    for i in range(len(x)):
        out[i] = cells.interleave(x[i], y[i])
    return out


def widths(depth: int, c: float) -> Floats:
    """The weight of a node at each depth: its width, stretched by the circuity."""
    return np.asarray((c / 2) ** np.arange(depth + 1))


@kernel
def between(a: Ints, b: Ints, width: Floats, threshold: int) -> float:
    """The distance between two trees."""
    return _walk(a, b, width, threshold, math.inf)


@inline
def _walk(a: Ints, b: Ints, width: Floats, threshold: int, limit: float) -> float:
    """Sum over the comparable nodes that hold a post, in order of code. Gives up once past `limit`."""
    total, i, j, last = 0.0, 0, 0, -1
    while (i < len(a) or j < len(b)) and total <= limit:
        code = min(a[i] if i < len(a) else 1 << 62, b[j] if j < len(b) else 1 << 62)
        # Nodes that also hold the previous post were split. Below them, this post is the node's first, so
        # the node splits in a tree if the post `threshold` further on is in it too.
        depth = _common_depth(code, last) + 1 if last >= 0 else 0
        if i + threshold < len(a) and j + threshold < len(b):
            further = max(a[i + threshold], b[j + threshold])
            depth = min(max(depth, _common_depth(code, further) + 1), len(width) - 1)
        last = code | (1 << 2 * (cells.FINEST - depth)) - 1
        from_a, from_b = i, j
        while i < len(a) and a[i] <= last:
            i += 1
        while j < len(b) and b[j] <= last:
            j += 1
        total += width[depth] * abs((i - from_a) * len(b) - (j - from_b) * len(a)) / (len(a) * len(b))
    return total


@inline
def _common_depth(code: int, other: int) -> int:
    """The depth of the smallest cell that holds both. A float's exponent gives their first unequal bit."""
    bits = max(0, int(np.float64(code ^ other).view(np.int64) >> 52) - 1022)
    return int(cells.FINEST - (bits + 1) // 2)


class QtdIndex:
    """Distant users can be at distance 0, so nobody is ruled out unseen: a search visits every user."""

    def __init__(self, population: Population) -> None:
        self._population = population
        self._trees = Ragged(np.int64)

    def update(self, users: Ints) -> None:
        self._trees.assign(users, *trees_of(self._population, users))

    def search(self, search: Search) -> None:
        _search(search, self._trees.rows, widths(DEPTH, CIRCUITY))


@kernel
def _search(search: Search, trees: Rows, width: Floats) -> None:
    start, size, codes = trees
    for query, user in enumerate(search.users):
        if size[user] <= THRESHOLD:
            continue
        tree = codes[start[user] : start[user] + size[user]]
        for other in range(len(size)):
            wanted = wanted_within(search, query, other) if size[other] > THRESHOLD else -1
            if wanted >= 0:
                hers = codes[start[other] : start[other] + size[other]]
                report(
                    search, query, other, to_ticks(_walk(tree, hers, width, THRESHOLD, (wanted + 1) / TICKS))
                )
                search.tally[1] += 1


MEASURE = Measure(distance, index=QtdIndex, explain=explain)
