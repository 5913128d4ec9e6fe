"""The probability that an inferred city is right, calibrated on known users who were hidden."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from index_store.arrays import Floats, Ints, Ints32
from index_store.homes.evidence import NO_CITY
from index_store.homes.learn import fit_choice


class Guesses(NamedTuple):
    """For some users: a city or NO_CITY, and the signs by which to judge it."""

    city: Ints32
    share: Floats  # of the method's belief that went to that city
    known_friends: Floats
    friends: Ints
    words: Ints

    def signs(self) -> Floats:
        belief = [np.log(self.share + 0.01), -np.log(1.01 - self.share)]
        amounts = [np.log1p(self.known_friends), np.log1p(self.friends), np.log1p(self.words)]
        return np.column_stack([np.ones(len(self.city)), *belief, self.known_friends == 0, *amounts])


# Until there are enough known users to fit: a lone friend's city is a little under even odds.
_PRIOR = np.array([-1.4, 1.0, 0.2, -0.5, 0.5, 0.0, 0.0])


def joined(parts: list[Guesses]) -> Guesses:
    return Guesses(*map(np.concatenate, zip(*parts, strict=True)))


def confidence(guesses: Guesses, rehearsed: list[tuple[Guesses, Ints32]]) -> Floats:
    """How often guesses like each of these were right in `rehearsed`, pairs of (guesses, true cities)."""
    weights = _PRIOR
    if rehearsed:
        past, truth = joined([pair[0] for pair in rehearsed]), np.concatenate([pair[1] for pair in rehearsed])
        answered = past.city != NO_CITY
        signs, right = past.signs()[answered].astype(np.float32), (past.city == truth)[answered]
        # Logistic regression is a choice between "right", with these signs, and "wrong", with none.
        options = np.stack([signs, np.zeros_like(signs)], axis=1)
        outcomes = np.column_stack([right, ~right])
        weights = fit_choice(options, np.ones_like(outcomes), outcomes, _PRIOR)
    return np.where(guesses.city == NO_CITY, 0.0, expit(guesses.signs() @ weights))
