"""The time of one distance through the API, beside SciPy or POT: `python -m benchmarks.measures`.

Both sides start from arrays of degrees, and must agree. Where a peer has two ways, its faster one counts.
"""

import math
import sys
import time
import timeit
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import click
import numpy as np
import ot
from scipy.optimize import linear_sum_assignment
from scipy.spatial import cKDTree
from scipy.spatial.distance import cdist, directed_hausdorff

from index_store import api
from index_store.arrays import Floats
from index_store.sphere import RADIUS_KM
from stream_app.cli.output import json_option, print_json, print_table

SIZES = (10, 100, 1000)
SHAPES = ("fixes", "venues")


@dataclass(frozen=True)
class Timing:
    measure: str
    shape: str
    posts: int
    us: float
    peer: str | None = None
    peer_us: float | None = None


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


def figures(sizes: Sequence[int] = SIZES, seconds: float = 0.2) -> list[Timing]:
    timings = []
    for measure in api.MEASURES:
        for shape in SHAPES:
            for posts in sizes:
                a, b = _couple(shape, posts)
                ours = partial(api.distance, a, b, measure)
                expected, peers = ours(), []
                for name, peer in PEERS.get(measure, {}).items():
                    theirs = partial(_from_degrees, peer, a, b)
                    if not math.isclose(theirs(), expected, rel_tol=1e-6):
                        raise AssertionError(f"{name} gives {theirs()} for {measure}, and geokin {expected}")
                    peers.append((name, _microseconds(theirs, seconds)))
                best = min(peers, key=lambda peer: peer[1], default=())
                timings.append(Timing(measure, shape, posts, _microseconds(ours, seconds), *best))
    return timings


@click.command(help=__doc__)
@json_option
def main(as_json: bool) -> None:
    timings = figures()
    if as_json:
        print_json(timings)
        return
    rows = [
        [t.measure, t.shape, t.posts, f"{t.us:,.0f}"]
        + ([t.peer, f"{t.peer_us:,.0f}", f"{t.peer_us / t.us:.1f}"] if t.peer_us else ["", "", ""])
        for t in timings
    ]
    print_table(["measure", "posts at", "posts", "us", "peer", "peer us", "times faster"], rows)


if __name__ == "__main__":
    main()
