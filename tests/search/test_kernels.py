import numpy as np
import pytest

from index_store import measures
from index_store.places import pack
from index_store.population import Population
from index_store.profile import Profile
from index_store.ragged import Ragged
from index_store.search.bounds import matching_bounds
from index_store.search.centres import GROUP, Centres, cmd_to_groups
from index_store.search.matching import GAVE_UP, Bench, match, points_of
from index_store.sphere import RADIUS_KM
from tests import plain
from tests.search.scenes import SCENES, venues, visits

mnd = measures.named("mnd").distance


def sets(scene, count):
    rng = np.random.default_rng(7)
    places = venues(rng, scene)
    return [visits(rng, places) for _ in range(count)]


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("name", ["mnd", "overlap", "qtd"])
def test_a_compiled_measure_equals_the_plain_one_from_either_side(name, scene):
    distance, points = measures.named(name).distance, sets(scene, 60)
    for a, b in zip(points[::2], points[1::2], strict=True):
        there = distance(Profile.of_points(a), Profile.of_points(b))
        assert there == pytest.approx(getattr(plain, name)(a, b), rel=1e-8, abs=1e-8, nan_ok=True)
        np.testing.assert_equal(distance(Profile.of_points(b), Profile.of_points(a)), there)


def test_mnd_is_symmetric_on_a_grid_where_many_pairs_tie():
    rng = np.random.default_rng(0)
    for _ in range(300):
        a, b = (Profile.of_points(rng.integers(-2, 3, (rng.integers(1, 9), 2)) * 0.01) for _ in "ab")
        assert mnd(a, b) == mnd(b, a)


@pytest.mark.parametrize("scene", SCENES)
def test_cmd_is_below_the_sketch_bound_which_is_below_mnd(scene):
    population = Population.of(
        {str(i): pack(*np.array(points).T) for i, points in enumerate(sets(scene, 40))}
    )
    bounds, profiles = matching_bounds(population), [population.profile(user) for user in range(40)]
    for user, a in enumerate(profiles):
        for bound, b in zip(bounds(user), profiles, strict=True):
            cmd = np.linalg.norm(a.centre - b.centre) * RADIUS_KM
            assert cmd * 0.9999 - 0.004 <= bound <= mnd(a, b)


@pytest.mark.parametrize("scene", SCENES)
def test_a_matching_gives_up_only_past_its_limit(scene):
    profiles, bench = [Profile.of_points(points) for points in sets(scene, 40)], Bench.for_places(25)
    stopped = 0
    for a in profiles:
        for b in profiles:
            assert match(points_of(a), points_of(b), mnd(a, b), bench) != GAVE_UP
            stopped += match(points_of(a), points_of(b), mnd(a, b) / 2, bench) == GAVE_UP
    assert stopped > 1400


def test_a_group_is_never_further_than_a_member_however_they_move():
    rng, centres = np.random.default_rng(1), Centres()
    for _ in range(40):
        users = np.unique(rng.integers(900, size=rng.integers(1, 200)))
        centres.put(users, rng.uniform(-3600, 3600, (len(users), 3)).astype(np.float32), users % 7 > 0)
        members, point = centres.groups.members, rng.uniform(-3600, 3600, 3).astype(np.float32)
        bounds = np.empty(centres.groups.low.shape[1], np.float32)
        cmd_to_groups(centres.groups, *point, bounds)
        assert set(users[users % 7 > 0]) <= set(members)
        exact = np.linalg.norm(centres.centres[members] - point, axis=1)
        assert (bounds[np.arange(len(members)) // GROUP] <= exact).all()


def test_ragged_rows_keep_their_values_as_others_grow_and_shrink():
    rng, ragged, expected = np.random.default_rng(2), Ragged(np.int64), {}
    for _ in range(200):
        rows = np.unique(rng.integers(50, size=8))
        fresh = [rng.integers(1000, size=rng.integers(200)) for _ in rows]
        ragged.assign(rows, np.array([len(values) for values in fresh]), np.concatenate(fresh))
        expected.update(zip(rows, fresh, strict=True))
        assert all(np.array_equal(ragged[row], values) for row, values in expected.items())
