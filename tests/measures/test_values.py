import json
import math
from pathlib import Path

import pytest

from index_store import api
from index_store.measures import qtd
from index_store.profile import Profile

CASES = json.loads((Path(__file__).parent / "distances.json").read_text())


def test_the_cases_cover_every_measure():
    assert {name for case in CASES for name in case["expected"]} == set(api.MEASURES)
    assert len(api.MEASURES) == 12


@pytest.mark.parametrize("case", CASES, ids=[case["case"] for case in CASES])
def test_every_measure_gives_the_expected_value_both_ways(case):
    expected = {name: math.nan if value is None else value for name, value in case["expected"].items()}
    for a, b in ((case["a"], case["b"]), (case["b"], case["a"])):
        found = {name: api.distance(a, b, name) for name in expected}
        assert found == pytest.approx(expected, rel=1e-6, abs=1e-6, nan_ok=True)


def test_qtd_gives_example_6_1_of_the_paper():
    # Rows run from north to south; each digit is the posts in one sixteenth of the box.
    def drawn(*rows):
        return Profile.of_points(
            [
                (3.5 - y, 0.5 + x)
                for y, row in enumerate(rows)
                for x, n in enumerate(row)
                for _ in range(int(n))
            ]
        )

    a = drawn("1212", "2000", "0020", "0000")
    b = drawn("1200", "1000", "1021", "0000")
    assert (a.posts, b.posts) == (10, 8)
    assert 100 * qtd.distance(a, b, box=(0, 0, 4, 4), threshold=2, c=1) == pytest.approx(33.75)
