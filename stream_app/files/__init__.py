"""One reader for users' files of posts, follows and homes."""

from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from index_store.arrays import Floats, Ints
from index_store.places import is_fix
from stream_app.files.options import ReadOptions
from stream_app.files.rows import BadRow, FollowRows, HomeRows, PostRows, Report

__all__ = [
    "BadRow",
    "FollowRows",
    "HomeRows",
    "PostRows",
    "ReadOptions",
    "read_follows",
    "read_homes",
    "read_posts",
]


def _batches(path: str | Path) -> Iterator[tuple[pa.RecordBatch, float]]:
    types = dict.fromkeys(
        ["user", "id", "text", "follower", "followee", "city", "region", "country"], pa.string()
    )
    types |= {"time": pa.timestamp("us", "UTC"), "lat": pa.float64(), "lon": pa.float64()}
    table = csv.read_csv(
        path, None, csv.ParseOptions(newlines_in_values=True), csv.ConvertOptions(column_types=types)
    )
    for start in range(0, len(table), 100_000):
        yield table.slice(start, 100_000), min(1, (start + 100_000) / len(table))


def _texts(batch: pa.RecordBatch, name: str) -> list[str | None]:
    return (
        [text or None for text in batch[name].to_pylist()]
        if name in batch.schema.names
        else [None] * len(batch)
    )


def _times(batch: pa.RecordBatch) -> Ints:
    if "time" not in batch.schema.names:
        return np.zeros(len(batch), np.int64)
    return np.array(batch["time"].cast(pa.int64()).fill_null(0))


def _points(batch: pa.RecordBatch) -> tuple[Floats, Floats]:
    lat, lon = (
        np.array(batch[n]) if n in batch.schema.names else np.full(len(batch), np.nan) for n in ("lat", "lon")
    )
    fix = is_fix(lat, lon)
    return np.where(fix, lat, np.nan), np.where(fix, lon, np.nan)


def read_posts(path: str | Path, options: ReadOptions, report: Report) -> Iterator[PostRows]:
    seen: Counter[str] = Counter()
    for batch, done in _batches(path):
        user, time, (lat, lon), text = (
            batch["user"].to_pylist(),
            _times(batch),
            _points(batch),
            _texts(batch, "text"),
        )
        ids = [id or "" for id in _texts(batch, "id")]
        for i in np.flatnonzero(time == 0).tolist():
            content = f"{user[i]},{lat[i]},{lon[i]},{text[i]}"
            seen[content] += 1
            ids[i] = ids[i] or blake2b(f"{content},{seen[content]}".encode(), digest_size=8).hexdigest()
        yield PostRows(
            user, ids, time, lat, lon, text if any(text) else None, None, np.zeros(len(user), bool), done
        )


def read_follows(path: str | Path, options: ReadOptions, report: Report) -> Iterator[FollowRows]:
    for batch, done in _batches(path):
        ends = batch["follower"].to_pylist(), batch["followee"].to_pylist()
        yield FollowRows(*ends, _times(batch), np.zeros(len(batch), bool), done)


def read_homes(path: str | Path, options: ReadOptions, report: Report) -> Iterator[HomeRows]:
    for batch, done in _batches(path):
        if "city" not in batch.schema.names:
            batch = batch.filter(is_fix(*_points(batch)))
        names = _texts(batch, "city"), _texts(batch, "region"), _texts(batch, "country")
        size = len(batch)
        yield HomeRows(
            batch["user"].to_pylist(),
            _times(batch),
            *_points(batch),
            *names,
            np.zeros(size, bool),
            np.arange(size) + 2,
            done,
        )
