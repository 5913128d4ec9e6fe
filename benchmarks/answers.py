"""Compares a peer's answers with ours."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from benchmarks.harness import Site, check

Top = Sequence[tuple[str, float]]
"""A list: users and their distances, nearest first."""

_SAME = 1e-7  # distances are rounded, and summed in another order


def check_lists(ours: Mapping[str, Top], theirs: Mapping[str, Top]) -> None:
    """The same distances, and the same members but for those who tie for the last place."""
    check(ours and ours.keys() == theirs.keys(), "the peer has lists for other users")
    for user, top in ours.items():
        other = dict(theirs[user])
        alike = len(top) == len(other) and all(
            abs(distance - other.get(name, top[-1][1])) < _SAME and abs(distance - in_place) < _SAME
            for (name, distance), in_place in zip(top, other.values(), strict=True)
        )
        check(alike, f"the lists of {user} differ: {top} and {theirs[user]}")


def recall(exact: Mapping[str, Top], found: Mapping[str, Top]) -> float:
    """The share of the exact lists' members that were found."""
    hits = sum(len(dict(top).keys() & dict(found.get(user, ())).keys()) for user, top in exact.items())
    return hits / sum(map(len, exact.values()))


class Stored(NamedTuple):
    """The documented keys of a store, by user."""

    lists: dict[str, Top]
    cells: dict[str, dict[bytes, bytes]]
    users: dict[str, list[bytes]]

    @classmethod
    def of(cls, site: Site) -> "Stored":
        def read(prefix: str, command: str, *arguments: object, **options: object) -> dict:
            keys = sorted(set(site.redis.scan_iter(prefix + "*", count=10_000)))
            pipeline = site.redis.pipeline(transaction=False)
            for key in keys:
                getattr(pipeline, command)(key, *arguments, **options)
            return dict(zip((key[len(prefix) :].decode() for key in keys), pipeline.execute(), strict=True))

        lists = read(site.keys.topk("overlap"), "zrange", 0, -1, withscores=True)
        users = read(site.keys.user, "hmget", ["posts", "lat", "lon"])
        return cls(lists, read(site.keys.cells, "hgetall"), users)

    def check_profiles(self, theirs: "Stored") -> None:
        check(self.cells and self.cells == theirs.cells, "the peer's cell counts differ")
        check(self.users.keys() == theirs.users.keys(), "the peer has other users")
        a, b = (np.array(list(side.users.values()), float) for side in (self, theirs))
        check(np.allclose(a, b, rtol=0, atol=1e-6), "the peer's counts of posts or centres differ")
