"""A chunk's cells as valid values. Each function takes a whole column, and flags the rows it cannot use."""

import re
from contextlib import suppress

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from index_store.arrays import Bools, Floats
from stream_app import limits
from stream_app.files.table import Broken, Chunk

# How databases, R, pandas and spreadsheets write that a value is missing.
MISSING = ["", "na", "n/a", "#n/a", "nan", "nat", "null", "none", "<na>", "\\n"]
_TRUE = ["true", "t", "yes", "y", "1", "1.0"]
_FALSE = ["false", "f", "no", "n", "0", "0.0"]
_WORDS = msgspec.json.Decoder(list[int | str])


class Cells:
    """A chunk, and the first fault found in each of its rows."""

    def __init__(self, chunk: Chunk) -> None:
        self.columns = chunk.cells
        self.lines = chunk.lines
        self.faults: Broken = list(chunk.broken)
        self.good = np.ones(len(chunk.lines), bool)

    def __len__(self) -> int:
        return len(self.lines)

    def flag(self, rows: Bools | pa.Array, reason: str, *columns: pa.Array) -> None:
        """Leave out `rows`. Each {} of `reason` stands for a row's cell in one of `columns`."""
        found = np.flatnonzero(mask(rows) & self.good)
        if len(found):
            self.good[found] = False
            shown = [map(show, column.take(found).to_pylist()) for column in columns]
            for line, *values in zip(self.lines[found].tolist(), *shown, strict=True):
                self.faults.append((line, reason.format(*values)))

    def text(self, field: str) -> pa.Array:
        """The cells as strings with no space around them, null where empty or absent."""
        column = self.columns.get(field)
        if column is None:
            return pa.nulls(len(self), pa.string())
        try:
            text = column.cast(pa.string())
        except pa.ArrowException:
            text = pa.array([_decoded(value) for value in column.to_pylist()], pa.string())
            reason = "is not UTF-8; name the file's encoding with --encoding"
            if not (pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type)):
                reason = "is neither text nor a number"
            self.flag(mask(text.is_null()) & mask(column.is_valid()), f"{field} {reason}")
        text = pc.utf8_trim_whitespace(text)
        return blank(text, pc.equal(pc.binary_length(text), 0))

    def value(self, field: str) -> pa.Array:
        """The cells as text, null also where a word says that there is no value."""
        text = self.text(field)
        if not mask(pc.less_equal(pc.binary_length(text), max(map(len, MISSING)))).any():
            return text
        return blank(text, pc.is_in(pc.ascii_lower(text), pa.array(MISSING)))


def mask(truths: Bools | pa.Array) -> Bools:
    """Arrow's booleans as NumPy's, with null for false."""
    if isinstance(truths, np.ndarray):
        return truths
    return np.asarray((truths.fill_null(False) if truths.null_count else truths).to_numpy(False))


def floats(column: pa.Array) -> Floats:
    """Arrow's numbers, or texts of numbers, as NumPy's, with NaN for null."""
    return np.asarray(column.cast(pa.float64(), safe=False).to_numpy(False))


def blank(column: pa.Array, rows: Bools | pa.Array) -> pa.Array:
    rows = mask(rows)
    return pc.if_else(rows, None, column) if rows.any() else column


def cast_all(column: pa.Array, kind: pa.DataType) -> pa.Array | None:
    """The column as `kind`, if every cell is one. Each cell that fails is slow, so a few are tried first."""
    try:
        column.drop_null()[:16].cast(kind)
        return column.cast(kind)
    except pa.ArrowInvalid:
        return None


def matches(text: pa.Array, pattern: str) -> Bools:
    return mask(pc.match_substring_regex(text, pattern))


def show(value: object) -> str:
    """A cell for a message: short, and unable to steer a terminal."""
    if isinstance(value, str):
        return repr(value if len(value) <= 60 else f"{value[:60]}...")
    return "(empty)" if value is None else repr(value)[:60]


def float_text(value: float, exact_below: int = 2**53) -> str:
    """A float as the integer that it surely stands for, or else with an exponent, which no id has."""
    return str(int(value)) if value.is_integer() and abs(value) < exact_below else f"{value:.16e}"


def deletions(cells: Cells) -> Bools:
    if "deleted" not in cells.columns:
        return np.zeros(len(cells), bool)
    text = cells.value("deleted")
    words = pc.ascii_lower(text)
    unknown = mask(text.is_valid()) & ~mask(pc.is_in(words, pa.array(_TRUE + _FALSE)))
    cells.flag(unknown, "deleted is {}; expected true or false", text)
    return mask(pc.is_in(words, pa.array(_TRUE)))


def post_texts(cells: Cells) -> pa.Array:
    text = cells.text("text")
    most = limits.MAX_TEXT_CHARACTERS
    cells.flag(pc.greater(pc.utf8_length(text), most), f"the text has more than {most:,} characters")
    return text


def visual_words(cells: Cells) -> list[list[int | str] | None]:
    """Lists, from lists, from their JSON, or from words between spaces, commas, semicolons or bars."""
    column = cells.columns["visual_words"]
    if pa.types.is_nested(column.type):
        texts = [words and msgspec.json.encode(words).decode() for words in column.to_pylist()]
    else:
        texts = cells.value("visual_words").to_pylist()
    lists = [_word_list(text) if text else [] for text in texts]
    cells.flag(
        np.array([words is None for words in lists], bool), "visual_words must list integers or strings"
    )
    most = limits.MAX_VISUAL_WORDS
    too_many = np.array([len(words or ()) > most for words in lists], bool)
    cells.flag(too_many, f"there are more than {most:,} visual words")
    room = limits.MAX_RECORD_BYTES // 2  # the rest of a record, at its largest, fits in the other half
    too_long = np.array([len(msgspec.json.encode(words)) > room for words in lists], bool)
    cells.flag(too_long, f"the visual words take more than {room:,} bytes")
    return [words or None for words in lists]


def _word_list(text: str) -> list[int | str] | None:
    with suppress(msgspec.DecodeError):
        return _WORDS.decode(text)
    if text[0] in "[{" and not re.fullmatch(r"\[(?:[\d\s,]|'[^']*')*]|\{[\w,]*}", text):
        return None
    # As NumPy, Python and PostgreSQL print a list, or with no brackets.
    words = re.findall(r"[^\s,;|'\[\]{}]+", text)
    return [int(word) if re.fullmatch(r"0|-?[1-9][0-9]{0,17}", word) else word for word in words]


def _decoded(value: object) -> str | None:
    with suppress(UnicodeError):
        return value.decode() if isinstance(value, bytes) else None
    return None
