"""Dates and times in the many ways they are written, taken apart a whole column at a time.

With its digits set to 0, a column has a handful of distinct texts: its spellings. Each is matched once, which
tells where the year, the hour and the rest stand in all of its rows.
"""

import re
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.lib.stride_tricks import sliding_window_view

from index_store.arrays import Bools, Floats, Ints

# What a spelling is: not a time, a number, a date in a known order, or one whose order must be settled.
UNKNOWN, NUMBER, DATE, OPEN_DATE, SHORT_DATE = range(5)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_NAME = (
    r"(?P<name>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_FRACTION = r"(?:[.,](?P<fraction>0{1,6})0*)?"
_CLOCK = rf"(?P<hour>00?)[:.](?P<minute>00)(?:[:.](?P<second>00){_FRACTION})?(?: *(?P<half>[ap])\.?m\.?)?"
_ZONE = (
    r"(?: *(?:z|utc|gmt))?(?: *(?P<sign>[-+])(?P<zone_hour>00?)(?::?(?P<zone_minute>00))?(?: utc| \(.*\))?)?"
)
_TIME = rf"(?:(?:t|_|:|,? +(?:at |- )?){_CLOCK}{_ZONE})?"
_DAY = r"(?P<c>00?)(?:st|nd|rd|th)?"
_COMPACT_TIME = rf"(?:[t _]?(?P<hour>00)(?P<minute>00)(?:(?P<second>00){_FRACTION})?{_ZONE})?"
# a, b and c are the year, month and day of a DATE, and the three numbers as written of the others.
_PATTERNS = [
    (kind, re.compile(_WEEKDAY + pattern))
    for kind, pattern in [
        (DATE, rf"(?P<a>0000)(?P<gap>[-/.:])(?P<b>00?)(?P=gap)(?P<c>00?){_TIME}"),
        (OPEN_DATE, rf"(?P<a>00?)(?P<gap>[-/.]) ?(?P<b>00?)(?P=gap) ?(?P<c>0000){_TIME}"),
        (SHORT_DATE, rf"(?P<a>00?)(?P<gap>[-/.])(?P<b>00?)(?P=gap)(?P<c>00){_TIME}"),
        (DATE, rf"{_DAY}\.?[-/ ]?{_NAME},?[-/ ]?(?P<a>0000|00){_TIME}"),
        (DATE, rf"{_NAME}[- ]+{_DAY},?[- ](?P<a>0000){_TIME}"),
        (DATE, rf"(?P<a>0000)[-/ ]{_NAME}[-/ ]{_DAY}{_TIME}"),
        (DATE, rf"{_NAME} +{_DAY} {_CLOCK}{_ZONE} (?P<a>0000)"),
        (DATE, rf"(?P<a>0000)(?P<b>00)(?P<c>00){_COMPACT_TIME}"),
        (DATE, rf"(?P<a>0000)(?P<b>00)(?P<c>00){_TIME}"),
    ]
]
# With an exponent and few digits, a number is what a spreadsheet left of a time.
_NUMBER = re.compile(r"[-+]?0+(?:\.0*)?|0\.0{9,}e\+?0+")
_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"000000000")
_NUMBERS = ("a", "b", "c", "hour", "minute", "second", "fraction", "zone_hour", "zone_minute")
# The same in all rows of a spelling: its kind, 1 for a.m. or 2 for p.m., the zone's sign, a two-digit year.
_CONSTANTS = ("kind", "half", "sign", "short")
_MAX_LENGTH = 100


class Parts(NamedTuple):
    kind: Ints
    a: Ints
    b: Ints
    c: Ints
    # Microseconds from the date's midnight in UTC.
    clock: Ints


def take_apart(text: pa.Array, compact: bool) -> Parts:
    """With `compact`, 20240309 is a date and not a number."""
    _, offsets, data = text.buffers()
    raw = data.to_pybytes() if data else b""
    starts = np.frombuffer(offsets, np.int32)[text.offset : text.offset + len(text)]
    zeroed = pa.py_buffer(raw.translate(_DIGITS_TO_ZERO))
    spellings = pa.StringArray.from_buffers(
        len(text), offsets, zeroed, offset=text.offset
    ).dictionary_encode()
    codes = spellings.indices.to_numpy()
    groups = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])

    numbers = np.zeros((len(text), len(_NUMBERS) + len(_CONSTANTS)), np.int64)
    for spelling, rows in zip(spellings.dictionary.to_pylist(), groups, strict=False):
        if len(spelling) <= _MAX_LENGTH:
            weights, constants = _recipe(spelling, compact)
            cells = sliding_window_view(np.frombuffer(raw, np.uint8), len(weights))[starts[rows]]
            numbers[rows] = cells @ weights + constants

    a, b, c, hour, minute, second, micros, zone_hour, zone_minute, kind, half, sign, short = numbers.T.copy()
    valid = (minute < 60) & (second <= 60) & (zone_hour < 24) & (zone_minute < 60)
    if half.any():
        valid &= (half == 0) | (hour <= 12)
        hour = np.where(half, hour % 12 + 12 * (half - 1), hour)
    valid &= (hour < 24) | ((hour == 24) & (minute + second == 0))
    minutes = hour * 60 + minute - sign * (zone_hour * 60 + zone_minute)
    a = np.where(short, _century(a), a)
    return Parts(np.where(valid, kind, UNKNOWN), a, b, c, (minutes * 60 + second) * 1_000_000 + micros)


def midnights(parts: Parts, order: str) -> tuple[Ints, Bools]:
    """The days since 1970 if open dates are in this order, and which of them are in the calendar."""
    year, month, day = parts.a, parts.b, parts.c
    is_open = parts.kind >= OPEN_DATE
    if is_open.any():
        written = dict(zip(order, (year, month, day), strict=True))
        year, month, day = (
            np.where(is_open, written[key], own) for key, own in zip("ymd", parts[1:4], strict=True)
        )
        year = np.where(parts.kind == SHORT_DATE, _century(year), year)
    months = year * 12 + month - 1
    first, after = (_first_days().take(at, mode="clip") for at in (months, months + 1))
    valid = (parts.kind >= DATE) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= after - first)
    return first + day - 1, valid


@cache
def _first_days() -> Ints:
    """The day since 1970 on which each month starts, from the year 0 to 9999."""
    return np.arange("0000-01", "10000-02", dtype="datetime64[M]").astype("datetime64[D]").astype(np.int64)


def _century(year: Ints) -> Ints:
    """Two-digit years run from 1969 to 2068, as in POSIX."""
    return year + np.where(year < 69, 2000, 1900)


@lru_cache(1024)
def _recipe(spelling: str, compact: bool) -> tuple[Floats, Floats]:
    """The linear map from a cell's bytes to its _NUMBERS and _CONSTANTS, as weights and offsets."""
    # One character a byte, so that places in the match are places in the cell.
    text = "".join(" " * len(char.encode()) if char.isspace() else char for char in spelling).lower()
    kind, found = _match(text, compact)
    weights = np.zeros((len(text) if found else 0, len(_NUMBERS) + len(_CONSTANTS)))
    groups = {name: value for name, value in found.groupdict().items() if value} if found else {}
    for at, name in enumerate(_NUMBERS):
        if found and name in groups:
            start, end = found.span(name)
            digits = 6 if name == "fraction" else end - start
            weights[start:end, at] = [10 ** (digits - 1 - place) for place in range(end - start)]
    offsets = -ord("0") * weights.sum(axis=0)
    if "name" in groups:
        offsets[_NUMBERS.index("b")] = _MONTHS.index(groups["name"][:3]) + 1
    half, sign = {"a": 1, "p": 2}.get(groups.get("half", ""), 0), -1 if groups.get("sign") == "-" else 1
    offsets[len(_NUMBERS) :] = kind, half, sign, kind == DATE and len(groups["a"]) == 2
    return weights, offsets


def _match(text: str, compact: bool) -> tuple[int, re.Match[str] | None]:
    if not compact and _NUMBER.fullmatch(text):
        return NUMBER, None
    for kind, pattern in _PATTERNS:
        if found := pattern.fullmatch(text):
            return kind, found
    return UNKNOWN, None
