"""Everyone's neighbours as a PyNNDescent graph, kept current with its `update`."""

import numpy as np
from pynndescent import NNDescent


class Graph:
    """The index is never asked to `prepare` for queries, which would make each update slower."""

    def __init__(self):
        self._index, self._rows = None, {}

    def update(self, users, vectors):
        """The vectors have unit length, so their dot product is the cheapest way to their cosine."""
        known = np.array([user in self._rows for user in users.tolist()])
        rows = [self._rows.setdefault(user, len(self._rows)) for user in users.tolist()]
        if self._index is None:
            self._index = NNDescent(vectors, metric="dot", random_state=0, n_jobs=-1)
        else:
            fresh = None if known.all() else vectors[~known]
            self._index.update(fresh, vectors[known], np.array(rows)[known])

    def lists(self, k):
        users, (graph, distances) = np.array(list(self._rows)), self._index.neighbor_graph
        rows = zip(users.tolist(), users[graph].tolist(), distances.tolist(), strict=True)
        return {
            user: [pair for pair in zip(others, far, strict=True) if pair[0] != user][:k]
            for user, others, far in rows
        }
