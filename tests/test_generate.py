from dataclasses import asdict

import numpy as np
import pytest
from pyarrow import csv
from scipy import sparse

from index_store.cells import FINEST, codes
from index_store.errors import GeokinError
from index_store.homes.cities import atlas
from index_store.places import pack
from index_store.sphere import RADIUS_KM, vectors
from stream_app.generate import generate

LEVELS = (10, 12, 14, 16, 18, 20)


def density(user, lat, lon):
    """The figures that decide how hard a search is, as medians over users of 5 posts or more."""
    user, places = np.unique(user, return_inverse=True)[1], pack(lat, lon)
    posts = np.bincount(user)
    figures = {
        "median posts": np.median(posts),
        "places per post": len(np.unique(places)) / len(places),
        "own places per post": len(np.unique(np.column_stack([user, places]), axis=0)) / len(places),
    }
    listed = np.flatnonzero(posts >= 5)
    sample = np.random.default_rng(0).choice(len(listed), 300, replace=False)
    overlap = 0
    for level in LEVELS:
        cell = np.unique(codes(places) >> 2 * (FINEST - level), return_inverse=True)[1]
        roots = sparse.csr_array((1 / posts[user], (user, cell))).sqrt()[listed]
        shared = (roots[sample] @ roots.T).toarray()
        figures[f"share met at level {level}"] = np.median((shared > 0).mean(axis=1))
        overlap = overlap + shared / len(LEVELS)
    figures["overlap to the 10th"] = np.median(1 - np.sort(overlap, axis=1)[:, -11])
    return figures


@pytest.fixture(scope="module")
def world():
    return generate(6000, city_size=1500, texts=True)


@pytest.fixture(scope="module")
def home_city(world):
    return atlas().at(pack(world.home_lat, world.home_lon))


@pytest.fixture(scope="module")
def post_city(world):
    return atlas().at(pack(world.post_lat, world.post_lon))


def test_a_city_is_as_dense_as_gowallas_new_york(data):
    table = csv.read_csv(data / "gowalla-nyc" / "posts.csv.gz")
    real = density(*(table[name].to_numpy() for name in ("user", "lat", "lon")))
    city = generate(7115, len(table) / 7115, city_size=7115)
    generated = density(city.post_user, city.post_lat, city.post_lon)
    for name in real:
        print(f"{name:24}{real[name]:8.2f}{generated[name]:8.2f}")
    assert generated == pytest.approx(real, rel=0.25)


def test_a_seed_decides_the_world_and_texts_change_nothing_else():
    first = asdict(generate(300, seed=1))
    np.testing.assert_equal(asdict(generate(300, seed=1, texts=True)) | {"post_text": None}, first)
    assert not np.array_equal(generate(300, seed=2).post_lat, first["post_lat"])


def test_posts_are_as_many_as_asked_in_time_order_and_heavy_tailed(world):
    posts = np.sort(np.bincount(world.post_user, minlength=6000))
    assert posts.sum() == 120_000
    assert posts[0] >= 1
    assert posts[-600:].sum() > posts.sum() / 2
    assert (np.diff(world.post_time) > 0).all()
    assert len(set(world.names)) == 6000


def test_more_users_make_more_real_cities_and_trips_are_rare(world, home_city, post_city):
    homes = vectors(pack(world.home_lat, world.home_lon))
    for centre in atlas().points[np.bincount(home_city).argsort()[-4:]]:
        assert (np.linalg.norm(homes - centre, axis=1) * RADIUS_KM < 40).sum() == 1500
    assert 0.005 < (post_city != home_city[world.post_user]).mean() < 0.1


def test_follows_are_distinct_mostly_local_and_of_every_kind(world, home_city):
    follows = set(zip(world.follower.tolist(), world.followee.tolist(), strict=True))
    assert len(follows) == len(world.follower) == pytest.approx(60_000, rel=0.1)
    assert (world.follower != world.followee).all()
    assert 0.4 < np.mean([(b, a) in follows for a, b in follows]) < 0.9
    assert 0.7 < (home_city[world.follower] == home_city[world.followee]).mean() < 0.95
    assert np.bincount(world.followee).max() > 300


def test_second_accounts_share_a_home_and_more_places_than_neighbours_do(world):
    first, second = world.second_accounts.T
    assert len(np.unique(world.second_accounts)) == 240
    np.testing.assert_array_equal(world.home_lat[first], world.home_lat[second])
    place = np.unique(pack(world.post_lat, world.post_lon), return_inverse=True)[1]
    visited = sparse.csr_array((np.ones(len(place)), (world.post_user, place))).sign()
    neighbour = (second + 4) % 6000
    assert (visited[first] * visited[second]).sum() > 5 * (visited[first] * visited[neighbour]).sum()


def test_texts_have_words_of_their_own_city(world, post_city):
    def words(city):
        return {word for i in np.flatnonzero(post_city == city) for word in world.post_text[i].split()}

    assert "#" + atlas()[0].name in words(0) - words(1)
    assert len(words(0) - words(1)) > 40
    assert "coffee" in words(0) & words(1)


@pytest.mark.parametrize(("users", "posts", "follows"), [(1, 20, 10), (2, 0, 0), (3, 0.4, 50), (51, 1, 1)])
def test_tiny_worlds_are_whole(users, posts, follows, tmp_path):
    tiny = generate(users, posts, follows_per_user=follows, city_size=25, texts=True)
    tiny.write_csv(tmp_path)
    assert len(csv.read_csv(tmp_path / "posts.csv")) == round(users * posts)
    assert set(tiny.follower) | set(tiny.followee) | set(tiny.post_user) <= set(range(users))


@pytest.mark.parametrize(
    "arguments", [{"users": 0}, {"users": 9, "posts_per_user": -1}, {"users": 10**6, "city_size": 1}]
)
def test_impossible_worlds_are_refused(arguments):
    with pytest.raises(GeokinError, match="city size"):
        generate(**arguments)


def test_files_hold_the_world_without_loss(world, tmp_path):
    world.write_csv(tmp_path / "new")
    posts, follows, homes = (
        csv.read_csv(tmp_path / "new" / f"{name}.csv") for name in ("posts", "follows", "homes")
    )
    names = np.array(world.names)
    assert posts["time"].type.tz == "UTC"
    np.testing.assert_array_equal(posts["time"].to_numpy(), world.post_time.astype("datetime64[us]"))
    assert posts.drop_columns("time").to_pydict() == {
        "user": names[world.post_user].tolist(),
        "lat": world.post_lat.tolist(),
        "lon": world.post_lon.tolist(),
        "text": world.post_text,
    }
    assert follows.to_pydict() == {
        "follower": names[world.follower].tolist(),
        "followee": names[world.followee].tolist(),
    }
    assert homes.to_pydict() == {
        "user": names[world.declared].tolist(),
        "lat": world.home_lat[world.declared].tolist(),
        "lon": world.home_lon[world.declared].tolist(),
    }
