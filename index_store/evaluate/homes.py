"""Xu et al.'s section 5: hide some known users, predict their homes with each method, and score them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from index_store.arrays import Bools, Floats, Ints, Ints32
from index_store.errors import GeokinError
from index_store.evaluate import baselines
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Evidence, Source
from index_store.homes.graph import degrees, friend_graph
from index_store.homes.known import known_homes
from index_store.homes.options import Options
from index_store.homes.predict import predict
from index_store.homes.rerank import NEAR_KM
from index_store.sphere import arcs_km, vectors
from index_store.updates import NOWHERE

# Which hidden users are scored: those with a friend, those with words, or those with either.
Among = Literal["friends", "words", "either"]

DEFAULT, GRAPH_ONLY, WORDS_ONLY = "default", "default, graph only", "default, words only"
PAPER, SOCIAL, CONTENT = "paper", "paper, social", "paper, content"
FIND_ME, UDI = "FindMe", "UDI"
# The paper's tables 1 and 2.
TABLES = {
    "Against the baselines": (DEFAULT, PAPER, FIND_ME, UDI),
    "Friends, words or both": (DEFAULT, GRAPH_ONLY, WORDS_ONLY, PAPER, SOCIAL, CONTENT),
}

_CONFIDENCE_BINS = 10


@dataclass(frozen=True)
class Trial:
    visible: Evidence  # with no trace of where any hidden user is
    users: Ints  # the hidden users who are scored
    truth: Ints  # their places


@dataclass(frozen=True)
class Answers:
    """A method's answer for each scored user."""

    city: Ints32
    confidence: Floats | None
    truth: Ints

    def errors_km(self) -> Floats:
        """From the predicted city's centre to the true home; infinite where there is no answer."""
        km = arcs_km(atlas().points[self.city], vectors(self.truth))
        return np.where(self.city == NO_CITY, np.inf, km)


@dataclass(frozen=True)
class Scores:
    """Shares are of all scored users, so no answer is a miss. Distances are over the answers, if any."""

    city: float
    region: float
    within_161_km: float
    aed_80_km: float | None  # the mean error of the best 80%
    aed_100_km: float | None
    median_km: float | None
    coverage: float
    calibration_error: float | None


def known_places(evidence: Evidence) -> Ints:
    """Each user's declared place, or the centre of the city that her posts show, or NOWHERE."""
    homes = known_homes(evidence)
    return np.where(homes.source == Source.POSTS, atlas().places[homes.city], evidence.declared)


def has_words(evidence: Evidence) -> Bools:
    return np.asarray(degrees(evidence.text) + degrees(evidence.visual) > 0)


def usual_among(evidence: Evidence) -> Among:
    """Words, if anyone has some, so that methods with and without them are compared on the same users."""
    return "words" if has_words(evidence).any() else "friends"


def hide(evidence: Evidence, share: float, seed: int, among: Among) -> Trial:
    """Take the declared home and the located posts from a random share of the known users."""
    places = known_places(evidence)
    known = np.flatnonzero(places != NOWHERE)
    count = round(share * len(known))
    if not 0 < count < len(known):
        raise GeokinError(
            f"cannot hide {share:.0%} of {len(known)} users with a known home and leave some: "
            "give more homes with --homes, or change --hide"
        )
    hidden = np.zeros(evidence.users, np.bool_)
    hidden[np.random.default_rng(seed).permutation(known)[:count]] = True
    friendly, wordy = degrees(friend_graph(evidence)) > 0, has_words(evidence)
    users = np.flatnonzero(hidden & {"friends": friendly, "words": wordy, "either": friendly | wordy}[among])
    if not len(users):
        lacking = "friends or words" if among == "either" else among
        raise GeokinError(
            f"none of the {count} hidden users has {lacking}: give --follows, or posts with text"
        )
    kept = ~hidden[evidence.post_owners]
    visible = replace(
        evidence,
        declared=np.where(hidden, NOWHERE, evidence.declared),
        post_owners=evidence.post_owners[kept],
        post_places=evidence.post_places[kept],
    )
    return Trial(visible, users, places[users])


def methods(evidence: Evidence) -> list[str]:
    """The methods that this evidence can tell apart."""
    if has_words(evidence).any():
        return [DEFAULT, GRAPH_ONLY, WORDS_ONLY, PAPER, SOCIAL, CONTENT, FIND_ME, UDI]
    return [DEFAULT, PAPER, SOCIAL, CONTENT, FIND_ME, UDI]


def answer(trial: Trial, method: str, options: Options) -> Answers:
    """What `method` says of the scored users. `options` gives the paper's method its parameters."""
    evidence = trial.visible
    if method in (FIND_ME, UDI):
        baseline = baselines.find_me if method == FIND_ME else baselines.udi
        return Answers(baseline(evidence, known_places(evidence), trial.users), None, trial.truth)
    if method == GRAPH_ONLY:
        silence = csr_array((evidence.users, 0))
        evidence = replace(evidence, text=silence, visual=silence)
    elif method == WORDS_ONLY:
        evidence = replace(evidence, followers=evidence.followers[:0], followees=evidence.followees[:0])
    alphas = {PAPER: options.alpha, SOCIAL: 0.0, CONTENT: 1.0}
    options = replace(options, method="paper", alpha=alphas[method]) if method in alphas else Options()
    homes = predict(evidence, options)
    return Answers(homes.city[trial.users], homes.confidence[trial.users], trial.truth)


def pooled(runs: Sequence[Answers]) -> Answers:
    """The answers of several trials, as one."""
    confidences = [run.confidence for run in runs if run.confidence is not None]
    return Answers(
        np.concatenate([run.city for run in runs]),
        np.concatenate(confidences) if confidences else None,
        np.concatenate([run.truth for run in runs]),
    )


def score(answers: Answers) -> Scores:
    truth, answered, errors = atlas().at(answers.truth), answers.city != NO_CITY, answers.errors_km()
    right, km = answers.city == truth, np.sort(errors[answered])
    calibration = None
    if answers.confidence is not None and len(km):
        calibration = calibration_error(answers.confidence[answered], right[answered])
    return Scores(
        city=float(right.mean()),
        region=float((answered & (atlas().regions[answers.city] == atlas().regions[truth])).mean()),
        within_161_km=float((errors <= NEAR_KM).mean()),
        aed_80_km=float(km[: round(0.8 * len(km))].mean()) if len(km) else None,
        aed_100_km=float(km.mean()) if len(km) else None,
        median_km=float(np.median(km)) if len(km) else None,
        coverage=float(answered.mean()),
        calibration_error=calibration,
    )


def calibration_error(confidence: Floats, right: Bools) -> float:
    """The gap between confidence and accuracy in ten equal bins of confidence, averaged over users."""
    bins = np.minimum((confidence * _CONFIDENCE_BINS).astype(np.int64), _CONFIDENCE_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))
