"""`emd`: the earth mover's distance in km, between two sets of mass 1. POT's network simplex solves it."""

import sys

import numpy as np
import ot

from index_store.arrays import Floats, Ints
from index_store.jit import kernel
from index_store.measures._solved import check_size, solved_by, table_km
from index_store.profile import Profile
from index_store.search.bounds import matching_bounds
from index_store.search.matching import Matching
from index_store.sphere import arcs_km


def _transport(a: Profile, b: Profile) -> Matching:
    """Each post has as many copies as the other set has posts, so every flow is a whole number."""
    check_size("emd", "places", len(a.places), len(b.places))
    left_a, left_b = (a.counts * b.posts).astype(float), (b.counts * a.posts).astype(float)
    i, j, flow = _stay(a.places, b.places, left_a, left_b)
    rows, columns = _moving(a.places, left_a), _moving(b.places, left_b)
    if len(rows):
        km = table_km(a.vectors[rows], b.vectors[columns])
        plan = ot.emd(
            left_a[rows], left_b[columns], km, sys.maxsize, center_dual=False, check_marginals=False
        )
        row, column = plan.nonzero()
        i, j = np.concatenate([i, rows[row]]), np.concatenate([j, columns[column]])
        flow = np.concatenate([flow, plan[row, column]])
    return Matching(i, j, flow / (a.posts * b.posts), arcs_km(a.vectors[i], b.vectors[j]))


@kernel
def _stay(a: Ints, b: Ints, left_a: Floats, left_b: Floats) -> tuple[Ints, Ints, Floats]:
    """Take out the mass that both have at one place. By the triangle inequality, moving it gains nothing."""
    there = np.minimum(np.searchsorted(b, a), len(b) - 1)
    i = np.flatnonzero(b[there] == a)
    j, flow = there[i], np.empty(len(i))
    for p in range(len(i)):
        flow[p] = min(left_a[i[p]], left_b[j[p]])
        left_a[i[p]] -= flow[p]
        left_b[j[p]] -= flow[p]
    return i, j, flow


@kernel
def _moving(places: Ints, left: Floats) -> Ints:
    """The places with mass left, in order of a hash: the simplex is slower from south to north."""
    moving = np.flatnonzero(left)
    return moving[np.argsort(places[moving] * 0x1E3779B97F4A7C15)]


MEASURE = solved_by(_transport, matching_bounds)
