"""`mnd`: the mean length, in km, of the mutually nearest matching (Kanza et al., sections 5 and 7)."""

import math

import numpy as np

from index_store.arrays import Floats, Floats32, Ints
from index_store.jit import inline, kernel
from index_store.measures._parts import Legs, Pair, pair_parts
from index_store.population import Population
from index_store.profile import Profile
from index_store.ragged import Ragged, Rows, grown
from index_store.search.bounds import BLOCKS, points_and_sketches, sketch_km
from index_store.search.centres import GROUP, Centres, Groups, cmd_to_groups, reach_of_groups
from index_store.search.matching import GAVE_UP, Bench, match, matching, pair_km, points_of
from index_store.search.measure import Measure
from index_store.search.shortlists import TICKS, Search, own_horizon, report, to_ticks, wanted_within

_GRAIN = 2.0**47  # the mean is summed in whole multiples of 1 / _GRAIN km, so that its order is free


def distance(a: Profile, b: Profile) -> float:
    bench = Bench.for_places(max(len(a.places), len(b.places)))
    return _between(points_of(a), points_of(b), math.inf, bench)


def explain(a: Profile, b: Profile) -> list[Pair]:
    return pair_parts(Legs.of(a, b, matching(a, b)))


@kernel
def _between(a: Floats, b: Floats, limit_km: float, bench: Bench) -> float:
    """The distance, or infinity if it is found to pass `limit_km`."""
    count = match(a, b, limit_km, bench)
    if count == GAVE_UP:
        return math.inf
    pairs, copies, total = bench.pairs, 0, 0
    for p in range(count):
        copies += pairs[p, 2]
    for p in range(count):
        total += int(pairs[p, 2] / copies * pair_km(a, b, pairs[p, 0], pairs[p, 1]) * _GRAIN)
    return total / _GRAIN


class MndIndex:
    """Three sieves come before a matching: CMD to a group, the sketch's bound, and the early stop."""

    def __init__(self, population: Population) -> None:
        self._population = population
        self._points = Ragged(np.float64, 4)
        self._sketches = np.zeros((0, 3 * BLOCKS), np.float32)
        self._centres = Centres()
        self._most_places = 1

    def update(self, users: Ints) -> None:
        self._sketches = grown(self._sketches, len(self._population))
        for some in np.array_split(users, len(users) // 50_000 + 1):
            sizes, points, self._sketches[some] = points_and_sketches(*self._population.eligible_places(some))
            self._points.assign(some, sizes, points)
        places = self._points.rows.size[users]
        centres = self._sketches[users].reshape(-1, 3, BLOCKS).mean(axis=2, dtype=np.float64)
        self._centres.put(users, centres.astype(np.float32), places > 0)
        self._most_places = int(places.max(initial=self._most_places))

    def search(self, search: Search) -> None:
        centres, bench = self._centres, Bench.for_places(self._most_places)
        _search(search, self._points.rows, self._sketches, centres.centres, centres.groups, bench)


@kernel
def _search(
    search: Search, points: Rows, sketches: Floats32, centres: Floats32, groups: Groups, bench: Bench
) -> None:
    """Take groups and users from one heap, least bound first, so that the horizon closes early."""
    start, size, values = points
    reach = reach_of_groups(groups, search.reach)
    cmds, heap = np.empty(len(reach), np.float32), np.empty(len(reach) + len(groups.members), np.int64)
    for query, user in enumerate(search.users):
        if size[user] == 0:
            continue
        hers = values[start[user] : start[user] + size[user]]
        cmd_to_groups(groups, centres[user, 0], centres[user, 1], centres[user, 2], cmds)
        # Nearby groups go first: the horizon that they leave keeps most of the others off the heap.
        for nearby in (True, False):
            waiting, horizon = 0, own_horizon(search, query)
            for g, km in enumerate(cmds):
                if (km < _NEARBY_KM) == nearby and km * TICKS <= max(horizon, reach[g]):
                    waiting = _push(heap, waiting, float(km), _IS_GROUP | g)
            while waiting:
                bound, item = _pop(heap, waiting)
                waiting -= 1
                if item < _IS_GROUP:
                    wanted = wanted_within(search, query, item)
                    if bound * TICKS <= wanted:
                        theirs = values[start[item] : start[item] + size[item]]
                        found = _between(hers, theirs, (wanted + 1) / TICKS, bench)
                        search.tally[1] += 1
                        if found < math.inf:
                            report(search, query, item, to_ticks(found))
                elif bound * TICKS <= max(own_horizon(search, query), reach[item - _IS_GROUP]):
                    seat = (item - _IS_GROUP) * GROUP
                    for other in groups.members[seat : seat + GROUP]:
                        bound = sketch_km(sketches, user, other)
                        if bound * TICKS <= wanted_within(search, query, other) and size[other]:
                            waiting = _push(heap, waiting, bound, other)


_NEARBY_KM = 1000
_IS_GROUP = 1 << 31


@inline
def _push(heap: Ints, size: int, km: float, item: int) -> int:
    """Add to a min-heap whose entries are a bound, in whole centimetres, above an item."""
    entry, at = int(km * 1e5) << 32 | item, size
    while at and heap[(at - 1) >> 1] > entry:
        heap[at] = heap[(at - 1) >> 1]
        at = (at - 1) >> 1
    heap[at] = entry
    return size + 1


@inline
def _pop(heap: Ints, size: int) -> tuple[float, int]:
    least, entry, at, child = heap[0], heap[size - 1], 0, 1
    while child < size - 1:
        child += child + 1 < size - 1 and heap[child + 1] < heap[child]
        if heap[child] >= entry:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at] = entry
    return (least >> 32) / 1e5, least & 0xFFFFFFFF


MEASURE = Measure(distance, unit="km", index=MndIndex, explain=explain)
