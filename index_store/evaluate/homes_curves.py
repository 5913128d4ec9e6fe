"""The curves of Xu et al.'s figures 1, 2, 3 and 5."""

from typing import NamedTuple

import numpy as np

from index_store.arrays import Bools, Floats
from index_store.evaluate.homes import Answers, known_places
from index_store.homes.cities import atlas
from index_store.homes.evidence import Evidence
from index_store.homes.graph import degrees, friend_graph, row_of_entries
from index_store.homes.proximity import cosines, social_proximity
from index_store.sphere import arcs_km, vectors
from index_store.updates import NOWHERE

_KM_EDGES = np.geomspace(1, 20_100, 27)
_PROXIMITY_BINS = 20
_SAMPLED_PAIRS = 2_000_000
_FEW = 20  # pairs in a bin, under which it is noise and is left out


class Curve(NamedTuple):
    x: Floats
    y: Floats


class Observations(NamedTuple):
    """The paper's section 4.1, over pairs of users whose homes are both known."""

    friendship: Curve  # the probability of being friends, by km apart
    social: Curve  # the probability that two friends share a city, by the Jaccard index of their friends
    text: Curve  # the same, by the cosine of their words
    visual: Curve


def observe(evidence: Evidence) -> Observations:
    places, friends = known_places(evidence), friend_graph(evidence)
    known = places != NOWHERE
    points = np.zeros((evidence.users, 3))
    points[known] = vectors(places[known])
    cities = np.zeros(evidence.users, np.int32)
    cities[known] = atlas().under(points[known])
    a, b = row_of_entries(friends), friends.indices
    pairs, same = known[a] & known[b] & (a < b), cities[a] == cities[b]
    content = []
    for words in (evidence.text, evidence.visual):
        speaks = degrees(words) > 0
        both = pairs & speaks[a] & speaks[b]
        content.append(_same_city(cosines(friends, words)[both], same[both]))
    return Observations(
        _friendship(arcs_km(points[a[pairs]], points[b[pairs]]), points[known]),
        _same_city(social_proximity(friends)[pairs], same[pairs]),
        *content,
    )


def accuracy_by_distance(answers: Answers) -> Curve:
    """The share of scored users who were placed within each distance."""
    km = np.geomspace(1, _KM_EDGES[-1], 200)
    return Curve(km, np.searchsorted(np.sort(answers.errors_km()), km, side="right") / len(answers.city))


def _friendship(friends_km: Floats, points: Floats) -> Curve:
    """Friends over all pairs at each distance. The latter are too many to count, so they are sampled."""
    rng, users = np.random.default_rng(0), len(points)
    a = rng.integers(users, size=_SAMPLED_PAIRS)
    b = (a + rng.integers(1, users, size=_SAMPLED_PAIRS)) % users
    friends, sampled = (
        np.histogram(km.clip(min=_KM_EDGES[0]), _KM_EDGES)[0]
        for km in (friends_km, arcs_km(points[a], points[b]))
    )
    shown = (friends > 0) & (sampled >= _FEW)
    pairs = sampled[shown] * (users * (users - 1) / 2 / _SAMPLED_PAIRS)
    return Curve(np.sqrt(_KM_EDGES[:-1] * _KM_EDGES[1:])[shown], friends[shown] / pairs)


def _same_city(proximity: Floats, same: Bools) -> Curve:
    bins = np.minimum((proximity * _PROXIMITY_BINS).astype(np.int64), _PROXIMITY_BINS - 1)
    pairs = np.bincount(bins)
    shown = pairs >= _FEW
    return Curve(*(np.bincount(bins, values)[shown] / pairs[shown] for values in (proximity, same)))
