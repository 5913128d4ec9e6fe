"""Finds, in live `overlap` lists, the pairs that pass the match rule's screen."""

from typing import NamedTuple

import numpy as np

from index_store.arrays import Ints, Ints32
from index_store.linking import match
from index_store.population import Population
from index_store.search.lists import Lists
from index_store.search.measure import Index
from index_store.search.nearest import search_index
from index_store.search.shortlists import OPEN, TICKS


class Candidate(NamedTuple):
    user: int
    other: int
    distance: float
    runner_up: float


def candidates(population: Population, index: Index, lists: Lists) -> list[Candidate]:
    """One for each user whose list is kept. Her partner's may be another worker's, and is then searched."""
    count, rows = len(population), lists.shortlists
    users = np.flatnonzero(population.listed[:count] & (rows.size[:count] > 0))
    users = users[match.stands_out(_head(population, users, rows.ticks[users, :2], rows.size[users]))]
    others, hers = _exact_heads(population, index, lists, users)
    back, theirs = _exact_heads(population, index, lists, others)
    passed = (back == users) & match.screen(hers, theirs)
    columns = users, others, np.asarray(hers.distance), np.minimum(hers.runner_up, theirs.runner_up)
    return list(map(Candidate, *(column[passed].tolist() for column in columns)))


def _exact_heads(population: Population, index: Index, lists: Lists, users: Ints) -> tuple[Ints, match.Head]:
    rows = lists.shortlists
    nearest, ticks, size = rows.who[users, 0].astype(np.int64), rows.ticks[users, :2], rows.size[users]
    unknown = (size < 2) & (rows.horizon[users] != OPEN)
    if unknown.any():
        found = search_index(index, population, users[unknown], 2, population.listed)
        nearest[unknown], ticks[unknown], size[unknown] = found.who[:, 0], found.ticks, found.size
    return nearest, _head(population, users, ticks, size)


def _head(population: Population, users: Ints, ticks: Ints, size: Ints32) -> match.Head:
    distances = np.where(np.arange(2) < size[:, None], ticks / TICKS, match.ABSENT)
    return match.Head(distances[:, 0], distances[:, 1], population.places.rows.size[users].astype(np.int64))
