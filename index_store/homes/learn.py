"""Learning from the known users: hide some, predict them as if they were unknown, and fit to the outcome."""

from collections.abc import Iterator

import numpy as np

from index_store.arrays import Bools, Floats, Floats32, Ints, Ints32
from index_store.homes.evidence import NO_CITY

FOLDS = 8
MAX_EXAMPLES = 10_000  # more did not help
MIN_EXAMPLES = 100  # fewer say less than the prior does
STIFFNESS = 3.0  # of the pull towards the prior weights
_STEPS = 25
_CONVERGED = 1e-3  # gain in log-likelihood that a further step would bring


def rehearsals(known: Ints32, keys: Ints, usable: Bools) -> Iterator[tuple[Ints32, Ints]]:
    """Pairs of (`known` less some users, those users), for `usable` users with a known home.

    A user's key alone decides whom she is hidden with, so a change elsewhere leaves her example as it was.
    """
    users = np.flatnonzero(usable & (known != NO_CITY))
    users = users[np.lexsort((keys[users], keys[users] % FOLDS))[:MAX_EXAMPLES]]
    if len(users) >= MIN_EXAMPLES:
        for fold in np.unique(keys[users] % FOLDS):
            hidden, rest = users[keys[users] % FOLDS == fold], known.copy()
            rest[hidden] = NO_CITY
            yield rest, hidden


def choice_chances(features: Floats32, offered: Bools, weights: Floats) -> Floats:
    """The conditional logit: for features by (case, option, feature), each offered option's probability."""
    scores = np.where(offered, np.einsum("cof,f->co", features, weights), -1e30)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True) * offered)


def fit_choice(features: Floats32, offered: Bools, right: Bools, prior: Floats) -> Floats:
    """The weights that best explain which option was right, held near `prior`. Cases with none are left out.

    The loss is strictly convex, so a small change to the examples is a small change to the weights. Trees
    or a network would move unrelated users' homes on every run.
    """
    cases = right.any(axis=1)
    if cases.sum() < MIN_EXAMPLES:
        return prior
    features, offered, right = features[cases], offered[cases], right[cases]

    def judge(weights: Floats) -> tuple[float, Floats]:
        chances = choice_chances(features, offered, weights)
        return STIFFNESS / 2 * np.sum((weights - prior) ** 2) - np.log(chances[right] + 1e-300).sum(), chances

    weights, (loss, chances) = prior, judge(prior)
    for _ in range(_STEPS):  # Newton's method
        slope = np.einsum("cof,co->f", features, chances - right) + STIFFNESS * (weights - prior)
        step = np.linalg.solve(_spread(features, chances) + STIFFNESS * np.eye(len(prior)), slope)
        if slope @ step / 2 < _CONVERGED:
            return np.asarray(weights - step)
        while (trial := judge(weights - step))[0] > loss:
            step /= 2
        weights, (loss, chances) = weights - step, trial
    return weights


def _spread(features: Floats32, chances: Floats) -> Floats:
    """The covariance of the features within each case, summed. It only steers, so float32 will do."""
    shares = chances.astype(np.float32)
    centred = features - shares[:, None, :] @ features
    centred *= np.sqrt(shares)[:, :, None]
    flat = centred.reshape(-1, features.shape[2])
    return np.asarray(flat.T @ flat, np.float64)
