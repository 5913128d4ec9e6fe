"""The mutually nearest matching of Kanza et al., section 5, found with no sort.

A set is an array of points, one row of (x, y, z, posts) for each place, in order of place. Each post has as
many copies as the other set has posts, so both sets weigh the same.

Pairs are ordered by length, to 32 significant bits of its square. Equal ones go by their lesser place and
then their greater, south before north and west before east, which is the same from either side.
"""

import math
from typing import NamedTuple

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.jit import inline, kernel
from index_store.profile import Profile
from index_store.sphere import RADIUS_KM, arc_km

_TAG = (1 << 20) - 1  # the low bits of a squared length give way to the place's position in its set
GAVE_UP = -1


class Bench(NamedTuple):
    """Working space. The first axis is the side; points with copies left are packed at the front."""

    x: Floats
    y: Floats
    z: Floats
    tag: Ints  # by packed position: the place
    position: Ints  # by place: its packed position
    copies: Ints  # by place: how many are unmatched
    floor: Floats  # by place: the chord to its nearest when last looked up, which can only grow
    chain: Ints
    pairs: Ints  # the result: rows of (place in a, place in b, copies)

    @staticmethod
    def for_places(most: int) -> "Bench":
        x, y, z, floor = np.empty((4, 2, most))
        tag, position, copies = np.empty((3, 2, most), np.int64)
        return Bench(
            x,
            y,
            z,
            tag,
            position,
            copies,
            floor,
            np.empty(2 * most + 1, np.int64),
            np.empty((2 * most, 3), np.int64),
        )


def points_of(profile: Profile) -> Floats:
    return np.column_stack([profile.vectors, profile.counts])


class Matching(NamedTuple):
    """For each matched pair: its place in each profile (an index), its share of the mass, and its length."""

    a: Ints
    b: Ints
    share: Floats
    km: Floats


def matching(a: Profile, b: Profile) -> Matching:
    bench = Bench.for_places(max(len(a.places), len(b.places)))
    pairs, km = _matching(points_of(a), points_of(b), bench)
    return Matching(pairs[:, 0], pairs[:, 1], pairs[:, 2] / (a.posts * b.posts), km)


@kernel
def _matching(a: Floats, b: Floats, bench: Bench) -> tuple[Ints, Floats]:
    km = np.empty(match(a, b, math.inf, bench))
    for p in range(len(km)):
        km[p] = pair_km(a, b, bench.pairs[p, 0], bench.pairs[p, 1])
    return bench.pairs[: len(km)], km


@inline
def pair_km(a: Floats, b: Floats, i: int, j: int) -> float:
    return arc_km(a[i, 0], a[i, 1], a[i, 2], b[j, 0], b[j, 1], b[j, 2])


@kernel
def match(a: Floats, b: Floats, limit_km: float, bench: Bench) -> int:
    """Fill `bench.pairs` and return how many there are, or GAVE_UP once their mean must pass `limit_km`.

    Follows nearest neighbours until two are mutual. Such a pair is in the paper's matching, because no
    shorter pair can take copies from either. What is unmatched must still travel at least as far as its
    two centres of mass lie apart, and each copy at least to its nearest: both allow an early stop.
    """
    posts_a, posts_b = _posts(a), _posts(b)
    ax, ay, az = _lay_out(a, posts_b, 0, bench)
    bx, by, bz = _lay_out(b, posts_a, 1, bench)
    apart_x, apart_y, apart_z = ax - bx, ay - by, az - bz
    limit = (limit_km / RADIUS_KM + 1e-11) * posts_a * posts_b
    chain, copies, floor = bench.chain, bench.copies, bench.floor
    left_a, left_b, links, count = len(a), len(b), 0, 0
    spent = owed_a = owed_b = 0.0
    while left_a:
        if links == 0:
            chain[0], links = bench.tag[0, 0], 1
        side, place = (links - 1) & 1, chain[links - 1]
        own = b if side else a
        nearest, chord = _nearest(
            bench, 1 - side, left_a if side else left_b, own[place, 0], own[place, 1], own[place, 2]
        )
        rise = (chord - floor[side, place]) * copies[side, place]
        floor[side, place] = chord
        owed_a, owed_b = owed_a + rise * (1 - side), owed_b + rise * side
        if links < 2 or nearest != chain[links - 2]:
            chain[links] = nearest
            links += 1
            continue
        i, j = (nearest, place) if side else (place, nearest)
        flow = min(copies[0, i], copies[1, j])
        bench.pairs[count, 0], bench.pairs[count, 1], bench.pairs[count, 2] = i, j, flow
        count += 1
        left_a, left_b = _take(bench, 0, i, flow, left_a), _take(bench, 1, j, flow, left_b)
        links -= 1 if copies[1 - side, nearest] else 2
        spent += flow * chord
        owed_a, owed_b = owed_a - flow * chord, owed_b - flow * chord
        apart_x -= flow * (a[i, 0] - b[j, 0])
        apart_y -= flow * (a[i, 1] - b[j, 1])
        apart_z -= flow * (a[i, 2] - b[j, 2])
        if spent + max(owed_a, owed_b, math.sqrt(apart_x**2 + apart_y**2 + apart_z**2)) > limit:
            return GAVE_UP
    return count


@inline
def _posts(points: Floats) -> int:
    total = 0
    for i in range(len(points)):
        total += int(points[i, 3])
    return total


@inline
def _lay_out(points: Floats, copies_each: int, side: int, bench: Bench) -> tuple[float, float, float]:
    """Put a set on the bench, and return the sum of its copies."""
    x = y = z = 0.0
    for i in range(len(points)):
        bench.x[side, i], bench.y[side, i], bench.z[side, i] = points[i, 0], points[i, 1], points[i, 2]
        bench.tag[side, i] = bench.position[side, i] = i
        bench.copies[side, i] = copies = int(points[i, 3]) * copies_each
        bench.floor[side, i] = 0
        x, y, z = x + copies * points[i, 0], y + copies * points[i, 1], z + copies * points[i, 2]
    return x, y, z


@inline
def _nearest(bench: Bench, side: int, left: int, x: float, y: float, z: float) -> tuple[int, float]:
    """The nearest place and its chord. Floats that are not negative sort as their bits, which vectorises."""
    best = 2**63 - 1
    for i in range(left):
        square = (bench.x[side, i] - x) ** 2 + (bench.y[side, i] - y) ** 2 + (bench.z[side, i] - z) ** 2
        best = min(best, np.float64(square).view(np.int64) & ~_TAG | bench.tag[side, i])
    return best & _TAG, math.sqrt(np.int64(best & ~_TAG).view(np.float64))


@inline
def _take(bench: Bench, side: int, place: int, flow: int, left: int) -> int:
    """Use up copies of a place, and return how many places still have some."""
    bench.copies[side, place] -= flow
    if bench.copies[side, place]:
        return left
    at, last = bench.position[side, place], left - 1
    bench.x[side, at], bench.y[side, at] = bench.x[side, last], bench.y[side, last]
    bench.z[side, at], bench.tag[side, at] = bench.z[side, last], bench.tag[side, last]
    bench.position[side, bench.tag[side, at]] = at
    return last
