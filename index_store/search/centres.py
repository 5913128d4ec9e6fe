"""Users grouped by centre of mass, so that one CMD to a group's box rules out all of them."""

import math
from typing import NamedTuple

import numpy as np

from index_store import cells
from index_store.arrays import Bools, Floats32, Ints, Ints32
from index_store.jit import kernel, reordering
from index_store.places import pack
from index_store.ragged import grown
from index_store.search.bounds import safely
from index_store.search.shortlists import SHUT
from index_store.sphere import surface_degrees

GROUP = 128


class Groups(NamedTuple):
    """Group g is `members[g * GROUP : (g + 1) * GROUP]`. Its box, by axis, holds all of their centres."""

    members: Ints32
    low: Floats32
    high: Floats32


class Centres:
    """A user who moves stretches her group's box, and newcomers join at the end, until all are regrouped."""

    groups: Groups
    _seat: Ints  # by user: her position in `groups.members`, or -1
    _drift: int  # moves of over a kilometre since all were grouped

    def __init__(self) -> None:
        self.centres = np.zeros((0, 3), np.float32)
        self._present: Bools = np.zeros(0, bool)
        self._regroup()

    def put(self, users: Ints, centres: Floats32, present: Bools) -> None:
        count = users.max(initial=-1) + 1
        self.centres, self._present = grown(self.centres, count), grown(self._present, count)
        self._seat = grown(self._seat, count, -1)
        self._drift += int((np.abs(centres - self.centres[users]).max(axis=1, initial=0) > 1).sum())
        self.centres[users], self._present[users] = centres, present
        if self._drift > 4 * math.sqrt(len(self.groups.members)):
            self._regroup()
        else:
            self._seat_and_cover(users[present])

    def _regroup(self) -> None:
        users = np.flatnonzero(self._present)
        codes = cells.codes(pack(*surface_degrees(self.centres[users].astype(np.float64))))
        self.groups = Groups(np.zeros(0, np.int32), *np.zeros((2, 3, 0), np.float32))
        self._seat, self._drift = np.full(len(self._present), -1), 0
        self._seat_and_cover(users[np.argsort(codes)])

    def _seat_and_cover(self, users: Ints) -> None:
        members, low, high = self.groups
        new = users[self._seat[users] < 0]
        if len(new):
            self._seat[new] = len(members) + np.arange(len(new))
            members = np.concatenate([members, new.astype(np.int32)])
            unset = np.full((3, -(-len(members) // GROUP) - low.shape[1]), np.inf, np.float32)
            low, high = np.hstack([low, unset]), np.hstack([high, -unset])
        for axis in range(3):
            np.minimum.at(low[axis], self._seat[users] // GROUP, self.centres[users, axis])
            np.maximum.at(high[axis], self._seat[users] // GROUP, self.centres[users, axis])
        self.groups = Groups(members, low, high)


@reordering
def cmd_to_groups(groups: Groups, x: float, y: float, z: float, out: Floats32) -> None:
    """For each group, a lower bound in km on the CMD between this centre and any member's."""
    low, high, zero = groups.low, groups.high, np.float32(0)
    for g in range(len(out)):
        dx = max(low[0, g] - x, x - high[0, g], zero)
        dy = max(low[1, g] - y, y - high[1, g], zero)
        dz = max(low[2, g] - z, z - high[2, g], zero)
        out[g] = safely(math.sqrt(dx * dx + dy * dy + dz * dz))


@kernel
def reach_of_groups(groups: Groups, reach: Ints) -> Ints:
    """The longest reach in each group. `reach` covers everyone, or is DEAF."""
    out = np.full(groups.low.shape[1], SHUT)
    for seat, user in enumerate(groups.members[: len(reach)]):
        out[seat // GROUP] = max(out[seat // GROUP], reach[user])
    return out
