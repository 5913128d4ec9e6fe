import csv
import io
import json
import re

import pytest
from click.testing import CliRunner

from index_store.errors import GeokinError
from index_store.redis.results import Neighbour
from stream_app import alerts
from stream_app.cli import geokin
from stream_app.cli.alerts import describe
from stream_app.jobs import export
from tests.interface.town import ODD


def test_alerts_prints_each_on_a_line(town):
    options = "alerts", "--from-start", "--timeout", 0.5, "--type", "privacy", "--user", "ann"
    printed = [json.loads(line) for line in town.run(*options, "--json").splitlines()]
    assert printed == town.alerts("privacy")
    line = r"^20\S+Z  privacy.exposed  ann  can be linked to photos:ann \(rank 1 by mnd\)$"
    assert re.search(line, town.run(*options), re.MULTILINE)


def test_no_description_can_steer_a_terminal():
    evil = "\x1b[2J\n\u202e"
    link = {"user": evil, "other": evil, "measure": evil}
    home = dict.fromkeys(alerts.HomeChanged.__struct_fields__[4:])
    samples = [
        alerts.TopkChanged(
            user=evil, measure=evil, entered=[evil] * 5, left=[evil], top=[Neighbour(evil, 0)]
        ),
        alerts.MatchRaised(**link, distance=0.1, evidence={}),
        alerts.MatchCleared(**link, distance=0.1, evidence={}),
        alerts.PrivacyExposed(**link, rank=1),
        alerts.PrivacyCleared(**link, rank=1),
        alerts.HomeChanged(user=evil, **home),
        alerts.HomeChanged(user=evil, **home | {"city": evil, "confidence": 1.0, "source": "posts"}),
    ]
    assert {alert.type for alert in samples} == alerts.TYPES.keys()
    assert all(describe(alert).isprintable() and describe(alert).startswith(alert.type) for alert in samples)


def test_forget_sends_the_event_and_doubts_an_unknown_id(site, town):
    site.redis.copy(f"{town.prefix}meta", f"{site.prefix}meta")
    site.redis.copy(f"{town.prefix}posts:ann", f"{site.prefix}posts:ann")
    known, unknown = (
        CliRunner().invoke(geokin, ["forget", user], env=site.env()) for user in ("ann", "anne")
    )
    assert "status --wait" in known.stdout
    assert not known.stderr
    assert "check the id" in unknown.stderr
    assert [json.loads(record.value) for record in site.records("users")] == [
        {"type": "forget", "user": user} for user in ("ann", "anne")
    ]


@pytest.mark.parametrize("measure", ["overlap", "mnd"])
def test_the_export_of_lists_is_what_redis_holds(town, measure):
    exported = {}
    for row in town.json("export", "topk", "--measure", measure):
        top = exported.setdefault(f"topk:{row['measure']}:{row['user']}", [])
        top.append((row["other"].encode(), row["distance"]))
        assert row["rank"] == len(top)
    assert exported == town.state(f"topk:{measure}:*")


def test_matches_come_from_both_sides_and_exposures_for_each_measure(town):
    matches = {(row["user"], row["other"]) for row in town.json("export", "matches")}
    assert matches == {("ann", "photos:ann"), ("photos:ann", "ann")}
    assert town.json("export", "exposures") == [
        {"user": "ann", "other": "photos:ann", "measure": measure, "rank": 1}
        for measure in ("overlap", "mnd")
    ]


@pytest.mark.parametrize("what", export.COLUMNS)
def test_every_format_holds_the_same_rows(town, what, monkeypatch):
    monkeypatch.setattr(export.pages, "__defaults__", (7,))
    rows = town.json("export", what)
    assert rows
    assert [json.loads(line) for line in town.run("export", what, "--format", "jsonl").splitlines()] == rows
    features = json.loads(town.run("export", what, "--format", "geojson"))["features"]
    assert [feature["properties"] for feature in features] == rows
    table = csv.DictReader(io.StringIO(town.run("export", what)))
    for cells, row in zip(table, rows, strict=True):
        assert row == {
            name: re.sub("(^|;)'", r"\1", cell) if isinstance(row[name], str) else json.loads(cell)
            for name, cell in cells.items()
        }


def test_no_id_is_a_formula_in_a_spreadsheet(town):
    text = town.run("export", "topk")
    assert set(ODD) <= {row["user"] for row in town.json("export", "topk")}
    assert '\n"007",' in text
    for separator in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in row]
        assert not [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))]


def test_geojson_shows_no_home_finer_than_its_city_and_no_exact_centre(town):
    homes = json.loads(town.run("export", "homes", "--format", "geojson"))["features"]
    points = {home["properties"]["user"]: home["geometry"]["coordinates"] for home in homes}
    assert points["user0"] == points["ann"] == pytest.approx([2.35, 48.85], abs=0.01)
    (line, _) = json.loads(town.run("export", "matches", "--format", "geojson"))["features"]
    centre = [round(float(value), 2) for value in town.redis.hmget(f"{town.prefix}user:ann", "lon", "lat")]
    assert line["geometry"] == {"type": "LineString", "coordinates": [centre, centre]}


def test_a_line_is_cut_at_the_antimeridian():
    assert export._line(170, 0, -150, 40)["coordinates"] == [[[170, 0], [180, 10]], [[-180, 10], [-150, 40]]]


def test_an_empty_export_is_well_formed_and_a_missing_store_is_refused(site, town):
    with pytest.raises(GeokinError, match="check GEOKIN_NAMESPACE"):
        site.run("export", "homes")
    site.redis.copy(f"{town.prefix}meta", f"{site.prefix}meta")
    assert site.run("export", "exposures") == "user,other,measure,rank\n"
    assert (
        site.json("export", "topk") == site.json("export", "homes", "--format", "geojson")["features"] == []
    )
