import doctest
from pathlib import Path

import numpy as np
import pytest

from index_store import api
from tests.search.scenes import venues, visits

PARIS = [(48.85, 2.35)]


@pytest.mark.parametrize("measure", api.MEASURES)
def test_nearest_lists_users_by_distance_and_then_id(measure):
    rng = np.random.default_rng(5)
    places = venues(rng, "city")
    users = {f"u{i}": visits(rng, places) * 4 for i in range(20)}
    users |= {f"twin of {name}": points for name, points in users.items()}
    others = sorted((round(api.distance(users["u0"], users[name], measure), 9), name) for name in users)
    expected = [(name, pytest.approx(distance, abs=2e-9)) for distance, name in others if name != "u0"]
    assert api.nearest(users, "u0", measure, k=6) == expected[:6]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: api.distance([], PARIS), "one or more"),
        (lambda: api.distance([48.85, 2.35], PARIS), r"got shape \(2,\)"),
        (lambda: api.distance([(139.7, 35.7)], PARIS), "expected -90 to 90"),
        (lambda: api.distance([(np.nan, 2.35)], PARIS), "nan"),
        (lambda: api.explain(PARIS, PARIS, "cosine"), "no measure 'cosine': choose from"),
        (lambda: api.nearest({"a": PARIS}, "b"), "no user 'b'"),
        (lambda: api.nearest({"a": PARIS}, "a", k=0), "k must be 1 or more"),
        (lambda: api.nearest({"a": PARIS, "b": []}, "a"), "user 'b': expected one or more"),
        (lambda: api.Users({7: PARIS}), "must be a string"),
    ],
)
def test_bad_input_is_refused_with_its_cause(call, message):
    with pytest.raises(api.GeokinError, match=message):
        call()


def test_the_examples_in_the_docs_run():
    page = Path(__file__).parents[1] / "docs" / "measures.md"
    failed, tried = doctest.testfile(str(page), module_relative=False, encoding="utf-8")
    assert tried
    assert not failed
