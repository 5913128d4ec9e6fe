"""The first pass over each file, which settles what it means before any row is handed out."""

import codecs
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa

from index_store.errors import GeokinError
from stream_app.files import names
from stream_app.files.cells import Cells, cast_all
from stream_app.files.coordinates import degrees, look_swapped
from stream_app.files.formats import open_table
from stream_app.files.ids import Dress
from stream_app.files.options import ReadOptions
from stream_app.files.source import Source
from stream_app.files.spool import Spool
from stream_app.files.table import Chunk, Layout, Table
from stream_app.files.times import TimeStyle, TimeSurvey

_ID_FIELDS = ("user", "id", "follower", "followee")
_VENUE_SAMPLE = 20_000
_MAX_SKIP = 100


@dataclass(frozen=True)
class Plan:
    """A file whose meaning is settled."""

    source: Source
    chunks: Callable[[], Iterator[Chunk]]
    layout: Layout
    rows: int
    time_style: TimeStyle
    # What to take out of each column of ids.
    dresses: Mapping[str, str | None]
    # Whether its post ids are its row numbers, which another file would use again.
    counts_rows: bool


def settle(files: Sequence[tuple[str, str | Path]], options: ReadOptions) -> list[Plan]:
    """A plan for each (kind, path), or an error if any of them is missing or ambiguous."""
    names.check_fields(options.columns)
    try:
        codecs.lookup(options.encoding)
    except LookupError:
        raise GeokinError(f"--encoding: {options.encoding!r} is unknown; try cp1252 or utf-16") from None
    if sum(path == "-" for _, path in files) > 1:
        raise GeokinError("standard input can stand for only one of the files; save the others first")
    sources = [(kind, Source(path, options.encoding)) for kind, path in files]
    tables = [(kind, source, open_table(source, kind, options.columns)) for kind, source in sources]
    spool = Spool()
    plans = [_settle(kind, source, table, options, spool) for kind, source, table in tables]

    for key, column in options.columns.items():
        asked = [(table, names.chosen(kind, {key: column})) for kind, _, table in tables]
        asked = [(table, wanted) for table, wanted in asked if wanted and column and table.names]
        if asked and not any(
            names.find(table.names, name) for table, wanted in asked for name in wanted.values()
        ):
            raise GeokinError(f"--columns: there is no {column!r} among {names.listed(asked[0][0].names)}")
    numbered = list(dict.fromkeys(plan.source.name for plan in plans if plan.counts_rows))
    if len(numbered) > 1:
        raise GeokinError(
            f"{numbered[0]} and {numbered[1]} both number their rows in id, so their posts would "
            "replace each other; pass --columns id= to ignore the column, or id=id if that is meant"
        )
    return plans


def _settle(kind: str, source: Source, table: Table, options: ReadOptions, spool: Spool) -> Plan:
    """JSON may show a new key in its last record. If that changes the layout, look again."""
    given = names.chosen(kind, options.columns)
    found = {field for field, name in given.items() if not name or names.find(table.names, name)}
    implied = {field: name for field, name in table.implied.items() if field not in found}

    def match() -> Layout:
        try:
            return names.match(kind, table.names, given | implied)
        except GeokinError as error:
            headless = table.names[:1] == [("1",)]
            hint = " with column numbers, as the file has no header" * headless
            raise source.error(f"{error}{hint}") from None

    try:
        layout = match()
    except GeokinError:
        if not table.is_json:
            raise
        if not sum(len(chunk.lines) + len(chunk.broken) for chunk in table.chunks({})):
            return Plan(source, partial(table.chunks, {}), {}, 0, TimeStyle("dmy", None), {}, False)
        layout = match()
    while True:
        survey, places = _Survey(layout, options), []
        for chunk in table.chunks(layout):
            places.append(spool.put(chunk) if table.is_json else None)
            if len(chunk.lines):
                survey.see(Cells(chunk))
        if layout == (layout := match()):
            kept = [place for place in places if place is not None]
            chunks = partial(spool.get, kept) if kept == places else partial(table.chunks, layout)
            return survey.plan(source, chunks, given)


class _Survey:
    def __init__(self, layout: Layout, options: ReadOptions) -> None:
        self._layout = layout
        self._times = TimeSurvey(options)
        self._dresses = {field: Dress() for field in _ID_FIELDS if field in layout}
        self._rows = self._swapped = self._far_east_or_west = 0
        self._bare_id = (
            "id" in layout and names.plain(layout["id"].name[-1]) == "id" and "deleted" not in layout
        )
        self._last_number = -1
        self._counts_rows = self._bare_id
        self._is_venue = False

    def see(self, cells: Cells) -> None:
        if "time" in self._layout:
            self._times.see(cells)
        for field, dress in self._dresses.items():
            if dress.is_open and not pa.types.is_floating(cells.columns[field].type):
                dress.see(cells.text(field))
        lat, lon = degrees(cells, self._layout)
        swapped = lat[look_swapped(lat, lon)]
        # One value again and again, such as 99, is a placeholder.
        self._swapped += len(swapped) * bool((swapped != swapped[:1]).any())
        self._far_east_or_west += int((np.abs(lon) > 90).sum())
        if self._counts_rows:
            self._see_row_numbers(cells.text("id"))
        if self._bare_id and not self._rows and "lat" in self._layout:
            self._is_venue = _names_venues(cells)
        self._rows += len(cells)

    def plan(self, source: Source, chunks: Callable[[], Iterator[Chunk]], given: Mapping[str, str]) -> Plan:
        layout = dict(self._layout)
        if "lat" not in given and not self._far_east_or_west and self._swapped >= max(5, self._rows / 5):
            raise source.error(
                f"{self._swapped:,} latitudes are beyond 90 and no longitude is, so the two look swapped; "
                f"pass --columns lat={layout['lon']},lon={layout['lat']}, "
                f"or lat={layout['lat']} if they are not"
            )
        if "id" not in given and self._is_venue:
            raise source.error(
                f"{layout['id']} looks like a venue's id, and as a post's it would merge visits; "
                f"pass --columns id= to ignore it, or id={layout['id']} if that is meant"
            )
        counts_rows = "id" not in given and self._counts_rows and self._rows > 1
        # `id` is the name that events use, so it is believed. `ID` over 1, 2, 3 is a spreadsheet's.
        if counts_rows and layout["id"].name[-1] != "id":
            del layout["id"]
            counts_rows = False
        dresses = {field: dress.pattern for field, dress in self._dresses.items()}
        return Plan(source, chunks, layout, self._rows, self._times.style(source), dresses, counts_rows)

    def _see_row_numbers(self, text: pa.Array) -> None:
        """Row numbers count up from the start. They may skip some, where rows were taken out."""
        integers = cast_all(text.drop_null(), pa.int64())
        if integers is None:
            self._counts_rows = False
            return
        numbers = integers.to_numpy()
        steps = np.diff(numbers, prepend=self._last_number)
        self._counts_rows = bool(((steps > 0) & (steps <= _MAX_SKIP)).all())
        self._last_number = int(numbers.max(initial=self._last_number))


def _names_venues(cells: Cells) -> bool:
    """Whether users share ids, each id has one place, and a user comes back to one."""

    def distinct(*fields: str) -> int:
        columns = [cells.columns[field][:_VENUE_SAMPLE].filter(has_id).to_pylist() for field in fields]
        return len({repr(row) for row in zip(*columns, strict=True)})

    has_id = cells.value("id")[:_VENUE_SAMPLE].is_valid()
    if (ids := distinct("id")) == has_id.true_count:
        return False
    visits = distinct("user", "id", "time") if "time" in cells.columns else has_id.true_count
    return ids == distinct("id", "lat", "lon") and ids < distinct("user", "id") < visits
