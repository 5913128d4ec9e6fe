import numpy as np
import pytest

from index_store.evaluate.matches import Rate, error_rates
from index_store.linking.match import Posts
from index_store.places import pack
from stream_app.cli.file_options import Files
from stream_app.evaluate.homes_evidence import standing_follows
from stream_app.evaluate.posts import posts_by_user


def regular(lat, times):
    return Posts(np.resize(pack(lat + np.arange(3) / 100, [10, 10, 10]), 60), times)


def test_twins_are_false_alarms_unless_one_follows_the_other_and_their_halves_hide_each_other():
    unknown = np.zeros(60, np.int64)
    posts = {name: regular(lat, unknown) for name, lat in zip("abcd", (10, 20, 30, 30), strict=True)}
    rates = error_rates(posts, set(), 1000, 20, [0])
    assert rates.false_alarms == Rate(4, 0.5, 0.5, 0.5)
    assert rates.recall.mean == 0.5
    assert rates.recall_by_time is None
    assert error_rates(posts, {("d", "c")}, 1000, 20, [0]).false_alarms.mean == 0


def test_a_user_who_moved_is_found_at_random_but_not_by_time():
    days = np.arange(1, 121) * 86_400_000_000
    moved = Posts(np.concatenate([regular(lat, None).places for lat in (20, 30)]), days)
    rates = error_rates({"stayed": regular(10, days[:60]), "moved": moved}, set(), 1000, 20, range(3))
    assert (rates.recall.mean, rates.recall_by_time.mean) == (1, 0.5)


@pytest.mark.parametrize(
    ("name", "recall"), [("foursquare-nyc", 0.78), ("gowalla-nyc", 0.2), ("gowalla-5k", 0.25)]
)
def test_the_rule_meets_its_targets_on_public_data(data, name, recall):
    follows = data / name / "follows.csv.gz"
    files = Files((str(data / name / "posts.csv.gz"),), str(follows) if follows.exists() else None)
    posts = posts_by_user(files.posts(), 1000, lambda *_: None)
    rates = error_rates(posts, standing_follows(files.follows()), 1000, 20, range(5))
    assert rates.false_alarms.mean <= 0.01
    assert rates.recall.mean >= recall
