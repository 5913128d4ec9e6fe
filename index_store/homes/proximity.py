"""Xu's equations 1 to 7: how close two friends are, and so how readily a home passes between them."""

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Floats
from index_store.homes.evidence import Evidence
from index_store.homes.graph import common_friends, degrees, edge_dots, row_of_entries, with_values
from index_store.homes.options import Options


def social_proximity(friends: csr_array) -> Floats:
    """For each entry of `friends`, the Jaccard index of its two users' friends."""
    common, degree = common_friends(friends), degrees(friends)
    return np.asarray(common / (degree[row_of_entries(friends)] + degree[friends.indices] - common))


def cosines(friends: csr_array, words: csr_array) -> Floats:
    """For each entry of `friends`, the cosine of its two users' word counts; 0 if either has no words."""
    owners, counts = row_of_entries(words), words.data.astype(np.float64)
    lengths = np.sqrt(np.bincount(owners, counts**2))
    return edge_dots(friends, with_values(words, counts / lengths[owners]))


def transitions(friends: csr_array, evidence: Evidence, options: Options) -> csr_array:
    """The paper's matrix T, on the graph's edges: the probability that j's home passes to i.

    As printed, equation 7 gives closer friends less weight; this reads its P as 1 - P. A mutual follow
    weighs twice a one-way one.
    """
    text, visual = cosines(friends, evidence.text), cosines(friends, evidence.visual)
    content = options.beta * text + (1 - options.beta) * visual
    proximity = options.alpha * content + (1 - options.alpha) * social_proximity(friends)
    weights = friends.data * np.exp(-((1 - proximity) ** 2) / (2 * options.sigma**2))
    return with_values(friends, weights / np.bincount(friends.indices, weights)[friends.indices])
