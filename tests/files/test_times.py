import random
from datetime import UTC, datetime, timedelta

import pytest

from index_store.errors import GeokinError
from tests.files.reading import good_posts, micros, posts


def table(*times):
    return "user|text|time\n" + "".join(f"ana|hi|{time}\n" for time in times)


def read(path, **options):
    return [post.time for post in good_posts(path, **options)]


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%dT%H:%M:%S.%fZ",
        "%Y-%m-%d %H:%M:%S UTC",
        "%Y-%m-%d",
        "%Y/%m/%d %H:%M",
        "%Y:%m:%d %H:%M:%S",
        "%d/%m/%Y %H:%M:%S",
        "%d.%m.%Y, %H:%M",
        "%m/%d/%Y %I:%M:%S %p",
        "%m/%d/%y %H:%M",
        "%d-%b-%y",
        "%d %B %Y %H:%M",
        "%B %d, %Y at %I:%M%p",
        "%a, %d %b %Y %H:%M:%S GMT",
        "%a %b %d %H:%M:%S +0000 %Y",
        "%Y%m%d",
        "%Y%m%d%H%M%S",
        "%Y%m%dT%H%M%SZ",
    ],
)
def test_spellings_agree_with_strptime(save, spelling):
    rng = random.Random(3)
    moments = [datetime(1990, 1, 1) + timedelta(seconds=rng.uniform(0, 2e9)) for _ in range(200)]
    texts = [moment.strftime(spelling) for moment in moments]
    expected = [micros(datetime.strptime(text, spelling).replace(tzinfo=UTC).isoformat()) for text in texts]
    assert read(save(table(*texts))) == expected


def test_one_column_may_mix_spellings_and_zones(save):
    texts = [
        "2024-03-19T13:30:00+05:30",
        "2024-03-19 03:00-0500",
        "2024-03-19 09:00:00+01",
        "Tue Mar 19 2024 09:00:00 GMT+0100 (Central European Standard Time)",
        "19/3/2024 8:00\N{NARROW NO-BREAK SPACE}am",
        "2024-03-19t08:00:00.000000000z",
        "1710835200",
        "1710835200000",
        "1710835200.0",
    ]
    assert read(save(table(*texts))) == [micros("2024-03-19T08:00Z")] * len(texts)


@pytest.mark.parametrize(
    "text",
    [
        "2023-02-29",
        "2024-03-09 25:00",
        "2024-03-09 08:00 CST",
        "08:00",
        "1899-12-31",
        "soon",
        "1.70997E+12",
        "9" * 30,
    ],
)
def test_a_time_that_cannot_be_known_is_a_bad_row(save, text):
    rows, bad = posts(save(table("2024-03-09", text)))
    assert (len(rows), list(bad)) == (1, [3])


@pytest.mark.usefixtures("any_block_size")
def test_the_last_row_can_settle_the_order_of_day_and_month(save):
    assert read(save(table(*["02/07/2024"] * 30, "02/13/2024")))[0] == micros("2024-02-07T00:00Z")


@pytest.mark.usefixtures("any_block_size")
@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["2024-03-09"] * 30 + ["02/07/2024"], ":32: .*--date-order dmy or mdy"),
        (["13/07/2024"] * 30 + ["07/13/2024"], ":32: .*line 2 .*different orders"),
        (["13/07/24"], "--date-order dmy or ymd"),
        (["45360.5"], "--time-unit spreadsheet"),
    ],
)
def test_times_with_two_readings_are_refused(save, texts, cause):
    with pytest.raises(GeokinError, match=cause):
        posts(save(table(*texts)))


def test_a_date_that_reads_the_same_in_both_orders_needs_no_option(save):
    assert read(save(table("03/03/2024"))) == [micros("2024-03-03T00:00Z")]


@pytest.mark.parametrize(
    ("unit", "text"),
    [("spreadsheet", "45360.3333333"), ("us", "1709971200000000"), ("ns", "1709971200000000000")],
)
def test_numbers_can_count_other_units(save, unit, text):
    assert read(save(table(text)), time_unit=unit) == [micros("2024-03-09T08:00Z")]


def test_a_date_column_goes_before_a_time_of_day_only(save):
    rows = [
        "2024-03-09,8:00 AM",
        "2024-03-09 00:00:00,08:00:00",
        "2024-03-01,2024-03-09T08:00Z",
        "2024-03-09,1709971200",
    ]
    path = save("user,text,date,time\n" + "".join(f"ana,hi,{row}\n" for row in rows))
    assert read(path) == [micros("2024-03-09T08:00Z")] * 4
