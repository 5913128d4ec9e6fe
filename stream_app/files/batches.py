"""The second pass over a file: its valid rows in batches, and a report of each other one."""

from collections.abc import Iterator
from itertools import compress
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from index_store.arrays import Bools
from stream_app.files.cells import Cells, blank, deletions, mask, post_texts, visual_words
from stream_app.files.coordinates import fixes
from stream_app.files.ids import ids, users
from stream_app.files.made_ids import IdMaker
from stream_app.files.rows import BadRow, FollowRows, HomeRows, PostRows, Report
from stream_app.files.survey import Plan
from stream_app.files.table import Chunk
from stream_app.files.times import times

BATCH_ROWS = 100_000
_TOTALS = ("total", "totals", "grand total", "sum")
_OTHER_USER_EVENTS = ["watch", "unlisted", "forget"]


def post_batches(plan: Plan, report: Report, maker: IdMaker | None = None) -> Iterator[PostRows]:
    """Files that share a `maker` count a repeated row on from one to the next."""
    maker = maker or IdMaker(plan.rows)
    for cells, done in _cells(plan):
        user = users(cells, "user", plan.dresses.get("user"))
        id = ids(cells, "id", plan.dresses.get("id"))
        time = times(cells, plan.time_style)
        lat, lon = fixes(cells, plan.layout)
        text = post_texts(cells)
        words = visual_words(cells) if "visual_words" in plan.layout else None
        deleted = deletions(cells)
        cells.flag(deleted & mask(id.is_null()), "a deletion needs the post's id")
        keep = _good(cells, plan, report)

        if (nameless := keep & mask(id.is_null()) & (time == 0)).any():
            pictures = pa.nulls(len(cells), pa.string())
            if words:
                pictures = pa.array([each and msgspec.json.encode(each) for each in words], pa.string())
            content = (column.filter(nameless) for column in (user, text, pictures))
            id = pc.replace_with_mask(id, nameless, maker.make(lat[nameless], lon[nameless], *content))
        if keep.any():
            yield PostRows(
                _shared(user, keep),
                _strings(id.fill_null(""), keep) if id.null_count < len(id) else [""] * int(keep.sum()),
                time[keep],
                lat[keep],
                lon[keep],
                _strings(text, keep) if "text" in plan.layout else None,
                words and list(compress(words, keep)),
                deleted[keep],
                done,
            )


def follow_batches(plan: Plan, report: Report) -> Iterator[FollowRows]:
    for cells, done in _cells(plan):
        follower, followee = (users(cells, end, plan.dresses.get(end)) for end in ("follower", "followee"))
        time, deleted = times(cells, plan.time_style), deletions(cells)
        if (keep := _good(cells, plan, report)).any():
            yield FollowRows(
                _shared(follower, keep), _shared(followee, keep), time[keep], deleted[keep], done
            )


def home_batches(plan: Plan, report: Report) -> Iterator[HomeRows]:
    for cells, done in _cells(plan):
        user = users(cells, "user", plan.dresses.get("user"))
        kind = cells.text("type")
        cells.flag(pc.is_in(kind, pa.array(_OTHER_USER_EVENTS)), "a {} event is not a home", kind)
        time, deleted = times(cells, plan.time_style), deletions(cells)
        lat, lon = fixes(cells, plan.layout)
        # NA is Namibia's code, so only a city can be a word for "none".
        city, region, country = cells.value("city"), cells.text("region"), cells.text("country")
        has_city, has_fix = mask(city.is_valid()), ~np.isnan(lat)
        no_country = mask(country.is_null())
        cells.flag(has_city & no_country & ~has_fix & ~deleted, "city {} needs its country", city)
        keep = _good(cells, plan, report) & (has_fix | has_city | deleted)
        if keep.any():
            yield HomeRows(
                _strings(user, keep),
                time[keep],
                lat[keep],
                lon[keep],
                _strings(blank(city, no_country), keep),
                _strings(region, keep),
                _strings(country, keep),
                deleted[keep],
                cells.lines[keep],
                done,
            )


def _cells(plan: Plan) -> Iterator[tuple[Cells, float]]:
    """The rows in batches, each with the share of the file that ends with it."""
    read = 0
    for chunk in plan.chunks():
        for start in range(0, max(len(chunk.lines), bool(chunk.broken)), BATCH_ROWS):
            rows = slice(start, start + BATCH_ROWS)
            columns = {field: chunk.cells[field][rows] for field in plan.layout}
            cells = Cells(Chunk(columns, chunk.lines[rows], [] if start else chunk.broken))
            read += len(cells)
            if read > plan.rows:
                raise plan.source.error("the file grew while it was read; run this again when it is complete")
            if read == plan.rows and len(cells):
                _flag_totals(cells)
            yield cells, read / max(plan.rows, 1)


def _flag_totals(cells: Cells) -> None:
    """A spreadsheet's last row may add up the others."""
    name = cells.text("user" if "user" in cells.columns else "follower")[-1].as_py()
    if name and name.rstrip(":").lower() in _TOTALS:
        cells.flag(np.arange(len(cells)) == len(cells) - 1, "this last row looks like totals")


def _good(cells: Cells, plan: Plan, report: Report) -> Bools:
    for line, reason in sorted(cells.faults):
        report(BadRow(plan.source.name, line, reason))
    return cells.good


def _strings(column: pa.Array, keep: Bools) -> list[Any]:
    return list((column if keep.all() else column.filter(keep)).to_numpy(False).tolist())


def _shared(column: pa.Array, keep: Bools) -> list[str]:
    """As `_strings`, with one object for each distinct value, which its users then hash only once."""
    distinct = (column if keep.all() else column.filter(keep)).dictionary_encode()
    return list(distinct.dictionary.to_numpy(False)[distinct.indices.to_numpy()].tolist())
