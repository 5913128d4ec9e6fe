import json
import random

import pytest

from index_store.errors import GeokinError
from stream_app.files import spool
from tests.files.reading import good_posts, posts

pytestmark = pytest.mark.usefixtures("any_block_size")

RNG = random.Random(2)
TEXTS = ["a" + "".join(RNG.choices('{}[],"\\\né:', k=RNG.randrange(10))) + "z" for _ in range(40)]
RECORDS = [{"user": 10**25 + n, "text": text, "extra": [{"a": [n]}]} for n, text in enumerate(TEXTS)]
LAYOUTS = {
    "lines": "\n".join(map(json.dumps, RECORDS)),
    "an array": json.dumps(RECORDS),
    "an indented array": json.dumps(RECORDS, indent=2, ensure_ascii=False),
    "an array with a last comma": json.dumps(RECORDS)[:-1] + ",]",
    "an array in an object": json.dumps({"meta": {"data": [{}]}, "data": RECORDS, "next": [1]}, indent=1),
    "objects in a row": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "objects with nothing between": "".join(map(json.dumps, RECORDS)),
    "a text sequence": "".join(f"\x1e{json.dumps(record)}\n" for record in RECORDS),
    "a code fence": f"```json\n{json.dumps(RECORDS)}\n```\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_records(save, layout):
    rows = good_posts(save(LAYOUTS[layout]))
    assert [(post.user, post.text) for post in rows] == [(str(r["user"]), r["text"]) for r in RECORDS]


def test_records_that_do_not_fit_the_spool_are_read_again(save, monkeypatch):
    monkeypatch.setattr(spool, "MAX_BYTES", 1)
    assert [post.text for post in good_posts(save(LAYOUTS["lines"]))] == TEXTS


def test_broken_lines_and_values_of_the_wrong_type_are_reported(save):
    lines = [
        '{"user": "ana", "lat": 1, "lon": 2.5}',
        '{"user": "bo", "lat": 1',
        "",
        "[1, 2]",
        '{"user": true, "lat": 1, "lon": 2}',
        '{"user": {"id": 1}, "lat": 1, "lon": 2}',
        '{"user": "cy", "lat": true, "lon": 2}',
        '{"user": 9.007199254740993e15, "lat": 1, "lon": 2}',
        '{"user": 7, "lat": "1.5", "lon": 2}',
        '{"user": 8.0, "lat": NaN, "lon": NaN}',
        '{"user": "\\ud83d", "lat": 1, "lon": 2}',
        '{"limit": 3}',
    ]
    rows, bad = posts(save("\n".join(lines)))
    assert [(post.user, post.place) for post in rows] == [("ana", (1, 2.5)), ("7", (1.5, 2)), ("8", None)]
    assert list(bad) == [2, 4, 5, 6, 7, 8, 11, 12]


def test_a_document_reports_the_line_of_a_record_or_on_one_line_its_number(save):
    records = [{"user": "ana", "text": "a"}, {"text": "b"}, {"user": "cy", "text": "c"}]
    assert list(posts(save(json.dumps(records, indent=1)))[1]) == [6]
    assert list(posts(save(json.dumps(records)))[1]) == [2]


@pytest.mark.parametrize("first", [{"user": "ana"}, {"user": "ana", "text": "hi", "place": None}])
def test_keys_that_first_show_in_the_last_record_are_read(save, first):
    last = {"user": "bo", "place": {"lat": 1, "lon": 2}, "timestamp": 1.5, "visual_words": [3, "cat"]}
    rows = good_posts(save("\n".join(map(json.dumps, [first] * 150 + [last]))))
    assert (len(rows), rows[-1]) == (151, ("bo", "", 1_500_000, (1, 2), None, [3, "cat"], False))


def test_a_feature_gives_its_point_and_not_its_own_id(save):
    geometries = [
        {"type": "Point", "coordinates": [2, 1, 30]},
        None,
        {"type": "LineString", "coordinates": [[2, 1], [3, 4]]},
    ]
    features = [
        {"id": "f", "geometry": each, "properties": {"user": "ana", "time": 5}} for each in geometries
    ]
    rows, bad = posts(save(json.dumps({"features": features, "type": "FeatureCollection"})))
    assert [(post.id, post.place) for post in rows] == [("", (1, 2)), ("", None)]
    assert "not a point" in bad[3]


@pytest.mark.parametrize("layout", ["an array", "an array in an object"])
def test_a_second_document_is_not_passed_over(save, layout):
    with pytest.raises(GeokinError, match="a second document"):
        posts(save(LAYOUTS[layout] + "\n" + LAYOUTS[layout]))
