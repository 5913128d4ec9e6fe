"""The default method: a model fitted on the known users chooses among each user's candidate cities."""

import numpy as np

from index_store.arrays import Floats, Ints, Ints32
from index_store.homes.candidates import Candidates, Network, Polls, prior_weights
from index_store.homes.cities import atlas
from index_store.homes.confidence import Guesses, confidence, joined
from index_store.homes.evidence import NO_CITY, Evidence
from index_store.homes.learn import choice_chances, fit_choice, rehearsals
from index_store.sphere import RADIUS_KM

NEAR_KM = 161.0  # 100 miles, the customary bound for a near miss
_NEAR_WORTH = 3.0  # of being that near, where being in the very city is worth 1 more
_BATCH = 4096  # users whose features are in memory at once


def infer(evidence: Evidence, known: Ints32, users: Ints) -> tuple[Ints32, Floats]:
    """The city of each of `users`, and its confidence."""
    network = Network(evidence)
    weights, rehearsed = _learn(network, known)
    polls = Polls(network, known)
    batches = (users[start : start + _BATCH] for start in range(0, len(users), _BATCH))
    guesses = joined([_choose(polls.candidates(batch), weights) for batch in batches])
    return guesses.city, confidence(guesses, rehearsed)


def _learn(network: Network, known: Ints32) -> tuple[Floats, list[tuple[Guesses, Ints32]]]:
    """The features' weights, and how they do on the known users: pairs of (guesses, true cities)."""
    usable = (network.degree > 0) | (network.words > 0)
    folds = [
        (Polls(network, rest).candidates(hidden), known[hidden])
        for rest, hidden in rehearsals(known, network.keys, usable)
    ]
    weights = prior_weights()
    if folds:
        features = np.concatenate([found.features for found, _ in folds])
        offered = np.concatenate([found.city != NO_CITY for found, _ in folds])
        right = np.concatenate([found.city == truth[:, None] for found, truth in folds])
        weights = fit_choice(features, offered, right, weights)
    return weights, [(_choose(found, weights), truth) for found, truth in folds]


def _choose(found: Candidates, weights: Floats) -> Guesses:
    """The candidate worth most on average: three likely neighbours beat one slightly likelier loner."""
    offered, points = found.city != NO_CITY, atlas().points[found.city]
    chances = choice_chances(found.features, offered, weights)
    near = points @ points.transpose(0, 2, 1) > np.cos(NEAR_KM / RADIUS_KM)
    worth = (chances + _NEAR_WORTH * np.einsum("uab,ub->ua", near, chances)) * offered
    best = np.arange(len(worth)), worth.round(9).argmax(axis=1)  # a tie goes to the first, not to rounding
    return Guesses(found.city[best], chances[best], found.known_friends, found.friends, found.words)
