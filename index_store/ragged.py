"""Rows of different lengths in one flat array, which kernels can walk and Python can grow."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from index_store.arrays import Ints, Ints32
from index_store.jit import kernel


class Rows(NamedTuple):
    """Row r is `values[start[r] : start[r] + size[r]]`."""

    start: Ints
    size: Ints32
    values: NDArray[Any]


def grown(array: NDArray[Any], length: int, fill: float = 0) -> NDArray[Any]:
    """`array` if it has `length` rows, else a copy with some to spare."""
    if length <= len(array):
        return array
    longer = np.zeros((length + length // 4, *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    if fill:
        longer[len(array) :] = fill
    return longer


def spans(start: Ints, size: NDArray[np.integer[Any]]) -> Ints:
    """The indices `start[i] : start[i] + size[i]`, for each i in turn."""
    ends = np.cumsum(size, dtype=np.int64)
    return np.asarray(np.repeat(start - (ends - size), size) + np.arange(ends[-1] if len(ends) else 0))


class Ragged:
    """A row that outgrows its room moves to the end. When the array is full, the gaps are squeezed out."""

    def __init__(self, dtype: DTypeLike, *shape: int) -> None:
        self.rows = Rows(np.zeros(0, np.int64), np.zeros(0, np.int32), np.zeros((0, *shape), dtype))
        self._room = np.zeros(0, np.int32)
        self._used = 0

    def __getitem__(self, row: int) -> NDArray[Any]:
        start, size, values = self.rows
        return values[start[row] : start[row] + size[row]]

    def gather(self, rows: Ints) -> tuple[Ints, NDArray[Any]]:
        """The sizes of these rows, and their values end to end."""
        start, size, values = self.rows
        return size[rows].astype(np.int64), values[spans(start[rows], size[rows])]

    def assign(self, rows: Ints, sizes: Ints, values: NDArray[Any]) -> None:
        """Replace these distinct rows with `values`, given end to end."""
        self.reserve(rows, sizes)
        self.rows.size[rows] = sizes
        self.rows.values[spans(self.rows.start[rows], sizes)] = values

    def extend_to(self, count: int) -> None:
        """Have at least `count` rows."""
        start, size, values = self.rows
        self.rows, self._room = (
            Rows(grown(start, count), grown(size, count), values),
            grown(self._room, count),
        )

    def reserve(self, rows: Ints, sizes: Ints) -> None:
        """Make room for `sizes` values in these distinct rows, keeping what they hold."""
        self.extend_to(rows.max(initial=-1) + 1)
        start, size, values = self.rows
        if self._used + _roomy(sizes[sizes > self._room[rows]]).sum() <= len(values):
            tight = sizes > self._room[rows]
            moved, room, target = rows[tight], _roomy(sizes[tight]), values
        else:
            moved, room = np.arange(len(size)), size.astype(np.int64)
            room[rows] = np.maximum(room[rows], sizes)
            room = _roomy(room)
            target = np.empty((room.sum() * 4 // 3 + 1024, *values.shape[1:]), values.dtype)
            self._used = 0
        ends = self._used + np.cumsum(room)
        width = values.strides[0] if len(values) else 0
        _move(_raw(values), start[moved] * width, _raw(target), (ends - room) * width, size[moved], width)
        start[moved], self._room[moved] = ends - room, room
        self._used += int(room.sum())
        self.rows = Rows(start, size, target)


def _roomy(sizes: Ints) -> Ints:
    return sizes + sizes // 8


def _raw(values: NDArray[Any]) -> NDArray[np.uint8]:
    return values.reshape(-1).view(np.uint8)


@kernel
def _move(
    old: NDArray[np.uint8], source: Ints, new: NDArray[np.uint8], to: Ints, size: Ints32, width: int
) -> None:
    for row in range(len(size)):
        before, after = old[source[row] :], new[to[row] :]
        for i in range(size[row] * width):
            after[i] = before[i]
