"""One table, saved many ways: see cases/README.md."""

import csv
import gzip
import io
import sys

import pyarrow as pa
import pytest
from pyarrow import parquet

from index_store.errors import GeokinError
from tests.files.reading import CASES, Post, follows, good_posts, micros, posts

pytestmark = pytest.mark.usefixtures("any_block_size")

TEXT = (CASES / "clean.csv").read_text()
ROWS = list(csv.reader(TEXT.splitlines()))[1:]
CLEAN = [Post(u, "", micros(time), (float(lat), float(lon)), None, None, False) for u, time, lat, lon in ROWS]
A, B = "9007199254740993", "9007199254740992"


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "bom-crlf-title.csv",
        "semicolons.csv",
        "snap-checkins.txt.gz",
        "tabs-named-csv.csv",
        "epoch-ms.jsonl",
        "points.geojson",
        "date-and-time-apart.csv",
    ],
)
def test_each_form_gives_the_same_posts_with_no_option(name):
    assert good_posts(CASES / name) == CLEAN


def test_tweets_keep_their_ids_and_texts():
    assert good_posts(CASES / "tweets.csv") == [
        post._replace(id=str(15 * 10**17 + number), text=f'café, "東京"\n🙂 {number}')
        for number, post in enumerate(CLEAN, 1)
    ]


@pytest.mark.parametrize(
    "place",
    [
        {"point": "geo.coordinates"},
        {"point": "geo"},
        {"lon": "geo.coordinates.0", "lat": "geo.coordinates[1]"},
    ],
)
def test_nested_fields_are_read_with_columns(place):
    assert good_posts(CASES / "nested.jsonl", columns={"user": "author.id", **place}) == CLEAN


def test_nested_fields_are_listed_without_columns():
    with pytest.raises(GeokinError, match=r"created_at, author\.id, geo\.coordinates; pass --columns user="):
        posts(CASES / "nested.jsonl")


def test_bad_rows_are_reported_by_line_and_the_good_ones_kept():
    rows, bad = posts(CASES / "some-bad-rows.csv")
    assert rows == [*CLEAN, CLEAN[0]._replace(place=None)]
    assert list(bad) == [20, 21, 22]
    assert "swapped" in bad[20]


def test_dates_that_settle_no_order_need_the_option():
    with pytest.raises(GeokinError, match=r":2: '02/07/2024 10:00'.*--date-order dmy or mdy"):
        posts(CASES / "day-or-month.csv")
    assert good_posts(CASES / "day-or-month.csv", date_order="dmy")[0].time == micros("2024-07-02T10:00Z")
    assert good_posts(CASES / "day-or-month.csv", date_order="mdy")[0].time == micros("2024-02-07T10:00Z")


@pytest.mark.parametrize("name", ["edges-bom.csv", "edges-snap.txt"])
def test_edge_lists_give_three_follows(name):
    assert follows(CASES / name) == ([(A, B), (B, A), ("42", A)], {})


VARIANTS = {
    "old Mac line ends": TEXT.replace("\n", "\r"),
    "no final line end": TEXT.strip(),
    "bars": TEXT.replace(",", "|"),
    "runs of spaces": TEXT.replace(",", "   "),
    "a space after each comma": TEXT.replace(",", ", "),
    "all quoted": '"' + TEXT.replace(",", '","').replace("\n", '"\n"')[:-1],
    "all quoted, with spaces": '"' + TEXT.replace(",", '" , "').replace("\n", '"\n"')[:-1],
    "a separator ends each row": TEXT.replace("\n", ",\n"),
    "a separator ends each row but the header": TEXT.replace("\n", ",\n").replace("lon,", "lon"),
    "a separator ends the header": TEXT.replace("lon", "lon,"),
    "empty rows": TEXT.replace("\n42", "\n\n  \n,,,\n42"),
    "comments": "# Exported: 2024-07-15\nsep=,\n" + TEXT.replace("\n42", "\n# next\n42"),
    "a comment with as many commas as a row": TEXT.replace("\n42", "\n# a, b, c, d\n42"),
    "a title that holds our words": "User time and latitude\n" + TEXT,
    "a header in a comment": "# " + TEXT,
    "a code fence": f"```csv\n{TEXT}```\n",
    "names in words": TEXT.replace(
        "user,time,lat,lon", "User ID,Check-in time,Latitude (deg),Venue longitude"
    ),
    "x and y": TEXT.replace("lat,lon", "Y,X"),
    "a second header, as files were joined": TEXT.replace("\n42", "\nuser,time,lat,lon\n42", 1),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_usual_variants_give_the_same_posts(save, variant):
    assert good_posts(save(VARIANTS[variant])) == CLEAN


def test_another_encoding_needs_its_name(save):
    path = save(TEXT.encode("utf-16"))
    with pytest.raises(GeokinError, match="--encoding"):
        posts(path)
    assert good_posts(path, encoding="utf-16") == CLEAN


def as_parquet():
    table = {
        "user": [int(post.user) for post in CLEAN],
        "time": pa.array([post.time * 1000 for post in CLEAN], pa.timestamp("ns", "Asia/Tokyo")),
        "place": [{"lat": post.place[0], "lng": post.place[1]} for post in CLEAN],
    }
    parquet.write_table(pa.table(table), file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(
    "content", [TEXT.encode(), (CASES / "points.geojson").read_bytes(), as_parquet()], ids=len
)
def test_standard_input_takes_every_format(monkeypatch, content, pack):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(pack(content))))
    assert good_posts("-") == CLEAN


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (gzip.compress(TEXT.encode())[:-20], "cut short"),
        (as_parquet()[:-20], "cut short"),
        ((CASES / "points.geojson").read_bytes()[:-200], "stops short"),
        (b"PK\x03\x04...", "save it as CSV"),
    ],
    ids=["empty", "gzip", "Parquet", "GeoJSON", "workbook"],
)
def test_a_damaged_or_foreign_file_is_refused(save, content, cause):
    with pytest.raises(GeokinError, match=cause):
        posts(save(content))


def test_a_header_alone_holds_no_posts(save):
    assert good_posts(save("user,lat,lon")) == good_posts(save("[]")) == []
