"""Lower bounds on any matching of two sets, and so on `mnd` and `emd`.

CMD, the chord between two centres of mass, is one (Kanza et al., proposition 7.1; on the globe the centres
must not be lifted to the surface). A sketch tightens it: along each axis the set is cut into blocks of equal
mass. No matching moves less along an axis than the one that pairs the blocks in order, and the three axes'
mean movements make a vector no longer than the mean chord. With one block, that is CMD.
"""

import math
from collections.abc import Callable

import numpy as np

from index_store.arrays import Floats, Floats32, Ints
from index_store.jit import kernel, reordering
from index_store.population import Population
from index_store.sphere import RADIUS_KM, vector

BLOCKS = 16
SLACK_KM = 0.002  # float32 holds a coordinate to 0.25 m
SLACK_SHARE = 1e-5


@kernel
def points_and_sketches(sizes: Ints, places: Ints) -> tuple[Ints, Floats, Floats32]:
    """From users' posts end to end: how many places each has, their points, and her sketch in km."""
    points, distinct = np.empty((len(places), 4)), np.zeros(len(sizes), np.int64)
    sketches = np.zeros((len(sizes), 3 * BLOCKS), np.float32)
    posts = end = 0
    for user, size in enumerate(sizes):
        hers, first = places[posts : posts + size], end
        previous = -1
        for i in np.argsort(hers):
            if hers[i] != previous:
                previous = hers[i]
                points[end, 0], points[end, 1], points[end, 2] = vector(previous)
                points[end, 3] = 0
                end += 1
            points[end - 1, 3] += 1
        distinct[user], posts = end - first, posts + size
        for axis in range(3):
            _blocks(points[first:end], size, axis, sketches[user, axis * BLOCKS :])
    return distinct, points[:end], sketches


@kernel
def _blocks(points: Floats, posts: int, axis: int, means: Floats32) -> None:
    """Each post has BLOCKS copies and each block takes `posts` of them, so a post may be split."""
    order = np.empty(len(points), np.int64)
    for i in range(len(points)):
        order[i] = int(points[i, axis] * 2.0**60)
    block, room, total = 0, posts, 0.0
    for i in np.argsort(order):
        copies = int(points[i, 3]) * BLOCKS
        while copies:
            taken = min(copies, room)
            total, copies, room = total + taken * points[i, axis], copies - taken, room - taken
            if room == 0:
                means[block] = total / posts * RADIUS_KM
                block, room, total = block + 1, posts, 0.0


@reordering
def sketch_km(sketches: Floats32, a: int, b: int) -> float:
    """A lower bound on the mean length of any matching of users a and b."""
    x = y = z = np.float32(0)
    for i in range(BLOCKS):
        x += abs(sketches[a, i] - sketches[b, i])
        y += abs(sketches[a, BLOCKS + i] - sketches[b, BLOCKS + i])
        z += abs(sketches[a, 2 * BLOCKS + i] - sketches[b, 2 * BLOCKS + i])
    return safely(math.sqrt(x * x + y * y + z * z) / BLOCKS)


@reordering
def safely(km: float) -> float:
    """A bound computed in float32, lowered by more than its rounding can have raised it."""
    return max(0.0, km * (1 - SLACK_SHARE) - SLACK_KM)


@kernel
def _to_all(sketches: Floats32, user: int) -> Floats:
    out = np.empty(len(sketches))
    for other in range(len(sketches)):
        out[other] = sketch_km(sketches, user, other)
    return out


def matching_bounds(population: Population) -> Callable[[int], Floats]:
    """The `bounds` of any measure that is the mean length of a matching."""
    _, _, sketches = points_and_sketches(*population.eligible_places(np.arange(len(population))))
    return lambda user: _to_all(sketches, user)
