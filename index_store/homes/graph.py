"""The graph of friends: two users are friends if either follows the other."""

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Floats, Ints
from index_store.homes.evidence import Evidence
from index_store.jit import kernel


def follow_graph(evidence: Evidence) -> csr_array:
    """1 where the row's user follows the column's. Repeats count once, and following oneself not at all."""
    others = evidence.followers != evidence.followees
    ends = evidence.followers[others].astype(np.int32), evidence.followees[others].astype(np.int32)
    follows = csr_array((np.ones(len(ends[0]), np.bool_), ends), shape=(evidence.users,) * 2)
    return follows.astype(np.float64)


def friend_graph(evidence: Evidence) -> csr_array:
    """A symmetric matrix with sorted rows: 1 for a one-way follow, 2 for a mutual one."""
    follows = follow_graph(evidence)
    return follows + follows.T


def degrees(matrix: csr_array) -> Ints:
    """The number of entries in each row."""
    return np.asarray(np.diff(matrix.indptr), np.int64)


def row_of_entries(matrix: csr_array) -> Ints:
    return np.repeat(np.arange(matrix.shape[0]), degrees(matrix))


def with_values(matrix: csr_array, values: Floats) -> csr_array:
    """A matrix that shares the pattern of `matrix` and holds `values`."""
    return csr_array((values, matrix.indices, matrix.indptr), shape=matrix.shape)


def common_friends(friends: csr_array) -> Floats:
    """For each entry of `friends`, how many friends its two users share."""
    return edge_dots(friends, with_values(friends, np.ones(friends.nnz)))


def edge_dots(friends: csr_array, rows: csr_array) -> Floats:
    """For each entry (i, j) of `friends`, the dot product of `rows` i and j."""
    mirror = with_values(friends, np.arange(friends.nnz, dtype=np.float64)).T.tocsr().data.astype(np.int64)
    dots = _dots(friends.indptr, friends.indices, rows.indptr, rows.indices, rows.data, rows.shape[1])
    return np.asarray(dots + dots[mirror])


@kernel
def _dots(starts: Ints, friends: Ints, row_starts: Ints, columns: Ints, values: Floats, width: int) -> Floats:
    """Each edge's dot product, at the entry of the user with the longer row; 0 at the other's.

    The longer row is laid out once for all her edges and only the shorter is walked, so a celebrity costs
    her own row plus her followers', never the product.
    """
    dots = np.zeros(len(friends))
    laid_out = np.zeros(width)
    for user in range(len(starts) - 1):
        first, last = row_starts[user], row_starts[user + 1]
        for at in range(first, last):
            laid_out[columns[at]] = values[at]
        for edge in range(starts[user], starts[user + 1]):
            friend = friends[edge]
            length = row_starts[friend + 1] - row_starts[friend]
            if length < last - first or (length == last - first and friend < user):
                for at in range(row_starts[friend], row_starts[friend + 1]):
                    dots[edge] += laid_out[columns[at]] * values[at]
        for at in range(first, last):
            laid_out[columns[at]] = 0.0
    return dots
