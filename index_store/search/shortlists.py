"""Shortlists: for each of many users, the nearest found so far, in order of (distance, id).

A row's horizon is a (distance, user) pair, and everyone up to it is on the row. So an index may skip anyone
whose bound is past the horizon, and needs to know nothing else.
"""

from typing import NamedTuple

import numpy as np

from index_store.arrays import Bools, Ints, Ints32
from index_store.jit import inline
from index_store.ragged import Rows, grown

TICKS = 1e9  # distances are compared as whole ticks, this many to the unit
OPEN = 2**62  # the horizon of a row that holds everyone
SHUT = -1  # the horizon of a row that takes nobody
DEAF = np.zeros(0, np.int64)  # the reach of a search in which no other row wants offers


class Shortlists(NamedTuple):
    who: Ints32
    ticks: Ints
    size: Ints32
    horizon: Ints
    horizon_user: Ints32
    touched: Bools

    @staticmethod
    def empty(rows: int, depth: int, horizon: int) -> "Shortlists":
        return Shortlists(
            np.zeros((rows, depth), np.int32),
            np.zeros((rows, depth), np.int64),
            np.zeros(rows, np.int32),
            np.full(rows, horizon),
            np.zeros(rows, np.int32),
            np.zeros(rows, bool),
        )

    def grown(self, rows: int) -> "Shortlists":
        """With at least `rows` rows, the new ones shut."""
        return Shortlists(*(grown(column, rows, SHUT if column is self.horizon else 0) for column in self))


class Search(NamedTuple):
    """What an index is asked: to offer others to each of `users`, and each of them to others."""

    users: Ints
    rows: Ints  # for each of `users`, her row in `lists`, or -1 if she wants none
    lists: Shortlists
    among: Bools  # by user: whether she may be offered
    reach: Ints  # by user: her row wants to hear of any of `users` within this many ticks. Or DEAF
    spellings: Rows
    tally: Ints  # two counters: pairs that there were, and distances computed


@inline
def to_ticks(distance: float) -> int:
    return int(np.rint(distance * TICKS))


@inline
def own_horizon(search: Search, query: int) -> int:
    """How far, in ticks, the row of `search.users[query]` still looks."""
    row = search.rows[query]
    return int(search.lists.horizon[row]) if row >= 0 else SHUT


@inline
def reach_of(search: Search, other: int) -> int:
    return int(search.reach[other]) if len(search.reach) else SHUT


@inline
def wanted_within(search: Search, query: int, other: int) -> int:
    """The most ticks at which this pair would matter to either of them."""
    user = search.users[query]
    if other == user:
        return SHUT
    hers = own_horizon(search, query) if search.among[other] else SHUT
    return max(hers, reach_of(search, other) if search.among[user] else SHUT)


@inline
def report(search: Search, query: int, other: int, ticks: int) -> None:
    """Offer each of a pair to the other."""
    user, lists = search.users[query], search.lists
    if ticks <= own_horizon(search, query) and search.among[other]:
        _offer(lists, search.rows[query], other, ticks, search.spellings)
    if ticks <= reach_of(search, other) and search.among[user]:
        _offer(lists, other, user, ticks, search.spellings)
        search.reach[other] = lists.horizon[other]


@inline
def _offer(lists: Shortlists, row: int, user: int, ticks: int, spellings: Rows) -> None:
    if ticks == lists.horizon[row] and _sorts_before(spellings, lists.horizon_user[row], user):
        return
    who, far, last = lists.who, lists.ticks, lists.who.shape[1] - 1
    at = min(lists.size[row], last)
    lists.size[row] = at + 1
    while at > 0 and (
        far[row, at - 1] > ticks
        or (far[row, at - 1] == ticks and _sorts_before(spellings, user, who[row, at - 1]))
    ):
        who[row, at], far[row, at] = who[row, at - 1], far[row, at - 1]
        at -= 1
    who[row, at], far[row, at] = user, ticks
    lists.touched[row] = True
    if lists.size[row] > last:
        lists.horizon[row], lists.horizon_user[row] = far[row, last], who[row, last]


@inline
def _sorts_before(spellings: Rows, a: int, b: int) -> bool:
    """Whether a's id is less than b's, byte by byte, as Redis orders members of equal score."""
    start, size, letters = spellings
    for i in range(min(size[a], size[b])):
        if letters[start[a] + i] != letters[start[b] + i]:
            return bool(letters[start[a] + i] < letters[start[b] + i])
    return bool(size[a] < size[b])
