"""One distance

`api.distance` between two sets of so many posts, beside the faster way in SciPy or POT, if any. Both start
from arrays of degrees, and must agree. Fixes never repeat, and venues do. A time is the least of five rounds.
"""

import itertools
import math
import sys
import time
import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import ot
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, directed_hausdorff

from benchmarks.harness import Options, check
from benchmarks.report import FASTER, Table, show
from index_store import api
from index_store.arrays import Floats
from index_store.sphere import RADIUS_KM

SIZES = (10, 100, 1000)
SHAPES = ("fixes", "venues")


def _couple(shape: str, posts: int) -> Floats:
    """Two users of one city: GPS fixes that never repeat, or check-ins at venues of Zipf popularity."""
    rng = np.random.default_rng(0)
    city = np.array([40.73, -73.99])
    if shape == "fixes":
        return np.round(city + rng.normal(0, 0.01, (2, 1, 2)) + rng.normal(0, 0.03, (2, posts, 2)), 7)
    return np.round(city + rng.normal(0, 0.03, (5000, 2)), 7)[rng.zipf(1.3, (2, posts)) % 5000]


def _vectors(points: Floats) -> Floats:
    lat, lon = np.radians(points).T
    cos = np.cos(lat)
    return np.array([cos * np.cos(lon), cos * np.sin(lon), np.sin(lat)]).T.copy()


def _km(chord: Floats) -> Floats:
    return 2 * RADIUS_KM * np.arcsin(chord / 2)


def _hausdorff(a: Floats, b: Floats) -> float:
    return _km(max(directed_hausdorff(a, b)[0], directed_hausdorff(b, a)[0]))


def _hausdorff_by_table(a: Floats, b: Floats) -> float:
    table = cdist(a, b)
    return _km(max(table.min(0).max(), table.min(1).max()))


def _nnd_by_tree(a: Floats, b: Floats) -> float:
    return (_km(cKDTree(b).query(a)[0]).mean() + _km(cKDTree(a).query(b)[0]).mean()) / 2


def _nnd_by_table(a: Floats, b: Floats) -> float:
    table = cdist(a, b)
    return (_km(table.min(0)).mean() + _km(table.min(1)).mean()) / 2


def _emd(a: Floats, b: Floats) -> float:
    return ot.emd2(ot.unif(len(a)), ot.unif(len(b)), _km(cdist(a, b)), numItermax=sys.maxsize)


def _link(a: Floats, b: Floats) -> float:
    table = _km(cdist(a, b))
    near_a, near_b = table.min(1), table.min(0)
    change = np.minimum(table - near_a[:, None] - near_b - 1e-9, 0)
    chosen = change[linear_sum_assignment(change)]
    return (near_a.sum() + near_b.sum() + chosen.sum()) / (len(a) + len(b) - np.count_nonzero(chosen))


_NND = {"SciPy cKDTree": _nnd_by_tree, "SciPy cdist": _nnd_by_table}
PEERS = {
    "emd": {"POT emd2": _emd},
    "hausdorff": {"SciPy directed_hausdorff": _hausdorff, "SciPy cdist": _hausdorff_by_table},
    "link": {"SciPy linear_sum_assignment": _link},
    "nnd-large": _NND,
    "nnd-small": _NND,
}


def _from_degrees(peer: Callable[[Floats, Floats], float], a: Floats, b: Floats) -> float:
    return peer(_vectors(a), _vectors(b))


def _microseconds(call: Callable[[], float], seconds: float) -> float:
    """The least CPU time of a call over five rounds, which take about `seconds` together."""
    timer = timeit.Timer(call, timer=time.process_time)
    calls = max(1, int(seconds / 5 / max(timer.timeit(1), 1e-6)))
    return min(timer.repeat(5, calls)) / calls * 1e6


def run(options: Options) -> list[dict]:
    sizes, seconds = (SIZES[:1], 0.001) if options.quick else (SIZES, 0.05)
    return [_race(*case, seconds) for case in itertools.product(api.MEASURES, SHAPES, sizes)]


def _race(measure: str, shape: str, posts: int, seconds: float) -> dict:
    a, b = _couple(shape, posts)
    ours = partial(api.distance, a, b, measure)
    expected, peers = ours(), {}
    for name, peer in PEERS.get(measure, {}).items():
        theirs = partial(_from_degrees, peer, a, b)
        check(math.isclose(theirs(), expected, rel_tol=1e-6), f"{name} disagrees about {measure}")
        peers[name] = _microseconds(theirs, seconds)
    best = min(peers, key=peers.__getitem__, default=None)
    times = {"ours": _microseconds(ours, seconds), "peer": best, "theirs": peers.get(best)}
    return {"measure": measure, "shape": shape, "posts": posts} | times


def tables(rows: list[dict]):
    sizes, lines = sorted({row["posts"] for row in rows}), []
    for (measure, shape), group in itertools.groupby(rows, lambda row: (row["measure"], row["shape"])):
        timed = list(group)
        peers = ", ".join(dict.fromkeys(row["peer"] for row in timed if row["peer"]))
        ratios = ", ".join(show(row["theirs"] / row["ours"]) for row in timed if row["peer"])
        lines.append([f"`{measure}`", shape, *(row["ours"] for row in timed), peers, ratios])
    return [
        Table(["measure", "posts at", *(f"{size:,} posts, µs" for size in sizes), "beside", FASTER], lines)
    ]


def targets(rows: list[dict]):
    return []
