"""Xu et al.'s method: each user lives in the city with her largest share after propagation."""

from index_store.arrays import Floats, Ints, Ints32
from index_store.homes.confidence import Guesses, confidence
from index_store.homes.evidence import NO_CITY, Evidence
from index_store.homes.graph import degrees, friend_graph
from index_store.homes.learn import rehearsals
from index_store.homes.options import Options
from index_store.homes.propagate import propagate
from index_store.homes.proximity import transitions

ROUNDS = 20


def infer(evidence: Evidence, known: Ints32, users: Ints, options: Options) -> tuple[Ints32, Floats]:
    """The city of each of `users`, and its confidence."""
    friends = friend_graph(evidence)
    weights, degree = transitions(friends, evidence, options), degrees(friends)
    words = degrees(evidence.text) + degrees(evidence.visual)

    def guess(known: Ints32, users: Ints) -> Guesses:
        shares = propagate(weights, known, ROUNDS)
        known_friends = friends @ (known != NO_CITY)
        city, share = shares.city[users, 0], shares.mass[users, 0]
        return Guesses(city, share, known_friends[users], degree[users], words[users])

    rehearsed = [
        (guess(rest, hidden), known[hidden]) for rest, hidden in rehearsals(known, evidence.keys, degree > 0)
    ]
    guesses = guess(known, users)
    return guesses.city, confidence(guesses, rehearsed)
