"""Whose shortlists hold each user, so that a change need not look through them all."""

import numpy as np

from index_store.arrays import Ints, Ints32
from index_store.jit import kernel
from index_store.ragged import grown
from index_store.search.shortlists import SHUT, Shortlists

_END = -1


class Listers:
    """A chain of rows for each user. It names every row that holds her, and may name some that once did.

    Links are never freed one by one: when they run out, all chains are built again from the shortlists.
    """

    def __init__(self) -> None:
        self._first = np.zeros(0, np.int32)
        self._links = np.zeros((0, 2), np.int32)  # (row, next link)
        self._used = 0

    def note(self, lists: Shortlists, rows: Ints) -> None:
        """Record the members of these rows."""
        self._first = grown(self._first, len(lists.size), _END)
        if self._used + lists.size[rows].sum() > len(self._links):
            rows = np.flatnonzero(lists.size)
            self._links = np.empty((2 * int(lists.size.sum()) + 1024, 2), np.int32)
            self._first[:], self._used = _END, 0
        self._used = _link(lists, rows, self._first, self._links, self._used)

    def withdraw(self, lists: Shortlists, users: Ints, reach: Ints) -> None:
        """Take these users off every row but those that this round searches afresh."""
        self._first = grown(self._first, len(lists.size), _END)
        _withdraw(lists, users, reach, self._first, self._links)


@kernel
def _link(lists: Shortlists, rows: Ints, first: Ints32, links: Ints32, used: int) -> int:
    for row in rows:
        for user in lists.who[row, : lists.size[row]]:
            links[used, 0], links[used, 1] = row, first[user]
            first[user] = used
            used += 1
    return used


@kernel
def _withdraw(lists: Shortlists, users: Ints, reach: Ints, first: Ints32, links: Ints32) -> None:
    for user in users:
        link, first[user] = first[user], _END
        while link != _END:
            row, following = links[link, 0], links[link, 1]
            if reach[row] == SHUT:
                links[link, 1], first[user] = first[user], link
            else:
                kept = 0
                for at in range(lists.size[row]):
                    lists.who[row, kept], lists.ticks[row, kept] = lists.who[row, at], lists.ticks[row, at]
                    kept += lists.who[row, at] != user
                lists.touched[row] |= kept < lists.size[row]
                lists.size[row] = kept
            link = following
