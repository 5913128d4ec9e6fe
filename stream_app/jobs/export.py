"""Results as rows, and rows as CSV, JSON, JSON Lines or GeoJSON, a page at a time."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec

from index_store.redis import results
from index_store.redis.store import Store, pages
from index_store.rules import SHARDS
from stream_app import alerts

Row = dict[str, Any]

COLUMNS = {
    "topk": ("user", "other", "measure", "rank", "distance"),
    "matches": ("user", "other", "measure", "distance", "evidence"),
    "exposures": ("user", "other", "measure", "rank"),
    "homes": ("user", *results.Home.__struct_fields__),
}

# Where a spreadsheet would start a formula: at a cell's start, or after a semicolon if it splits on those.
# An apostrophe gets one too, so that the change can be undone.
_FORMULA = re.compile(r"""(?:^|(?<=;))(?=[\s"]*[-=+@'\uff0d\uff1d\uff0b\uff20])""")
_CENTRE_DECIMALS = 2  # about 1 km: the centre of a user who posts from one place is that place

_encode = msgspec.json.Encoder().encode


def export(store: Store, what: str, form: str, measure: str | None = None) -> Iterator[bytes]:
    """The file, in pieces. Without `measure`: the first live one's lists, and every one's links."""
    rules = store.rules()
    chosen = rules.live(measure)
    if what == "topk":
        rows = _lists(store, chosen)
    elif what == "homes":
        rows = ({"user": user} | msgspec.structs.asdict(home) for user, home in results.all_homes(store))
    else:
        rows = _links(store, what, [chosen] if measure else rules.measures)
    writers: dict[str, Callable[[], Iterator[bytes]]] = {
        "csv": lambda: _csv(COLUMNS[what], rows),
        "jsonl": lambda: map(msgspec.json.Encoder().encode_lines, pages(rows)),
        "json": lambda: _array(b"[", rows, b"]"),
        "geojson": lambda: _array(b'{"type":"FeatureCollection","features":[', _features(store, rows), b"]}"),
    }
    return writers[form]()


def _lists(store: Store, measure: str) -> Iterator[Row]:
    users = store.users()
    for user, top in zip(
        users, results.neighbours_of_many(store, store.keys.topk(measure), users), strict=True
    ):
        for rank, near in enumerate(top, 1):
            yield {
                "user": user,
                "other": near.user,
                "measure": measure,
                "rank": rank,
                "distance": near.distance,
            }


def _links(store: Store, what: str, measures: Iterable[str]) -> Iterator[Row]:
    kind = alerts.MatchRaised if what == "matches" else alerts.PrivacyExposed
    for measure in measures:
        for shard in range(SHARDS):
            for link in map(alerts.decode, sorted(results.links(store, measure, [shard]))):
                if isinstance(link, kind):
                    yield {column: getattr(link, column) for column in COLUMNS[what]}


def _csv(columns: tuple[str, ...], rows: Iterable[Row]) -> Iterator[bytes]:
    yield f"{','.join(columns)}\n".encode()
    for page in pages(rows):
        text = io.StringIO()
        writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
        writer.writerows(map(_cell, row.values()) for row in page)
        yield text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, str):
        return _FORMULA.sub("'", value)
    return _encode(value).decode() if isinstance(value, dict) else value


def _array(opening: bytes, items: Iterable[Row], closing: bytes) -> Iterator[bytes]:
    yield opening
    for number, page in enumerate(pages(items)):
        yield (b",\n" if number else b"\n") + b",\n".join(map(_encode, page))
    yield b"\n%b\n" % closing


def _features(store: Store, rows: Iterable[Row]) -> Iterator[Row]:
    """A home is its city's point. A pair of users is a line between their centres."""
    for page in pages(rows):
        centres = _centres(store, {row[end] for row in page if "other" in row for end in ("user", "other")})
        for row in page:
            geometry: Row | None = None
            if "city" in row:
                geometry = {"type": "Point", "coordinates": [row["lon"], row["lat"]]}
            elif row["user"] in centres and row["other"] in centres:
                geometry = _line(*centres[row["user"]], *centres[row["other"]])
            yield {"type": "Feature", "geometry": geometry, "properties": row}


def _centres(store: Store, users: set[str]) -> dict[str, tuple[float, float]]:
    """Longitude and latitude."""
    replies = store.ask(*(("HMGET", store.keys.user + user, "lon", "lat") for user in users))
    return {
        user: (round(float(lon), _CENTRE_DECIMALS), round(float(lat), _CENTRE_DECIMALS))
        for user, (lon, lat) in zip(users, replies, strict=True)
        if lon and lat
    }


def _line(x0: float, y0: float, x1: float, y1: float) -> Row:
    """The short way round, cut in two at the antimeridian as RFC 7946 asks."""
    if abs(x1 - x0) <= 180:
        return {"type": "LineString", "coordinates": [[x0, y0], [x1, y1]]}
    edge, before, after = math.copysign(180, x0), 180 - abs(x0), 180 - abs(x1)
    y = round(y0 + (y1 - y0) * before / (before + after or 1), _CENTRE_DECIMALS)
    return {"type": "MultiLineString", "coordinates": [[[x0, y0], [edge, y]], [[-edge, y], [x1, y1]]]}
