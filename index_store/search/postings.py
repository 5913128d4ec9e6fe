"""For each quad-tree cell, who has posted in it and how often."""

from typing import NamedTuple

import numpy as np

from index_store.arrays import Bools, Ints, Ints32
from index_store.cells import FINEST
from index_store.jit import inline, kernel
from index_store.ragged import Ragged, Rows

COUNT_BITS = 24  # a posting is `user << COUNT_BITS | count`
COUNT_MASK = (1 << COUNT_BITS) - 1


class Directory(NamedTuple):
    """An open-addressed hash table from a cell to its row of postings. Key 0 marks a free slot."""

    keys: Ints
    rows: Ints32


@inline
def cell_key(code: int, level: int) -> int:
    """Names the cell at `level` above a finest cell. A leading 1 bit keeps levels apart."""
    return (code | 1 << 2 * FINEST) >> 2 * (FINEST - level)


@inline
def run_end(codes: Ints, at: int, end: int, level: int) -> int:
    """Where the sorted codes from `at` leave their cell at `level`."""
    shift = 2 * (FINEST - level)
    cell = codes[at] >> shift
    while at < end and codes[at] >> shift == cell:
        at += 1
    return at


@inline
def slot_of(keys: Ints, key: int) -> int:
    """The slot that holds `key`, or the free one where it belongs."""
    mask = len(keys) - 1
    slot = (key * 0x1E3779B97F4A7C15 >> 32) & mask
    while keys[slot] != key and keys[slot] != 0:
        slot = (slot + 1) & mask
    return slot


@inline
def look_up(tree: Ints, levels: Ints, directory: Directory, by_cell: Rows, cells: Ints) -> int:
    """Fill a row for each of a tree's cells: where its postings start and end, and the tree's posts in it.

    Each pass is a loop of its own, so that the processor waits for many cache misses at once.
    """
    count = 0
    for level in levels:
        at = 0
        while at < len(tree):
            end = run_end(tree, at, len(tree), level)
            cells[count, 0], cells[count, 2] = cell_key(tree[at], level), end - at
            count, at = count + 1, end
    for c in range(count):
        cells[c, 0] = directory.rows[slot_of(directory.keys, cells[c, 0])]
    for c in range(count):
        row = cells[c, 0]
        cells[c, 0], cells[c, 1] = by_cell.start[row], by_cell.start[row] + by_cell.size[row]
    return count


class Postings:
    def __init__(self, levels: Ints) -> None:
        self._levels = levels
        self.trees = Ragged(np.int64)
        self.by_cell = Ragged(np.int64)
        self.directory = Directory(np.zeros(16, np.int64), np.zeros(16, np.int32))
        self._rows = 0
        self._spare = np.zeros(0, np.int32)  # rows that no cell has

    def put(self, users: Ints, sizes: Ints, codes: Ints) -> None:
        """Replace these users' trees. Only the postings whose count differs are written."""
        self.trees.extend_to(users.max(initial=-1) + 1)
        most = (int(self.trees.rows.size[users].sum()) + len(codes)) * len(self._levels)
        keys, postings, joins = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most, bool)
        count = _differences(self.trees.rows, users, sizes, codes, self._levels, keys, postings, joins)
        keys, postings, joins = keys[:count], postings[:count], joins[:count]
        self._make_room(int(joins.sum()))
        rows, self._rows, spare = _rows_of(self.directory, keys, self._rows, self._spare)
        self._spare = self._spare[:spare]
        self.by_cell.extend_to(self._rows)
        joined, newcomers = np.unique(rows[joins], return_counts=True)
        self.by_cell.reserve(joined, self.by_cell.rows.size[joined] + newcomers)
        _write(self.by_cell.rows, rows, postings, joins)
        self.trees.assign(users, sizes, codes)

    def _make_room(self, more: int) -> None:
        """Keep the directory under three quarters full. Rebuilding it drops the cells that all have left."""
        keys, rows = self.directory
        if (self._rows - len(self._spare) + more) * 4 < len(keys) * 3:
            return
        keys, rows = keys[keys != 0], rows[keys != 0]
        inhabited = self.by_cell.rows.size[rows] > 0
        self._spare = np.concatenate([self._spare, rows[~inhabited]])
        slots = 1 << ((int(inhabited.sum()) + more) * 3 // 2).bit_length()
        self.directory = Directory(np.zeros(slots, np.int64), np.zeros(slots, np.int32))
        _rows_of(self.directory, keys[inhabited], 0, rows[inhabited][::-1].copy())


@kernel
def _differences(
    trees: Rows, users: Ints, sizes: Ints, new: Ints, levels: Ints, keys: Ints, postings: Ints, joins: Bools
) -> int:
    """Fill in a cell, a posting and whether it is new there, wherever an old and a new tree differ."""
    old, count, first = trees.values, 0, 0
    for u, user in enumerate(users):
        old_end, new_end = trees.start[user] + trees.size[user], first + sizes[u]
        for level in levels:
            i, j = trees.start[user], first
            while i < old_end or j < new_end:
                before = cell_key(old[i], level) if i < old_end else 1 << 62
                after = cell_key(new[j], level) if j < new_end else 1 << 62
                had = run_end(old, i, old_end, level) - i if before <= after else 0
                has = run_end(new, j, new_end, level) - j if after <= before else 0
                if had != has:
                    keys[count], postings[count] = min(before, after), user << COUNT_BITS | has
                    joins[count] = had == 0
                    count += 1
                i, j = i + had, j + has
        first = new_end
    return count


@kernel
def _rows_of(directory: Directory, keys: Ints, used: int, spare: Ints32) -> tuple[Ints, int, int]:
    """Each cell's row. A new cell takes the last spare row, else the next unused. Returns both counts."""
    rows, left = np.empty(len(keys), np.int64), len(spare)
    for i, key in enumerate(keys):
        slot = slot_of(directory.keys, key)
        if directory.keys[slot] == 0:
            directory.keys[slot] = key
            if left:
                left -= 1
                directory.rows[slot] = spare[left]
            else:
                directory.rows[slot] = used
                used += 1
        rows[i] = directory.rows[slot]
    return rows, used, left


@kernel
def _write(by_cell: Rows, rows: Ints, postings: Ints, joins: Bools) -> None:
    start, size, values = by_cell
    for i, row in enumerate(rows):
        at, end = start[row], start[row] + size[row]
        if joins[i]:
            values[end] = postings[i]
            size[row] += 1
            continue
        while values[at] >> COUNT_BITS != postings[i] >> COUNT_BITS:
            at += 1
        if postings[i] & COUNT_MASK:
            values[at] = postings[i]
        else:
            values[at] = values[end - 1]
            size[row] -= 1
