import itertools
import math

import numpy as np
import pytest
from scipy.optimize import linprog

from index_store import api, measures
from index_store.errors import GeokinError
from index_store.places import pack
from index_store.population import Population
from index_store.search.nearest import Finder
from tests.plain import km
from tests.search.scenes import SCENES, venues, visits


def couples(scene, count, most=25):
    rng = np.random.default_rng(7)
    places = venues(rng, scene, 15)
    return [(visits(rng, places, most), visits(rng, places, most)) for _ in range(count)]


def to_nearest(a, b):
    return [min(km(p, q) for q in b) for p in a]


def centre(points):
    lat, lon = np.radians(points).T
    x, y, z = (np.cos(lat) * np.cos(lon)).sum(), (np.cos(lat) * np.sin(lon)).sum(), np.sin(lat).sum()
    return math.degrees(math.atan2(z, math.hypot(x, y))), math.degrees(math.atan2(y, x))


def from_side(pick, look):
    def mean(a, b):
        size = pick(len(a), len(b))
        return np.mean([np.mean(look(x, y)) for x, y in ((a, b), (b, a)) if len(x) == size])

    return mean


def transport(a, b):
    sums = np.vstack([np.kron(np.eye(len(a)), np.ones(len(b))), np.kron(np.ones(len(a)), np.eye(len(b)))])
    masses = [len(b)] * len(a) + [len(a)] * len(b)
    return linprog([km(p, q) for p in a for q in b], A_eq=sums, b_eq=masses).fun / (len(a) * len(b))


PLAIN = {
    "hausdorff": lambda a, b: max(to_nearest(a, b) + to_nearest(b, a)),
    "nnd-small": from_side(min, to_nearest),
    "nnd-large": from_side(max, to_nearest),
    "cmd": lambda a, b: km(centre(a), centre(b)),
    "cmd-small": from_side(min, lambda a, b: to_nearest(a, [centre(b)])),
    "cmd-large": from_side(max, lambda a, b: to_nearest(a, [centre(b)])),
    "emd": transport,
}


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("measure", PLAIN)
def test_a_measure_equals_its_plain_version(measure, scene):
    for a, b in couples(scene, 12):
        assert api.distance(a, b, measure) == pytest.approx(PLAIN[measure](a, b), rel=1e-6, abs=1e-6)


@pytest.mark.parametrize("scene", ["city", "world"])
def test_link_is_the_cheapest_cover_with_the_fewest_pairs(scene):
    rng = np.random.default_rng(3)
    for _ in range(60):
        places = venues(rng, scene, 4)
        a, b = (places[rng.integers(4, size=rng.integers(1, most))].tolist() for most in (4, 5))
        edges = [(i, j, km(p, q)) for i, p in enumerate(a) for j, q in enumerate(b)]
        covers = [
            (sum(length for _, _, length in some), size)
            for size in range(1, len(a) + len(b))
            for some in itertools.combinations(edges, size)
            if len({i for i, _, _ in some}) == len(a) and len({j for _, j, _ in some}) == len(b)
        ]
        cheapest = min(covers)[0]
        fewest = min(size for total, size in covers if total < cheapest + 1e-10)
        assert api.distance(a, b, "link") == pytest.approx(cheapest / fewest, abs=1e-9)


@pytest.mark.parametrize("measure", api.MEASURES)
def test_a_distance_is_the_same_to_the_last_bit_from_either_side_in_any_order(measure):
    for a, b in (couple for scene in SCENES for couple in couples(scene, 20)):
        np.testing.assert_equal(api.distance(a, b, measure), api.distance(b[::-1], a[::-1], measure))


@pytest.mark.parametrize("measure", api.MEASURES)
def test_the_parts_of_an_explanation_add_up_to_the_distance_largest_first(measure):
    for a, b in (couple for scene in SCENES for couple in couples(scene, 8)):
        found = api.explain(a, b, measure)
        parts = [part.part for part in found.parts]
        if math.isnan(found.distance):
            assert parts == []
            continue
        assert sum(parts) + (measure == "overlap") == pytest.approx(found.distance, abs=1e-9)
        assert parts == sorted(parts, key=abs, reverse=True)


@pytest.mark.parametrize("measure", ["mnd", "log-mnd", "emd", "link", "hausdorff", "nnd-small", "nnd-large"])
def test_matched_places_are_each_users_own(measure):
    for a, b in couples("world", 10):
        pairs = api.explain(a, b, measure).parts
        assert {(pair.lat_a, pair.lon_a) for pair in pairs} <= set(a)
        assert {(pair.lat_b, pair.lon_b) for pair in pairs} <= set(b)
        assert sum(pair.share for pair in pairs) == pytest.approx(1)


def test_overlap_is_explained_by_the_cells_around_the_shared_place():
    cafe, park, beach = (40.73, -73.99), (51.5, -0.16), (-33.89, 151.27)
    cells = api.explain([cafe, park], [cafe, beach, beach, beach]).parts
    assert [cell.level for cell in cells] == [20, 18, 16, 14, 12, 10]
    for cell in cells:
        assert (cell.lat, cell.lon) == pytest.approx(cafe, abs=180 / 2**cell.level)
        assert (cell.share_a, cell.share_b) == (0.5, 0.25)


@pytest.mark.parametrize("scene", SCENES)
@pytest.mark.parametrize("name", [name for name in api.MEASURES if measures.named(name).bounds])
def test_a_bound_never_passes_the_distance_and_pruning_changes_no_list(name, scene):
    sets = [points for couple in couples(scene, 15) for points in couple]
    population = Population.of({str(i): pack(*np.transpose(points)) for i, points in enumerate(sets)}, 3)
    measure, users = measures.named(name), np.flatnonzero(population.eligible)
    bounds, pruned, full = measure.bounds(population), *(Finder(population, measure, prune=p) for p in (1, 0))
    for user in users[:4]:
        exact = [measure.distance(population.profile(user), population.profile(other)) for other in users]
        assert (bounds(user)[users] <= np.add(exact, 1e-9)).all()
        assert pruned.nearest(user, 5) == full.nearest(user, 5)


def test_posts_that_balance_out_have_no_centre():
    balanced, paris = [(45, 5), (-45, -175)], [(48.8, 2.3)]
    assert math.isnan(api.distance(balanced, paris, "cmd"))
    assert math.isnan(api.distance(balanced, paris, "cmd-small"))
    users = api.Users({"balanced": balanced, "paris": paris, "rome": [(41.9, 12.5)]})
    assert [found.user for found in users.nearest("paris", "cmd")] == ["rome"]
    assert [found.user for found in users.nearest("paris", "cmd-large")] == ["rome", "balanced"]


@pytest.mark.parametrize("measure", ["emd", "link"])
def test_the_solvers_refuse_a_table_that_is_too_large(measure):
    a, b = np.random.default_rng(0).random((2, 5001, 2))
    with pytest.raises(GeokinError, match="at most 25,000,000 pairs"):
        api.distance(a, b, measure)
