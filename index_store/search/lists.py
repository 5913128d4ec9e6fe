"""Keeps users' top-k lists exact as others change, searching afresh only for those who changed.

Work goes in rounds. `begin` names everyone who has changed, and `advance` takes them a few at a time: each
leaves the shortlists that held her, searches for her own, and is offered to whoever has her within the
horizon. A shortlist is longer than k, so that losing a member seldom calls for a search.
"""

import os
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from index_store.arrays import Bools, Ints, Ints32
from index_store.jit import kernel
from index_store.population import Population
from index_store.ragged import grown
from index_store.search.listers import Listers
from index_store.search.measure import Index
from index_store.search.shortlists import DEAF, OPEN, SHUT, Search, Shortlists

NOBODY = -1

_CORES = min(os.cpu_count() or 1, 8)
_WORTH_THREADS = 32


class Changes(NamedTuple):
    """Lists that differ from what was last handed out: a row of k for each user, padded with NOBODY."""

    users: Ints
    before: Ints32
    after: Ints32
    ticks: Ints  # of `after`
    left: Bools  # of `before`
    entered: Bools  # of `after`
    moved: Bools  # of `after`: entered, or at another distance

    def where(self, rows: Bools) -> "Changes":
        return Changes._make(column[rows] for column in self)


class Lists:
    """The lists of the users who are `kept`, which may be a share of the population."""

    def __init__(self, population: Population, index: Index, k: int) -> None:
        self._population, self._index, self.k = population, index, k
        self.shortlists = Shortlists.empty(0, k + 2 + k // 5, SHUT)
        self.tally = np.zeros(2, np.int64)  # pairs that there were, and distances computed
        self.kept: Bools = np.zeros(0, bool)
        self._who, self._ticks = np.zeros((0, k), np.int32), np.zeros((0, k), np.int64)  # as handed out
        self._listers = Listers()
        self._reach = np.zeros(0, np.int64)  # the horizon, or SHUT for a row that this round searches
        self._searched: list[Ints] = []
        self._marks = np.zeros(0, np.int32)

    def keep(self, users: Ints) -> None:
        """Keep these users' lists too. Each is taken to be empty, and right, unless restored or changed."""
        self._fit()
        self.kept[users] = True
        eligible = users[self._population.eligible[users]]
        self.shortlists.horizon[eligible] = self._reach[eligible] = OPEN

    def restore(self, users: Ints, sizes: Ints, who: Ints, ticks: Ints) -> None:
        """Start from these stored lists, given end to end. The last of a full list is its horizon."""
        self._fit()
        lists, k = self.shortlists, self.k
        filled = np.arange(k) < sizes[:, None]
        rows, columns = users[filled.nonzero()[0]], filled.nonzero()[1]
        lists.who[rows, columns] = self._who[rows, columns] = who
        lists.ticks[rows, columns] = self._ticks[rows, columns] = ticks
        lists.size[users] = sizes
        full = users[sizes == k]
        lists.horizon[full] = self._reach[full] = lists.ticks[full, k - 1]
        lists.horizon_user[full] = lists.who[full, k - 1]
        self._listers.note(lists, users)

    def begin(self, changed: Ints) -> None:
        """Start a round. The index has taken in `changed`, and the last round's users have all advanced."""
        self._fit()
        for users in self._searched:
            self._reach[users] = self.shortlists.horizon[users]
        self._reach[changed], self._searched = SHUT, [changed]

    def advance(self, users: Ints) -> Changes:
        """Bring every list up to date with these distinct users of the round."""
        lists = self.shortlists
        self._listers.withdraw(lists, users, self._reach)
        self._search(users, self._reach)
        touched = np.flatnonzero(lists.touched)
        short = touched[(lists.size[touched] < self.k) & (lists.horizon[touched] < OPEN)]
        short = short[self._reach[short] != SHUT]
        if len(short):
            self._reach[short] = SHUT
            self._searched.append(short)
            self._search(short, DEAF)
        self._listers.note(lists, touched)
        lists.touched[touched] = False
        return self._hand_out(touched)

    def current(self, users: Ints) -> Changes:
        """These users' lists, as if every member had just entered."""
        after = self._who[users]
        there, before = after != NOBODY, np.full_like(after, NOBODY)
        return Changes(users, before, after, self._ticks[users], before != NOBODY, there, there)

    def _search(self, users: Ints, reach: Ints) -> None:
        population, lists = self._population, self.shortlists
        kept, eligible = self.kept[users], population.eligible[users]
        lists.size[users], lists.touched[users] = 0, kept
        lists.horizon[users] = np.where(kept & eligible, OPEN, SHUT)
        self.tally[0] += int(eligible.sum()) * (int(np.count_nonzero(population.eligible)) - 1)

        reach = reach if reach.max(initial=SHUT) > SHUT else DEAF

        def search(some: Ints) -> Ints:
            rows, tally = np.where(self.kept[some], some, -1), np.zeros(2, np.int64)
            self._index.search(
                Search(some, rows, lists, population.listed, reach, population.spellings.rows, tally)
            )
            return tally

        if len(users) < _WORTH_THREADS or reach is not DEAF:
            self.tally += search(users[eligible])
            return
        # As in a first build, no row but a user's own takes her offers. So searches can run side by side.
        with ThreadPoolExecutor(_CORES) as pool:
            self.tally += sum(pool.map(search, np.array_split(users[kept & eligible], _CORES)))

    def _hand_out(self, users: Ints) -> Changes:
        lists, k = self.shortlists, self.k
        filled = np.arange(k) < lists.size[users, None]
        after, ticks = np.where(filled, lists.who[users, :k], NOBODY), lists.ticks[users, :k] * filled
        differs = ((after != self._who[users]) | (ticks != self._ticks[users])).any(axis=1)
        users, after, ticks = users[differs], after[differs], ticks[differs]
        before, old_ticks = self._who[users], self._ticks[users]
        self._who[users], self._ticks[users] = after, ticks
        was_at = _positions(after, before, self._marks)
        left = (_positions(before, after, self._marks) < 0) & (before != NOBODY)
        entered = (was_at < 0) & (after != NOBODY)
        moved = entered | (was_at >= 0) & (np.take_along_axis(old_ticks, was_at, axis=1) != ticks)
        return Changes(users, before, after, ticks, left, entered, moved)

    def _fit(self) -> None:
        count = len(self._population)
        self.shortlists, self.kept = self.shortlists.grown(count), grown(self.kept, count)
        self._who, self._ticks = grown(self._who, count, NOBODY), grown(self._ticks, count)
        self._reach, self._marks = grown(self._reach, count, SHUT), grown(self._marks, count)


@kernel
def _positions(sought: Ints32, within: Ints32, marks: Ints32) -> Ints:
    """For each user in `sought`, her column in the same row of `within`, or -1. `marks` is scratch."""
    found = np.empty(sought.shape, np.int64)
    for row in range(len(sought)):
        for column in range(within.shape[1]):
            if within[row, column] != NOBODY:
                marks[within[row, column]] = column
        for column in range(sought.shape[1]):
            user = sought[row, column]
            found[row, column] = marks[user] if user != NOBODY and within[row, marks[user]] == user else -1
    return found
