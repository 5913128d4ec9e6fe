"""Where the records of delimited text end, which Arrow does not tell, and what a stray quote means.

In well-formed text, a byte is inside a quoted cell exactly when an odd number of quotes come before it.
"""

import re

import numpy as np

from index_store.arrays import Ints

_QUOTE, _NEWLINE = b'"\n'
_QUOTED = rb'"[^"]*(?:""[^"]*)*'


def positions(text: bytes, byte: int) -> Ints:
    return np.flatnonzero(np.frombuffer(text, np.uint8) == byte) if byte in text else np.empty(0, np.int64)


def unquoted(places: Ints, quotes: Ints) -> Ints:
    """The indexes of those `places` that are outside quotes."""
    return np.flatnonzero(np.searchsorted(quotes, places) & 1 == 0) if len(quotes) else np.arange(len(places))


def is_well_formed(text: bytes, quotes: Ints, separator: bytes) -> bool:
    """Whether quotes only open a cell, close one or come doubled. `text` ends in a line feed."""
    data = np.frombuffer(text, np.uint8)
    beside = np.concatenate([data[quotes[0::2] - 1], data[quotes[1::2] + 1]])
    return bool(((beside == separator[0]) | (beside == _NEWLINE) | (beside == _QUOTE)).all())


def mend(text: bytes, separator: bytes, width: int, is_last: bool) -> bytes:
    """The same lines, well-formed. A quote that does not wrap a whole cell is a character like any other.

    Left alone, it would swallow the rows up to the next one. Unless `is_last`, the final cell may stay open.
    """
    ends = re.escape(separator) + rb"\n"
    pad = b"" if separator == b" " else b" *"
    cell = re.compile(
        rb"(?<![^%b])(?:%b(?:(?P<sound>%b\")|\"(?P<slashed>[^\"\\]*(?:\\.[^\"\\]*)*)\")%b(?=[%b])"
        rb"|%b(?P<open>%b\Z)|[^\"%b]*\"[^%b]*)"
        % (ends, pad, _QUOTED, pad, ends, pad, b"(?!)" if is_last else _QUOTED, ends, ends),
        re.DOTALL,
    )

    def literal(raw: bytes) -> bytes:
        return b'"%b"' % raw.replace(b'"', b'""')

    def mended(found: re.Match[bytes]) -> bytes:
        whole = found[0]
        if found["open"]:
            return whole
        # Tab-separated text is often written with no quoting, and a cell never holds a row's worth of tabs.
        if separator == b"\t" and b"\n" in whole and whole.count(b"\t") >= width - 1:
            return re.sub(rb"[^\t\n]+", lambda part: literal(part[0]), whole)
        if found["slashed"] is not None:
            return literal(re.sub(rb'\\(["\\])', rb"\1", found["slashed"]))
        return found["sound"] or literal(whole)

    return cell.sub(mended, text)
