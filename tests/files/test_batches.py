"""What the fields of a row mean, and which column is which."""

import io
import random
import struct
from collections import Counter
from datetime import date, time
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

from index_store.errors import GeokinError
from stream_app.files import ReadOptions, batches, read_posts, source
from tests.files.reading import follows, good_posts, homes, micros, posts


def with_users(*users):
    return "user|lat|lon\n" + "".join(f"{user}|1|2\n" for user in users)


def test_ids_stay_text(save):
    users = ["007", "7", "7.0", "1e3", "null", "NA", "1,234", "#tag", "1" * 40, "<b>é</b>", "é" * 128]
    assert [post.user for post in good_posts(save(with_users(*users)))] == users


@pytest.mark.parametrize(
    "user", ["9.0072E+15", "9,0072E+15", "1.23E+05", "1e+18", "-", "#REF!", "a\x1bb", "é" * 129, " "]
)
def test_an_id_that_is_damaged_or_over_the_limit_is_a_bad_row(save, user):
    rows, bad = posts(save(with_users("42", user)))
    assert (len(rows), list(bad)) == (1, [3])


@pytest.mark.parametrize(
    "users", [("42.0", "1234.0"), ("42", "1,234"), ("4.2E+01", "1.234E+03"), ('="42"', '="1234"')]
)
def test_a_whole_column_of_dressed_up_integers_is_undressed(save, users):
    assert [post.user for post in good_posts(save(with_users(*users)))] == ["42", "1234"]


def test_a_long_id_that_went_through_a_float_is_a_bad_row(save):
    assert "loses digits" in posts(save(with_users("42.0", "9007199254740992.0")))[1][3]


def test_a_network_goes_before_each_user(save):
    rows, bad = posts(save(f"network,user,text\nx,ana,hi\n,ana,hi\na:b,ana,hi\nx,{'a' * 255},hi\n"))
    assert ([post.user for post in rows], list(bad)) == (["x:ana", "ana"], [4, 5])
    assert follows(save("follower,followee,network\n1,2,x\n")) == ([("x:1", "x:2")], {})


def test_a_deletion_needs_an_id(save):
    rows, bad = posts(save("user,id,deleted\nana,1,TRUE\nana,2,0\nana,,true\nana,3,maybe\n"))
    assert ([(post.id, post.deleted) for post in rows], list(bad)) == ([("1", True), ("2", False)], [4, 5])


def test_texts_and_visual_words_have_limits(save):
    cells = [("é" * 25_000, "1 " * 5000), ("é" * 25_001, ""), ("", "1 " * 5001), ("", "[1.5]")]
    rows, bad = posts(save("user,text,visual_words\n" + "".join(f"ana,{a},{b}\n" for a, b in cells)))
    assert (len(rows), list(bad)) == (1, [3, 4, 5])


@pytest.mark.parametrize("cell", ['[3, "cat"]', "3 cat", "3;cat", "[3, 'cat']", "{3,cat}"])
def test_visual_words_are_read_however_the_list_is_written(save, cell):
    assert good_posts(save(f"user\tvisual_words\nana\t{cell}\n"))[0].visual_words == [3, "cat"]


def test_degrees_are_read_as_people_write_them(save):
    cells = ["-1,5;2,5", "\N{MINUS SIGN}1.5;+2.5°", "1.5° S;2.5 E", "-1.5E+00;2.5", "NA;NA", ";", "0;0.0005"]
    rows = good_posts(save("user;lat;lon\n" + "".join(f"ana;{cell}\n" for cell in cells)))
    assert [post.place for post in rows] == [(-1.5, 2.5)] * 4 + [None] * 3


@pytest.mark.parametrize("cell", ["1;", "inf;2", "1;181", "about 1;2", "1 E;2 N", "52.220.409;2"])
def test_other_degrees_are_bad_rows(save, cell):
    assert list(posts(save(f"user;lat;lon\nana;{cell}\n"))[1]) == [2]


def test_points_are_read_from_text(save):
    assert good_posts(save("user,WKT\nana,POINT (2 1)\n"))[0].place == (1, 2)
    path = save('user,where\nana,"1.5, 2.5"\n')
    assert good_posts(path, columns={"lat": "where.0", "lon": "where.1"})[0].place == (1.5, 2.5)


def test_parquet_columns_of_any_type_are_read(save):
    table = {
        "user": pa.array(["ana"]).dictionary_encode(),
        "post_id": [Decimal(10**20 + 1)],
        "date": [date(2024, 3, 9)],
        "time": [time(8)],
        "geometry": [struct.pack("<BIdd", 1, 1, 2, 1)],
        "visual_words": [[3, 4]],
        "deleted": [False],
    }
    parquet.write_table(pa.table(table), file := io.BytesIO())
    expected = ("ana", str(10**20 + 1), micros("2024-03-09T08:00Z"), (1, 2), None, [3, 4], False)
    assert good_posts(save(file.getvalue())) == [expected]


def test_a_made_id_depends_only_on_content_and_how_often_it_has_occurred(save, monkeypatch):
    rng = random.Random(4)
    lines = [f"{rng.choice('ab')},{rng.randint(1, 3)},1,{rng.choice(['', 'x', 'y'])}\n" for _ in range(400)]
    first = good_posts(save("user,lat,lon,text\n" + "".join(lines)))
    assert len({post.id for post in first}) == 400
    assert {(len(post.id), post.time) for post in first} == {(16, 0)}

    monkeypatch.setattr(source, "BLOCK", 97)
    rng.shuffle(lines)
    assert Counter(good_posts(save("user,lat,lon,text\n" + "".join(lines)))) == Counter(first)


def test_made_ids_never_change_as_they_are_stored(save):
    assert [post.id for post in good_posts(save(with_users("ana", "ana")))] == [
        "05c308bcfc2cd6e5",
        "245b497f66de49e1",
    ]


def test_batches_are_bounded_and_tell_progress(save, monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 4)
    read = read_posts(save(with_users(*range(10))), ReadOptions(), print)
    assert [(len(rows), rows.done) for rows in read] == [(4, 0.4), (4, 0.8), (2, 1)]


def test_a_column_of_row_numbers_is_a_post_id_only_under_the_events_own_name(save):
    rows = ",user,time,text\n1,ana,5,hi\n2,ana,6,hi\n"
    assert [post.id for post in good_posts(save("ID" + rows))] == ["", ""]
    assert [post.id for post in good_posts(save("ID" + rows), columns={"id": "ID"})] == ["1", "2"]
    assert [post.id for post in good_posts(save("id" + rows))] == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "cause", "remedy"),
    [
        ("user,id,lat,lon\na,v1,1,2\nb,v1,1,2\na,v1,1,2\n", "venue", {"id": ""}),
        (
            "user,lat,lon\n" + "a,-96.3,30.6\nb,-74,40.7\nc,-122,37\n" * 5,
            "swapped",
            {"lat": "lon", "lon": "lat"},
        ),
        ("user,start_lat,end_lat,lon\na,1,2,3\n", "start_lat, end_lat", {"lat": "end_lat"}),
        ("user,lat,lat,lon,y\na,1,2,3,4\n", "lat, lat", {"lat": "y"}),
        ("user,lat,lon,arrival_time\na,1,2,3\n", "arrival_time", {"time": "arrival_time"}),
        ("user,text,coords\na,hi,1 2\n", "coords", {"point": ""}),
        ("id,lat,lon\na,1,2\n", "no column for user", {"user": "id"}),
        ("user,text,lat\na,hi,1\n", "no column for lon", {"lat": ""}),
    ],
)
def test_columns_that_could_mean_two_things_are_refused_until_told(save, text, cause, remedy):
    with pytest.raises(GeokinError, match=f"{cause}.*--columns"):
        posts(save(text))
    assert len(good_posts(save(text), columns=remedy)) == text.count("\n") - 1


@pytest.mark.parametrize(
    ("columns", "cause"), [({"time": "crated"}, "no 'crated'"), ({"usr": "a"}, "not a field")]
)
def test_a_slip_in_columns_is_refused(save, columns, cause):
    with pytest.raises(GeokinError, match=cause):
        posts(save(with_users("ana")), columns=columns)


def test_homes_are_places_or_cities(save):
    lines = [
        "a,1,2,,,,",
        "b,,,Windhoek,,NA,",
        "c,0,0,,,,",
        "d,,,Paris,,,",
        "e,,,,,,true",
        "f,0,0,Austin,TX,US,",
    ]
    rows, bad = homes(save("\n".join(["id,lat,lon,city,state,country,deleted", *lines])))
    assert rows == [
        (2, "a", (1, 2), None, None, None, False),
        (3, "b", None, "Windhoek", None, "NA", False),
        (6, "e", None, None, None, None, True),
        (7, "f", None, "Austin", "TX", "US", False),
    ]
    assert bad == {5: "city 'Paris' needs its country"}


def test_in_homes_id_is_the_user_only_if_nothing_else_could_be(save):
    assert homes(save("id,user,lat,lon\n1,ana,1,2\n"))[0][0][1] == "ana"
    with pytest.raises(GeokinError, match="id, username"):
        homes(save("id,username,lat,lon\n1,ana,1,2\n"))


@pytest.mark.parametrize(("name", "count"), [("gowalla-nyc", 138_957), ("geotext", 152_325)])
def test_public_sets_are_read_whole(data, name, count):
    bad = []
    assert sum(map(len, read_posts(data / name / "posts.csv.gz", ReadOptions(), bad.append))) == count
    assert not bad


@pytest.mark.parametrize(
    "header",
    [
        "userId,venueId,latitude,longitude,timezoneOffset,utcTimestamp",
        "user,location id,latitude,longitude,notes,check-in time",
        ",,,,,\nuser_id,business_id,geo_lat,geo_lng,username,date",
    ],
)
def test_the_headers_of_well_known_exports_need_no_option(save, header):
    rows = good_posts(save(f"{header}\n470,49bb,40.7,-74,-240,Tue Apr 03 18:00:09 +0000 2012\n"))
    assert rows == [("470", "", micros("2012-04-03T18:00:09Z"), (40.7, -74), None, None, False)]
