"""The world quad-tree: a square of 360 by 360 degrees centred on (0, 0).

A cell's code interleaves the bits of its x (longitude) and y. Its parent is `code >> 2`, so sorted codes
keep every subtree together.
"""

import numpy as np

from index_store.arrays import Ints
from index_store.jit import inline, kernel
from index_store.places import HALF_TURN, QUARTER_TURN

FINEST = 20  # 38 m tall
CODE_BITS = 2 * FINEST


@inline
def cell_xy(place: int) -> tuple[int, int]:
    """The column and row of the finest cell that holds `place`."""
    east, north = place & 0xFFFFFFFF, (place >> 32) + QUARTER_TURN
    return (east << FINEST) // (2 * HALF_TURN), (north << FINEST) // (2 * HALF_TURN)


@inline
def _spread(bits: int) -> int:
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits << 2) & 0x3333333333333333
    return (bits | bits << 1) & 0x5555555555555555


@inline
def interleave(x: int, y: int) -> int:
    """The code of the cell at column `x` and row `y`."""
    return _spread(x) | _spread(y) << 1


@kernel
def codes(places: Ints) -> Ints:
    """The code of the finest cell that holds each place."""
    out = np.empty(len(places), np.int64)
    for i in range(len(places)):
        x, y = cell_xy(places[i])
        out[i] = interleave(x, y)
    return out


def columns_and_rows(cells: Ints) -> tuple[Ints, Ints]:
    """The x and y of these codes, at their own level."""
    return _squeeze(cells), _squeeze(cells >> 1)


def _squeeze(bits: Ints) -> Ints:
    """Undoes `_spread`."""
    bits = bits & 0x5555555555555555
    bits = (bits | bits >> 1) & 0x3333333333333333
    bits = (bits | bits >> 2) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits >> 4) & 0x00FF00FF00FF00FF
    bits = (bits | bits >> 8) & 0x0000FFFF0000FFFF
    return (bits | bits >> 16) & 0xFFFFFFFF
