"""Slow, obvious versions of what the kernels compute. Sets are lists of (lat, lon), repeats included."""

import math
from collections import Counter
from fractions import Fraction


def km(p, q):
    a, b = (
        (math.cos(lat) * math.cos(lon), math.cos(lat) * math.sin(lon), math.sin(lat))
        for lat, lon in (map(math.radians, point) for point in (p, q))
    )
    return 2 * 6371.0088 * math.atan2(math.dist(a, b), math.dist(a, [-v for v in b]))


def mnd(a, b):
    """Figure 5 of Kanza et al.: sort all pairs, and match copies greedily."""
    left_a = {p: n * len(b) for p, n in Counter(a).items()}
    left_b = {q: n * len(a) for q, n in Counter(b).items()}
    total = 0
    for length, _, _, p, q in sorted((km(p, q), min(p, q), max(p, q), p, q) for p in left_a for q in left_b):
        copies = min(left_a[p], left_b[q])
        left_a[p] -= copies
        left_b[q] -= copies
        total += copies * length
    return total / (len(a) * len(b))


def cell(point, level):
    lat, lon = (round(degrees * 1e7) for degrees in point)
    return tuple(((c + 1_800_000_000) % 3_600_000_000 << level) // 3_600_000_000 for c in (lon, lat))


def overlap(a, b):
    shared = 0
    for level in range(10, 21, 2):
        in_a, in_b = (Counter(cell(point, level) for point in points) for points in (a, b))
        shared += sum(math.sqrt(n / len(a) * in_b[at] / len(b)) for at, n in in_a.items())
    return 1 - shared / 6


def qtd(a, b):
    """Figure 8 of Kanza et al."""

    def node(in_a, in_b, depth):
        if len(in_a) <= 3 or len(in_b) <= 3 or depth == 18:
            return 0.8**depth * abs(Fraction(len(in_a), len(a)) - Fraction(len(in_b), len(b)))
        return sum(
            node(*([p for p in points if cell(p, depth + 1) == child] for points in (in_a, in_b)), depth + 1)
            for child in {cell(p, depth + 1) for p in in_a + in_b}
        )

    return node(a, b, 0) if min(len(a), len(b)) > 3 else math.nan


def window(events, most):
    """A user's set from (time, id, value) posts and (None, id, None) deletions."""
    deleted = {name for time, name, _ in events if time is None}
    latest = {}
    for time, name, value in events:
        if time is not None:
            key = name or (time, value)
            latest[key] = max(latest.get(key, (time, name, value)), (time, name, value))
    return sorted(value for _, name, value in sorted(latest.values())[-most:] if name not in deleted)
