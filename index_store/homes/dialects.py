"""Dialects: many words that each say little, but together point to a part of the country or the world."""

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Floats, Floats32, Ints, Ints32
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY
from index_store.homes.graph import degrees, row_of_entries, with_values
from index_store.sphere import RADIUS_KM

FEATURES = 2
_AREAS = 16
_AREA_KM = 400.0
_EDGE_KM = 100.0  # over which one area fades into the next
_MAX_AUTHORS = 50_000
_RIDGE = 0.3
_STEPS = 6


def tf_idf(words: csr_array) -> csr_array:
    """Word counts, damped, weighed by rarity and scaled to rows of length 1."""
    authors, owner = np.count_nonzero(degrees(words)), row_of_entries(words)
    values = (1 + np.log(words.data)) * np.log((authors + 1) / np.bincount(words.indices)[words.indices])
    return with_values(words, values / np.sqrt(np.bincount(owner, values**2))[owner]).astype(np.float32)


class Dialects:
    """A ridge regression from a user's words to how near she lives to each of the most populous areas."""

    def __init__(self, words: csr_array, known: Ints32, keys: Ints) -> None:
        authors = np.flatnonzero((degrees(words) > 0) & (known != NO_CITY))
        authors = authors[np.argsort(keys[authors], kind="stable")[:_MAX_AUTHORS]]
        km = _km_to_areas(known[authors])
        nearness = ((1 + (km[known[authors]] / _AREA_KM) ** 2) ** -2).astype(np.float32)
        self._words = words
        self._usual = nearness.sum(axis=0) / max(len(authors), 1)
        self._weights = _ridge(words[authors], nearness - self._usual)
        self._areas_of_city = (1 + (km / _EDGE_KM) ** 2) ** -2
        self._areas_of_city /= self._areas_of_city.sum(axis=1, keepdims=True)

    def features(self, users: Ints, cities: Ints32) -> Floats:
        """How much each user's words favour the area of each of her `cities`: as is, and for its size."""
        lean = 3 * (self._words[users] @ self._weights)
        leans = np.stack([lean, lean / np.sqrt(self._usual + 0.005)], axis=2)
        return np.asarray(self._areas_of_city[cities] @ leans)


def _km_to_areas(homes: Ints32) -> Floats:
    """The chord from every city to each area's centre: the commonest of `homes` that no area covers yet."""
    points, left = atlas().points, np.bincount(homes, minlength=len(atlas()))
    km = np.empty((len(points), 0))
    while km.shape[1] < _AREAS and left.any():
        km = np.column_stack([km, RADIUS_KM * np.linalg.norm(points - points[left.argmax()], axis=1)])
        left[km[:, -1] < _AREA_KM] = 0
    return km


def _ridge(rows: csr_array, targets: Floats32) -> Floats32:
    """Weights by (word, area), from a few steps of conjugate gradients on the dual, all areas at once."""
    dual, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    error = (residual**2).sum(axis=0)
    for _ in range(_STEPS):
        image = rows @ (rows.T @ direction) + _RIDGE * direction
        length = error / ((direction * image).sum(axis=0) + 1e-20)
        dual += length * direction
        residual -= length * image
        error, before = (residual**2).sum(axis=0), error
        direction = residual + error / (before + 1e-20) * direction
    return np.asarray(rows.T @ dual)
