"""Times as epoch microseconds, and what must be settled about a column of them first."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from index_store.arrays import Bools, Floats, Ints
from stream_app import limits
from stream_app.files import spellings
from stream_app.files.cells import Cells, blank, cast_all, floats, mask, matches, show
from stream_app.files.options import ReadOptions
from stream_app.files.source import Source

_DAY = 86_400_000_000
_MICROSECONDS = {"s": 1e6, "ms": 1e3, "us": 1, "ns": 1e-3}
# Spreadsheets count days from the end of 1899. These are 1970, and the years 1982 to 2064.
_SPREADSHEET_EPOCH = 25_569
_SPREADSHEET_DAYS = 30_000, 60_000
_COMPACT = r"^(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(([01]\d|2[0-3])([0-5]\d){1,2})?$"
_ORDERS = ("dmy", "mdy", "ymd")


class TimeStyle(NamedTuple):
    order: str
    # A key of _MICROSECONDS, "spreadsheet", "compact" for 20240309, or None to go by magnitude.
    unit: str | None


def times(cells: Cells, style: TimeStyle) -> Ints:
    """Each row's time, 0 where it has none. A time without a zone is in UTC."""
    if "time" not in cells.columns:
        return np.zeros(len(cells), np.int64)
    column = _column(cells, style.unit == "compact")
    if pa.types.is_timestamp(column.type):
        micros = np.asarray(column.cast(pa.int64()).fill_null(0).to_numpy())
    elif pa.types.is_floating(column.type):
        micros = _from_numbers(column.to_numpy(False), style.unit)
    else:
        parts = spellings.take_apart(column, style.unit == "compact")
        days, valid = spellings.midnights(parts, style.order)
        micros = np.where(valid, days * _DAY + parts.clock, 0)
        if (is_number := parts.kind == spellings.NUMBER).any():
            micros[is_number] = _from_numbers(floats(column.filter(is_number)), style.unit)
        wrong = mask(column.is_valid()) & ~valid & ~is_number
        cells.flag(wrong, "time {} is no date and time; write it like 2024-03-09T08:00:00Z", column)
    outside = (micros < limits.EARLIEST_TIME) | (micros > limits.LATEST_TIME)
    if outside.any():
        reason = "time {} is outside the years 1900 to 2200"
        hint = "; if it counts something else, pass --time-unit" * pa.types.is_floating(column.type)
        cells.flag(outside, reason + hint, cells.text("time"))
    return micros


class TimeSurvey:
    """Watches a whole column, to settle the order of day and month and what its numbers count."""

    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        # For each order, the first date that is in the calendar only in other orders: (line, text).
        self._against: dict[str, tuple[int, str]] = {}
        # For each pair of orders, the first date that they read differently.
        self._apart: dict[tuple[str, str], tuple[int, str]] = {}
        self._first_number: tuple[int, str] | None = None
        self._all_days = self._all_compact = True

    def see(self, cells: Cells) -> None:
        column = _column(cells, compact=False)
        if pa.types.is_floating(column.type):
            self._see_numbers(column.to_numpy(False), cells.lines)
        elif pa.types.is_string(column.type):
            parts = spellings.take_apart(column, compact=False)
            if (is_number := parts.kind == spellings.NUMBER).any():
                self._see_numbers(floats(column.filter(is_number)), cells.lines[is_number])
            if not self._options.date_order and (parts.kind >= spellings.OPEN_DATE).any():
                self._see_dates(parts, column, cells.lines)

    def style(self, source: Source) -> TimeStyle:
        unit = self._options.time_unit
        if self._first_number and not unit:
            line, text = self._first_number
            if self._all_days:
                cause = f"time {text} may count a spreadsheet's days or seconds"
                raise source.error(f"{cause}; pass --time-unit spreadsheet or --time-unit s", line)
            unit = "compact" if self._all_compact else None
        return TimeStyle(self._options.date_order or self._order(source), unit)

    def _order(self, source: Source) -> str:
        orders = [order for order in _ORDERS if order not in self._against]
        if not orders:
            (line, text), (other_line, other) = sorted([self._against["dmy"], self._against["mdy"]])
            cause = f"{other} and {text} on line {line} have day and month in different orders"
            raise source.error(f"{cause}; mend the file, or pass --date-order dmy or mdy", other_line)
        for pair, (line, text) in self._apart.items():
            if set(pair) <= set(orders):
                cause = f"{text} can be read in more than one order, and no other date settles it"
                raise source.error(f"{cause}; pass --date-order {' or '.join(orders)}", line)
        return orders[0]

    def _see_dates(self, parts: spellings.Parts, text: pa.Array, lines: Ints) -> None:
        def first(rows: Bools) -> tuple[int, str]:
            return int(lines[rows.argmax()]), show(text[rows.argmax()].as_py())

        days, valid = zip(*(spellings.midnights(parts, order) for order in _ORDERS), strict=True)
        for at, order in enumerate(_ORDERS):
            if (against := np.any(valid, axis=0) & ~valid[at]).any():
                self._against.setdefault(order, first(against))
            for before in range(at):
                if (apart := valid[at] & valid[before] & (days[at] != days[before])).any():
                    self._apart.setdefault((_ORDERS[before], order), first(apart))

    def _see_numbers(self, numbers: Floats, lines: Ints) -> None:
        present = np.isfinite(numbers)
        if not present.any():
            return
        numbers = numbers[present]
        self._first_number = self._first_number or (int(lines[present][0]), f"{numbers[0]:.15g}")
        self._all_days &= _SPREADSHEET_DAYS[0] <= numbers.min() and numbers.max() <= _SPREADSHEET_DAYS[1]
        if self._all_compact:
            whole = np.where((numbers == np.rint(numbers)) & (np.abs(numbers) < 1e15), numbers, 0)
            self._all_compact = bool(
                matches(pa.array(whole.astype(np.int64)).cast(pa.string()), _COMPACT).all()
            )


def _column(cells: Cells, compact: bool) -> pa.Array:
    """The times as timestamps or floats where Arrow can read them all, and else as text."""
    column = cells.columns["time"]
    if pa.types.is_timestamp(column.type):
        return column.cast(pa.timestamp("us", column.type.tz), safe=False)
    is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
    if is_number and not compact and "date" not in cells.columns:
        return column.cast(pa.float64(), safe=False)
    text = cells.value("time")
    if "date" in cells.columns:
        return _with_date(text, cells)
    for kind in (pa.timestamp("us", "UTC"), pa.timestamp("us")):
        if stamps := cast_all(text, kind):
            return stamps
    # Arrow also takes 1.7E+12 and "inf" for numbers.
    if not compact and (numbers := cast_all(text, pa.float64())) and not matches(text, "[a-zA-Z]").any():
        return numbers
    return text


def _with_date(time: pa.Array, cells: Cells) -> pa.Array:
    """Put the date before a time of day. A time that has a date of its own stays as it is."""
    date = cells.value("date")
    if matches(date, "00:00").any():
        date = pc.replace_substring_regex(date, r"[T ]00:00(:00(\.0+)?)?Z?$", "")
    of_day = matches(time, r"^\d\d?[:.]\d\d($|[^.]|\.\d\d$)|^\d{1,6}(\.\d+)?$")
    joined = pc.binary_join_element_wise(date.fill_null(""), blank(time, ~of_day), " ")
    return pc.coalesce(joined, time, date)


def _from_numbers(numbers: Floats, unit: str | None) -> Ints:
    numbers = np.clip(numbers, -1e20, 1e20)
    if unit == "spreadsheet":
        # The day's fraction was rounded when it was written, and check-ins are not timed finer than seconds.
        micros = np.rint((numbers - _SPREADSHEET_EPOCH) * 86_400) * 1e6
    elif unit:
        micros = numbers * _MICROSECONDS[unit]
    else:
        micros = numbers * np.where(np.abs(numbers) < limits.EPOCH_SECONDS_BELOW, 1e6, 1e3)
    return np.rint(np.clip(np.nan_to_num(micros), -1e18, 1e18)).astype(np.int64)
