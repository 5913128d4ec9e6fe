"""The cities where a user might live, and what speaks for each.

Several polls vote on a user's city: her friends, their friends, her words. The cities that do best over all
polls are her candidates. A candidate's features are its votes in each poll, and those for cities nearby.
"""

from typing import NamedTuple

import numpy as np

from index_store.arrays import Floats, Floats32, Ints, Ints32
from index_store.homes import dialects
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Evidence
from index_store.homes.graph import degrees, friend_graph, with_values
from index_store.homes.local_words import shared_words, word_votes
from index_store.homes.propagate import propagate
from index_store.homes.votes import Votes, gather, own_votes
from index_store.jit import kernel
from index_store.sphere import RADIUS_KM

CANDIDATES = 12
ROUNDS = 10
_REACHES_KM = (60.0, 200.0, 700.0)  # at which a vote for a nearby city counts a quarter

# What a vote is worth in each poll, until there are enough known users to fit: see `Polls`.
_POLL_PRIOR = (2.0, 0.0, 1.0, 0.0, 0.0, 1.0)


class Candidates(NamedTuple):
    city: Ints32  # by (user, candidate), ending in NO_CITY
    features: Floats32  # by (user, candidate, feature)
    known_friends: Floats
    friends: Ints
    words: Ints


class Network:
    """What the polls need that does not depend on whose home is known."""

    def __init__(self, evidence: Evidence) -> None:
        self.keys = evidence.keys
        self.friends = friend_graph(evidence)
        self.degree = degrees(self.friends)
        # A friend with many friends says less about each of them.
        self.discounted = with_values(
            self.friends, self.friends.data * self.degree[self.friends.indices] ** -0.5
        )
        words = shared_words(evidence)
        self.uses = with_values(words, np.ones(words.nnz))
        self.words = degrees(words)
        self.tf_idf = dialects.tf_idf(words)


class Polls:
    """What the network says, given these known homes."""

    def __init__(self, network: Network, known: Ints32) -> None:
        self._network = network
        friends, discounted = network.friends, network.discounted
        is_known, own = known != NO_CITY, own_votes(known)
        beliefs = propagate(discounted, known, ROUNDS)
        known_circles, circles = gather(friends, own), gather(discounted, beliefs)
        _scale(known_circles, is_known / (known_circles.mass.sum(axis=1) + 1))
        _scale(circles, 1 / (circles.mass.sum(axis=1) + 1e-300))
        _scale(beliefs, ~is_known * 1.0)
        self._polls = [
            (friends, own),  # her known friends
            (discounted, own),  # the same, with hubs discounted
            (discounted, beliefs),  # her unknown friends, where propagation puts them
            (friends, known_circles),  # the known friends of her known friends
            (friends, circles),  # all friends of friends
            (network.uses, word_votes(network.uses, known)),  # her local words
        ]
        self._dialects = dialects.Dialects(network.tf_idf, known, network.keys)
        self._residents = np.log(np.bincount(known[is_known], minlength=len(atlas())) + 0.5)

    def candidates(self, users: Ints) -> Candidates:
        results = [gather(weights, votes, users) for weights, votes in self._polls]
        voted, mass = np.stack([votes.city for votes in results]), np.stack([votes.mass for votes in results])
        cities, support = _support(voted, mass, atlas().points)
        totals = mass.sum(axis=2).T
        damped = (totals.astype(np.float32) + 0.3)[:, None, :, None]
        flat = len(users), CANDIDATES, support.shape[2] * support.shape[3]
        degree, residents = self._network.degree[users], self._residents[cities]
        sizes = [
            residents,
            residents**2 / 5,
            residents * np.log1p(degree)[:, None],
            np.log(atlas().population / 1e5 + 0.1)[cities],
        ]
        features = [
            np.log(1 + support).reshape(flat),
            (support / damped).reshape(flat),
            np.stack(sizes, axis=2),
            self._dialects.features(users, cities),
        ]
        joined = np.concatenate(features, axis=2, dtype=np.float32)
        return Candidates(cities, joined, totals[:, 0], degree, self._network.words[users])


def prior_weights() -> Floats:
    """Weights for the features that favour the city with most votes, and ask nothing of its surroundings."""
    votes = np.outer(_POLL_PRIOR, [1.0] + [0.0] * len(_REACHES_KM)).ravel()
    return np.concatenate([votes, np.zeros(len(votes) + 4 + dialects.FEATURES)])


def _scale(votes: Votes, factors: Floats) -> None:
    votes.mass[:] *= factors[:, None]


@kernel
def _support(voted: Ints32, mass: Floats, points: Floats) -> tuple[Ints32, Floats32]:
    """Each user's candidates, and by (user, candidate, poll) the votes for it, then within each reach of it.

    `voted` and `mass` are by (poll, user, slot). Candidates are the cities with the largest sum of shares.
    """
    polls, users, slots = voted.shape
    cities = np.full((users, CANDIDATES), NO_CITY, np.int32)
    support = np.zeros((users, CANDIDATES, polls, 1 + len(_REACHES_KM)), np.float32)
    named, place_of = np.empty(polls * slots, np.int32), np.full(len(points), -1)
    votes, shares = np.zeros((polls * slots, polls)), np.zeros(polls * slots)
    for user in range(users):
        count = 0
        for poll in range(polls):
            total = mass[poll, user].sum()
            for slot in range(slots):
                city = voted[poll, user, slot]
                if city == NO_CITY:
                    break
                if place_of[city] < 0:
                    place_of[city], named[count], votes[count], shares[count] = count, city, 0.0, 0.0
                    count += 1
                votes[place_of[city], poll] = mass[poll, user, slot]
                shares[place_of[city]] += mass[poll, user, slot] / total
        for rank in range(min(count, CANDIDATES)):
            best = shares[:count].argmax()
            cities[user, rank], shares[best] = named[best], -1.0
            for poll in range(polls):
                support[user, rank, poll, 0] = votes[best, poll]
            for other in range(count):
                chord = 0.0
                for axis in range(3):
                    chord += (points[named[best], axis] - points[named[other], axis]) ** 2
                for reach, km in enumerate(_REACHES_KM):
                    fade = 1 / (1 + chord * (RADIUS_KM / km) ** 2) ** 2
                    for poll in range(polls):
                        support[user, rank, poll, 1 + reach] += fade * votes[other, poll]
        for other in range(count):
            place_of[named[other]] = -1
    return cities, support
