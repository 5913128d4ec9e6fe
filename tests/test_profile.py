import numpy as np
import pytest

from index_store.errors import GeokinError
from index_store.places import pack
from index_store.profile import Profile


def test_the_compiled_profile_equals_the_plain_one():
    rng = np.random.default_rng(0)
    edges = [(90, 180), (-90, -180), (10, 180), (10, -180), (0.00000005, -0.00000015), (1, 179.99999996)]
    rows = np.vstack([rng.uniform((-90, -180), (90, 180), (200, 2)), edges])
    rows = np.asfortranarray(np.vstack([rows, rng.choice(rows, 300)]))
    profile = Profile.of_points(rows)
    places, counts = np.unique(pack(*rows.T), return_counts=True)
    np.testing.assert_array_equal(profile.places, places)
    np.testing.assert_array_equal(profile.counts, counts)
    assert profile.posts == len(rows)


@pytest.mark.parametrize("points", [[("north", "west")], [(1, 2), (3,)], {"lat": 1}, None, np.zeros((0, 2))])
def test_what_is_not_rows_of_numbers_is_refused(points):
    with pytest.raises(GeokinError, match="latitude, longitude"):
        Profile.of_points(points)
