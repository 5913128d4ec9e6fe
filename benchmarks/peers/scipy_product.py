"""`overlap` as a SciPy sparse product: 1 less the dot product of two rows of root masses."""

import numpy as np
from scipy.sparse import csr_array

from benchmarks.peers.geometry import LEVELS, cell_numbers


def root_masses(users, x, y, count):
    """A row for each of `count` users and a column for each cell, from each post's user and finest cell."""
    distinct, columns = np.unique(cell_numbers(x, y).ravel(), return_inverse=True)
    where = np.tile(users, len(LEVELS)).astype(np.int32), columns.astype(np.int32)
    matrix = csr_array((np.ones(len(columns)), where), (count, len(distinct)))
    matrix.data = np.sqrt(matrix.data / np.repeat(matrix.sum(axis=1), np.diff(matrix.indptr)))
    return matrix


class Product:
    def __init__(self, matrix):
        self.matrix, self._by_cell = matrix, matrix.T.tocsr()

    def nearest(self, start, stop, k):
        """The users and distances in the lists of this block of rows."""
        block, lists = self.matrix[start:stop] @ self._by_cell, []
        for user, first, end in zip(range(start, stop), block.indptr[:-1], block.indptr[1:], strict=True):
            shared, others = block.data[first:end], block.indices[first:end]
            best = np.argpartition(shared, -k - 1)[-k - 1 :] if end - first > k else np.arange(end - first)
            best = best[np.argsort(-shared[best])]
            best = best[others[best] != user][:k]
            lists.append((others[best], 1 - shared[best]))
        return lists
