"""Files read into plain tuples, for comparing."""

from datetime import UTC, datetime, timedelta
from math import isnan
from pathlib import Path
from typing import NamedTuple

from stream_app.files import ReadOptions, read_follows, read_homes, read_posts

CASES = Path(__file__).parent / "cases"


class Post(NamedTuple):
    user: str
    id: str
    time: int
    place: tuple | None
    text: str | None
    visual_words: list | None
    deleted: bool


def micros(iso):
    return (datetime.fromisoformat(iso) - datetime(1970, 1, 1, tzinfo=UTC)) // timedelta(microseconds=1)


def _places(rows):
    return [None if isnan(lat) else (lat, lon) for lat, lon in zip(rows.lat, rows.lon, strict=True)]


def _read(reader, columns, path, options):
    """The rows, and each bad row's reason by its line."""
    bad = []
    batches = reader(path, ReadOptions(**options), bad.append)
    rows = [row for batch in batches for row in zip(*columns(batch), strict=True)]
    return rows, {row.line: row.reason for row in bad}


def posts(path, **options):
    def columns(rows):
        text, words = (column or [None] * len(rows) for column in (rows.text, rows.visual_words))
        return rows.user, rows.id, rows.time, _places(rows), text, words, rows.deleted

    rows, bad = _read(read_posts, columns, path, options)
    return [Post(*row) for row in rows], bad


def good_posts(path, **options):
    rows, bad = posts(path, **options)
    assert not bad
    return rows


def follows(path, **options):
    return _read(read_follows, lambda rows: (rows.follower, rows.followee), path, options)


def homes(path, **options):
    def columns(rows):
        return rows.line, rows.user, _places(rows), rows.city, rows.region, rows.country, rows.deleted

    return _read(read_homes, columns, path, options)
