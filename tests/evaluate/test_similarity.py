import numpy as np
import pytest

from index_store import measures
from index_store.errors import GeokinError
from index_store.evaluate import paper
from index_store.evaluate.similarity import Setting, experiment, methods_of, wilson
from index_store.evaluate.splits import halves, population_of, sample
from index_store.linking.match import Posts
from index_store.measures import qtd
from index_store.places import pack
from stream_app.cli.file_options import Files
from stream_app.evaluate.posts import posts_by_user


def town(users=30, posts=12):
    rng = np.random.default_rng(0)
    venues = pack(40.7 + rng.random(25) / 10, -74 + rng.random(25) / 10)
    return {
        f"u{user}": Posts(rng.choice(rng.choice(venues, 6), posts + user), rng.permutation(posts + user) + 1)
        for user in range(users)
    }


def accuracies(trial):
    return {result.measure: result.accuracy for result in trial.results}


def test_accuracy_equals_a_plain_count_of_ranks():
    posts, rng = town(), np.random.default_rng(4)
    population = population_of(
        halves([posts[name] for name in sample(posts, 30, 10, rng)], "random", 0.5, rng)
    )
    profiles = [population.profile(user) for user in range(60)]
    found = experiment(posts, methods_of(measures.NAMES), Setting(k=2), {}, 20, seed=4)
    for name, accuracy in accuracies(found.base).items():
        hits, distance = 0, measures.named(name).distance
        for query in range(1, 40, 2):
            row = np.round([distance(profiles[query], other) for other in profiles], 9)
            hits += (np.delete(row, query) <= row[query - 1]).sum() <= 2
        assert accuracy == hits / 20, name


@pytest.mark.parametrize(("k", "accuracy"), [(4, 0), (5, 1)])
def test_a_tie_is_a_miss(k, accuracy):
    same = {name: Posts(pack([40.7] * 10, [-74] * 10), np.arange(1, 11)) for name in "abc"}
    found = experiment(same, methods_of(["overlap", "cmd"]), Setting(k=k), {}, 300, 0)
    assert accuracies(found.base) == {"overlap": accuracy, "cmd": accuracy}


@pytest.mark.parametrize("split", ["random", "time"])
def test_a_split_shares_out_every_post_once(split):
    user = town()["u8"]
    first, second = halves([user], split, 0.7, np.random.default_rng(0))
    assert (len(first.places), len(second.places)) == (14, 6)
    assert sorted([*zip(*first, strict=True), *zip(*second, strict=True)]) == sorted(zip(*user, strict=True))
    assert (first.times.max() < second.times.min()) == (split == "time")


def test_the_seed_decides_the_result_whatever_the_order_of_users_and_posts():
    posts, methods = town(), methods_of(["cmd", "mnd", "hausdorff"])
    backwards = {name: Posts(places[::-1], times[::-1]) for name, (places, times) in reversed(posts.items())}
    first, again, other = (
        accuracies(experiment(users, methods, Setting(users=20), {}, 20, seed).base)
        for users, seed in ((posts, 1), (backwards, 1), (posts, 2))
    )
    assert first == again != other


def test_sweeps_keep_to_what_the_data_allows():
    untimed = {name: Posts(places, times * 0) for name, (places, times) in town().items()}
    sweeps = {"users": (10, 100, 200), "threshold": (32, 500), "split": ("random", "time")}
    found = experiment(untimed, methods_of(["overlap"]), Setting(), sweeps, 300, 0)
    assert {name: [trial.setting.users for trial in trials] for name, trials in found.sweeps.items()} == {
        "users": [10, 30],
        "threshold": [10],
        "split": [30],
    }
    with pytest.raises(GeokinError, match="needs two users"):
        experiment(untimed, methods_of(["overlap"]), Setting(split="time"), {}, 300, 0)


def test_wilsons_interval_has_its_textbook_values():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
    assert wilson(0, 20) == pytest.approx((0, 0.1611), abs=1e-4)


def test_the_papers_qtd_is_on_the_box_to_depth_6():
    population, box = population_of(list(town().values())), (40.7, -74, 40.8, -73.9)
    exact = [qtd.distance(population.profile(0), population.profile(u), box, 6) for u in range(1, 30)]
    found = paper.BoxedTrees(population, box).nearest(0, 5)
    assert [distance for _, distance in found] == pytest.approx(sorted(exact)[:5])


@pytest.mark.parametrize(
    ("name", "percents"),
    [("foursquare-nyc", [34, 21, 83, 95, 98, 91]), ("gowalla-nyc", [12, 18, 43, 21, 65, 20])],
)
def test_public_data_gives_the_reference_accuracies_within_sampling_error(data, name, percents):
    posts = posts_by_user(Files((str(data / name / "posts.csv.gz"),)).posts(), 1000, lambda *_: None)
    methods = methods_of(["cmd", "hausdorff", "mnd", "qtd", "overlap"])
    methods["boxed"] = paper.methods(["qtd"], posts)["qtd"]
    found = experiment(posts, methods, Setting(), {}, 1000, 0)
    for result, percent in zip(found.base.results, percents, strict=True):
        low, high = wilson(3 * percent, 300)  # the reference figures are of 300 queries
        assert result.interval[0] <= high, result
        assert result.interval[1] >= low, result
