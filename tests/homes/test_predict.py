from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import logsumexp

from index_store.evaluate.homes import calibration_error
from index_store.homes import learn
from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Source
from index_store.homes.options import Options
from index_store.homes.predict import predict
from index_store.homes.words import word_counts
from index_store.places import pack
from index_store.updates import NOWHERE
from tests.homes.worlds import BERGEN, BOTH_METHODS, LIMA, PARIS, TOKYO, World, random_parts

each_method = pytest.mark.parametrize("options", BOTH_METHODS, ids=lambda options: options.method)


@pytest.fixture(scope="module")
def town():
    """Enough known users to fit a model."""
    return random_parts(1, users=4000, cities=20, follows=8000)


@each_method
@pytest.mark.parametrize(("first", "second"), [(TOKYO, BERGEN), (BERGEN, TOKYO)])
def test_she_lives_where_most_of_her_friends_do(options, first, second):
    homes = {"a": first, "b": second, "c": second}

    def cities(*followees):
        return World(homes, [("she", followee) for followee in followees], others=["she"]).cities(options)

    assert cities()["she"] is None
    assert cities("a")["she"] == cities()["a"]
    assert cities("a", "b", "c")["she"] == cities()["b"]


@each_method
def test_a_mutual_follow_outweighs_a_one_way_one_however_often_that_is_repeated(options):
    follows = [("she", "a")] * 3 + [("she", "b"), ("b", "she"), ("she", "she")]
    follows += [("c", "a"), ("d", "b")]  # The paper's equation 6 gives a user's only friend all her weight.
    assert World({"a": TOKYO, "b": BERGEN}, follows).cities(options)["she"] == "Bergen"


@each_method
def test_a_home_passes_through_unknown_users_but_not_to_strangers(options):
    world = World({"a": LIMA}, [("b", "a"), ("b", "c"), ("d", "c"), ("x", "y")])
    assert world.cities(options) == dict.fromkeys("abcd", "Lima") | {"x": None, "y": None}
    homes = predict(world.evidence, options)
    assert list(homes.source) == [Source.DECLARED] + [Source.INFERRED] * 3 + [Source.NONE] * 2
    assert list(homes.confidence[[0, 4, 5]]) == [1, 0, 0]
    assert 1 > homes.confidence[1] > homes.confidence[3] > 0


@each_method
def test_with_no_known_home_or_no_user_nobody_has_one(options):
    assert World(follows=[("a", "b")]).cities(options) == {"a": None, "b": None}
    assert World().cities(options) == {}


def test_posts_give_a_home_only_when_they_are_clear_and_none_is_declared():
    visits = {
        "clear": [PARIS] * 3 + [LIMA] * 2,
        "few": [PARIS] * 4,
        "torn": [PARIS, LIMA] * 10,
        "declared": [PARIS] * 9,
    }
    world = World({"declared": TOKYO}, posts=[(user, at) for user, hers in visits.items() for at in hers])
    assert world.cities() == {"clear": "Paris", "declared": "Tokyo", "few": None, "torn": None}
    homes = predict(world.evidence, Options())
    assert (homes.source[0], homes.confidence[0]) == (Source.POSTS, 4 / 7)


def test_local_words_alone_give_a_home_and_common_ones_do_not():
    world = World(
        {"a": PARIS, "b": TOKYO, "c": LIMA},
        texts={"a": "the louvre", "b": "the 渋谷駅", "c": "the", "she": "今日は渋谷へ", "mute": "the end"},
        images={"c": [5], "he": [5]},
    )
    cities = world.cities()
    assert (cities["she"], cities["he"], cities["mute"]) == ("Tokyo", "Lima", None)


@each_method
def test_the_order_of_follows_changes_nothing(options, town):
    forwards = predict(World(**town[0]).evidence, options)
    backwards = predict(World(**town[0] | {"follows": town[0]["follows"][::-1]}).evidence, options)
    assert (forwards.city == backwards.city).all()
    assert (forwards.confidence == backwards.confidence).all()


@each_method
def test_newcomers_who_renumber_everyone_move_nobody(options, town):
    before = World(**town[0]).cities(options)
    after = World(**town[0] | {"follows": [*town[0]["follows"], ("a", "b")]}).cities(options)
    assert after == before | {"a": None, "b": None}


@each_method
def test_one_new_follow_moves_hardly_anyone(options, town):
    before = World(**town[0]).cities(options)
    new = tuple(town[0]["homes"])[:2]
    after = World(**town[0] | {"follows": [*town[0]["follows"], new]}).cities(options)
    assert sum(before[user] != after[user] for user in before) <= 5


@each_method
def test_confidence_is_calibrated(options, town):
    world = World(**town[0])
    homes = predict(world.evidence, options)
    right = homes.city == atlas().at(pack(*np.transpose([town[1][name] for name in world.names])))
    inferred = homes.source == Source.INFERRED
    assert homes.confidence[inferred].std() > 0.15
    assert calibration_error(homes.confidence[inferred], right[inferred]) < 0.05


@each_method
def test_a_celebrity_costs_no_more_than_her_edges(options):
    """Work that grew with her followers squared would take 4e10 steps, and run into the timeout."""
    users = 200_000
    silence, declared = word_counts([b""] * users), np.full(users, NOWHERE)
    declared[0] = pack(*LIMA)
    evidence = replace(
        World().evidence,
        keys=np.arange(users),
        declared=declared,
        followers=np.arange(1, users),
        followees=np.zeros(users - 1, np.int64),
        text=silence,
        visual=silence,
    )
    cities = predict(evidence, options).city
    assert (cities == cities[0]).all()
    assert cities[0] != NO_CITY


def test_the_fit_finds_the_optimum_that_a_general_solver_does():
    rng = np.random.default_rng(2)
    features, prior = rng.normal(size=(400, 4, 3)).astype(np.float32), np.array([0.0, 5.0, 0.0])
    offered = np.arange(4) < rng.integers(2, 5, size=(400, 1))
    utility = np.where(offered, features @ [2, -1, 0] + rng.gumbel(size=(400, 4)), -np.inf)
    right = utility == utility.max(axis=1, keepdims=True)

    def loss(weights):
        scores = features @ weights
        pull = learn.STIFFNESS / 2 * ((weights - prior) ** 2).sum()
        return pull + (logsumexp(scores, axis=1, b=offered) - scores[right]).sum()

    assert learn.fit_choice(features, offered, right, prior) == pytest.approx(
        minimize(loss, prior).x, abs=1e-3
    )
