"""The paper's method against a plain, dense version of it."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from index_store.errors import GeokinError
from index_store.homes import paper
from index_store.homes.evidence import NO_CITY
from index_store.homes.graph import friend_graph
from index_store.homes.known import known_homes
from index_store.homes.options import Options
from index_store.homes.predict import predict
from index_store.homes.propagate import propagate
from index_store.homes.proximity import transitions
from index_store.homes.votes import WIDTH, gather, own_votes
from tests.homes.worlds import PARIS, TOKYO, World, random_parts


def divide(a, b):
    return a / np.where(b == 0, 1, b)


def plain_cosines(counts):
    counts = counts.toarray().astype(float)
    unit = divide(counts, np.linalg.norm(counts, axis=1, keepdims=True))
    return unit @ unit.T


def plain_shares(evidence, known, options):
    follows = np.zeros((evidence.users,) * 2)
    follows[evidence.followers, evidence.followees] = 1
    np.fill_diagonal(follows, 0)
    ties = follows + follows.T
    circles = [set(np.flatnonzero(row)) for row in ties]
    social = np.array([[len(a & b) / max(len(a | b), 1) for b in circles] for a in circles])
    content = options.beta * plain_cosines(evidence.text) + (1 - options.beta) * plain_cosines(
        evidence.visual
    )
    proximity = options.alpha * content + (1 - options.alpha) * social
    weights = ties * np.exp(-((1 - proximity) ** 2) / (2 * options.sigma**2))
    transition = divide(weights, weights.sum(axis=0))
    shares = start = (known[:, None] == np.arange(WIDTH)).astype(float)
    for _ in range(paper.ROUNDS):
        shares = transition @ shares
        shares = divide(shares, shares.sum(axis=1, keepdims=True))
        shares[known != NO_CITY] = start[known != NO_CITY]
    return shares


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("alpha", "beta", "sigma"), [(0.5, 0.5, 0.5), (0, 1, 0.2), (1, 0, 0.3), (0.8, 0.3, 2)]
)
def test_propagation_matches_the_dense_version(seed, alpha, beta, sigma):
    evidence = World(**random_parts(seed, 60, WIDTH, follows=50 + 80 * seed, known=0.3)[0]).evidence
    options, known = Options("paper", alpha, beta, sigma), known_homes(evidence).city
    expected = plain_shares(evidence, known, options)

    votes = propagate(transitions(friend_graph(evidence), evidence, options), known, paper.ROUNDS)
    shares = np.zeros_like(expected)
    np.add.at(shares, (np.arange(60)[:, None], votes.city), votes.mass)
    assert shares == pytest.approx(expected, abs=1e-4)

    cities = predict(evidence, options).city
    assert ((cities == NO_CITY) == ~expected.any(axis=1)).all()
    assert expected[np.arange(60), cities] == pytest.approx(expected.max(axis=1), abs=1e-4)


def test_a_row_of_votes_keeps_its_heaviest_cities_in_order():
    rng = np.random.default_rng(0)
    weights, cities = (
        rng.integers(3, size=(20, 200)).astype(float),
        rng.integers(40, size=200, dtype=np.int32),
    )
    tally = weights @ np.eye(40)[cities]
    votes = gather(csr_array(weights), own_votes(cities))
    assert (votes.city == np.argsort(-tally, axis=1, kind="stable")[:, :WIDTH]).all()
    assert (votes.mass == -np.sort(-tally, axis=1)[:, :WIDTH]).all()


@pytest.mark.parametrize(("beta", "city"), [(0.9, "Paris"), (0.1, "Tokyo")])
def test_beta_weighs_text_against_visual_words(beta, city):
    world = World(
        {"a": PARIS, "b": TOKYO},
        [("she", "a"), ("she", "b"), ("c", "a"), ("d", "b")],
        texts={"she": "baguette", "a": "baguette"},
        images={"she": [7], "b": [7]},
    )
    assert world.cities(Options("paper", beta=beta))["she"] == city


@pytest.mark.parametrize(
    "bad", [{"alpha": 1.5}, {"beta": -1}, {"sigma": 0}, {"sigma": np.nan}, {"method": "x"}]
)
def test_options_out_of_range_are_refused_by_name(bad):
    with pytest.raises(GeokinError, match=next(iter(bad))):
        Options(**bad)
