"""Reading files

Each file is read once in a new process, start-up included, and goes to neither Kafka nor Redis. pandas is
told the format and only parses.
"""

import gzip
import importlib.util
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import parquet

from benchmarks.harness import Options
from benchmarks.report import table

ROWS = 1_000_000
_CHUNK = 250_000


class Text(NamedTuple):
    """A text format: what comes first, a row with its columns in <>, what parts rows, and what comes last."""

    head: str
    row: str
    between: str = "\n"
    tail: str = "\n"


_CSV = Text("user,time,lat,lon\n", "<user>,<iso>,<lat>,<lon>")
_OBJECT = '{"user": "<user>", "time": "<iso>", "lat": <lat>, "lon": <lon>}'
_FEATURE = (
    '{"type": "Feature", "geometry": {"type": "Point", "coordinates": [<lon>, <lat>]}, '
    '"properties": {"user": "<user>", "time": "<iso>"}}'
)
FORMATS = {
    "csv": _CSV,
    "csv.gz": _CSV,
    "csv on standard input": _CSV,
    "csv without times": Text("user,lat,lon\n", "<user>,<lat>,<lon>"),
    "csv, European": Text("user;time;lat;lon\n", "<user>;<european>;<lat_comma>;<lon_comma>"),
    "csv of tweets": Text(
        "id,user,created_at,lat,lon,text\n", '<id>,<user>,<twitter>,<lat>,<lon>,"café, ""東京""\n<id>"'
    ),
    "snap": Text("", "<user>\t<iso>\t<lat>\t<lon>\t<id>"),
    "jsonl": Text("", _OBJECT),
    "json": Text("[", _OBJECT, ", ", "]"),
    "geojson": Text('{"type": "FeatureCollection", "features": [', _FEATURE, ", ", "]}"),
    "parquet": None,
}

# The peak is read from /proc, as getrusage would report that of the process that started this one.
_REPORT = """
import time
peak = next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(rows, time.process_time(), peak)
"""
_OURS = """
import sys
from stream_app.cli.file_options import Files
rows = sum(map(len, Files((sys.argv[1],)).posts()))
"""
# pandas is told the format, checks nothing, and leaves the users in its own column.
_PANDAS = """
import sys, pandas as pd
frame = pd.{}
frame["time"] = pd.to_datetime(frame["time"], utc=True, format={!r})
rows = len(frame)
"""
# pandas needs over a gigabyte for each million lines of JSON.
_PANDAS_JSON_ROWS = 2_000_000
_RIVALS = {
    "csv": _PANDAS.format("read_csv(sys.argv[1], dtype={'user': str})", "ISO8601"),
    "csv, European": _PANDAS.format(
        "read_csv(sys.argv[1], sep=';', decimal=',', dtype={'user': str})", "%d.%m.%Y %H:%M"
    ),
    "jsonl": _PANDAS.format("read_json(sys.argv[1], lines=True, dtype={'user': str})", "ISO8601"),
}


class Figure(NamedTuple):
    format: str
    reader: str
    rows: int
    file_mb: float
    seconds: float
    cpu_seconds: float
    peak_mb: float


def run(options: Options) -> list[dict]:
    figures = measure([10_000], ["csv"]) if options.quick else measure([options.rows or ROWS])
    headings = ("format", "reader", "rows", "MB", "seconds", "CPU seconds", "peak memory, MB")
    return [dict(zip(headings, figure, strict=True)) for figure in figures]


def measure(sizes: Sequence[int], formats: Sequence[str] = tuple(FORMATS)) -> Iterator[Figure]:
    """One figure for each size and format, and one for pandas where it is installed and compared."""
    rivals = _RIVALS if importlib.util.find_spec("pandas") else {}
    for rows in sizes:
        for name in formats:
            with tempfile.TemporaryDirectory() as folder:
                path = write(Path(folder) / "posts", name, rows)
                for reader, code in (("geokin", _OURS), ("pandas", rivals.get(name))):
                    if code and not (reader == "pandas" and name == "jsonl" and rows > _PANDAS_JSON_ROWS):
                        costs = _run(code, path, rows, piped="standard input" in name)
                        yield Figure(name, reader, rows, path.stat().st_size / 1e6, *costs)


def write(path: Path, name: str, rows: int) -> Path:
    """A file of seeded posts, fifty a user, in one of FORMATS."""
    text = FORMATS[name]
    if text is None:
        schema = {"user": pa.string(), "time": pa.timestamp("s"), "lat": pa.float64(), "lon": pa.float64()}
        with parquet.ParquetWriter(path, pa.schema(schema)) as writer:
            for column in _chunks(rows):
                writer.write_table(pa.table({key: column(key) for key in schema}))
        return path
    with gzip.open(path, "wb", 1) if name.endswith(".gz") else path.open("wb") as file:
        before = text.head
        for column in _chunks(rows):
            parts = text.row.replace(">", "<").split("<")
            pieces = [column(part).cast(pa.string()) if at % 2 else part for at, part in enumerate(parts)]
            file.write(
                (before + text.between.join(pc.binary_join_element_wise(*pieces, "").to_pylist())).encode()
            )
            before = text.between
        file.write(text.tail.encode())
    return path


def _chunks(rows: int) -> Iterator[Callable[[str], pa.Array]]:
    rng = np.random.default_rng(0)
    for start in range(0, rows, _CHUNK):
        size = min(_CHUNK, rows - start)
        columns = {
            "id": pa.array(np.arange(start, start + size) + 15 * 10**17),
            "user": pa.array(rng.integers(0, rows // 50 + 1, size)).cast(pa.string()),
            "time": pa.array(rng.integers(1_600_000_000, 1_700_000_000, size), pa.timestamp("s")),
            "lat": pa.array(rng.uniform(-60, 70, size).round(6)),
            "lon": pa.array(rng.uniform(-180, 180, size).round(6)),
        }
        yield lambda key, columns=columns: _spelled(columns, key)


def _spelled(columns: dict[str, pa.Array], key: str) -> pa.Array:
    times = {
        "iso": "%Y-%m-%dT%H:%M:%SZ",
        "european": "%d.%m.%Y %H:%M",
        "twitter": "%a %b %d %H:%M:%S +0000 %Y",
    }
    if key in times:
        return pc.strftime(columns["time"], times[key])
    if key.endswith("_comma"):
        return pc.replace_substring(columns[key[:3]].cast(pa.string()), ".", ",")
    return columns[key]


def _run(code: str, path: Path, rows: int, piped: bool) -> tuple[float, float, float]:
    """The seconds, CPU seconds and peak megabytes of a process that must read all the rows."""
    start = time.perf_counter()
    with path.open("rb") as file:
        output = subprocess.check_output(
            [sys.executable, "-c", code + _REPORT, "-" if piped else path], stdin=file
        )
    seconds = time.perf_counter() - start
    read, cpu_seconds, peak_kib = map(float, output.split())
    if read != rows:
        raise RuntimeError(f"read {read:,.0f} of {rows:,} rows")
    return seconds, cpu_seconds, peak_kib * 1024 / 1e6


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    return []
