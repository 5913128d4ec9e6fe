"""JSON of any layout as blocks of JSON Lines, so that a document need not fit in memory."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from index_store.arrays import Ints
from stream_app.files.quotes import positions
from stream_app.files.source import Source

_PREAMBLE = re.compile(rb"(?:\s|(?://|#|```)[^\n]*\n)*")
_START = re.compile(_PREAMBLE.pattern + rb"(?=\x1e?\{\s*[\"}]|\[\s*[{\[\]])")
_TWO_LINES = re.compile(rb"[^\n]*\n\s*\x1e?\{|\x1e")
# The key under which a document may keep its records.
_WRAPPERS = {
    "posts": rb"posts|check_?ins|tweets|statuses",
    "follows": rb"follows|edges|links",
    "homes": rb"homes|users",
}
_ANY_WRAPPER = rb"features|data|items|results|records|rows"
_IS_MARK = bytes(byte in b'"{}[],' for byte in range(256))
_STEP = np.array([(byte in b"{[") - (byte in b"}]") for byte in range(256)], np.int64)


class Block(NamedTuple):
    """One record a line, and where each starts in the file."""

    text: bytes
    lines: Ints


def is_json(head: bytes) -> bool:
    return bool(_START.match(head))


def blocks(source: Source, kind: str) -> Iterator[Block]:
    """The records of JSON Lines, of an array, of an array inside an object, or of objects in a row."""
    head = source.head()
    start = next(_PREAMBLE.finditer(head)).end()
    by_line = b"\n" in head[start:].rstrip()
    if head[start] == ord("["):
        return _elements(source, start + 1, 1, by_line)
    if _TWO_LINES.match(head, start):
        return _lines(source, start)
    places, _, depths = _marks(head[start:])
    wrapper = rb'"(?i:%b|%b)"\s*:\s*\[(?=\s*[{\]])' % (_WRAPPERS[kind], _ANY_WRAPPER)
    top = places[: np.argmax(depths == 0)] if (depths == 0).any() else places
    for found in re.finditer(wrapper, head[start:]):
        at = np.searchsorted(top, found.end() - 1)
        if at < len(top) and top[at] == found.end() - 1 and depths[at] == 2:
            return _elements(source, start + found.end(), 2, by_line)
    return _elements(source, start, 0, by_line)


def _after(source: Source, start: int) -> Iterator[tuple[bytes, int]]:
    """The blocks from byte `start` on, each with the count of line feeds passed over before it."""
    for block in source.blocks():
        if block and start >= len(block):
            start -= len(block)
            yield b" ", block.count(b"\n")
        else:
            yield block[start:], block.count(b"\n", 0, start)
            start = 0


def _lines(source: Source, start: int) -> Iterator[Block]:
    rest, line = b"", 1
    for block, passed in _after(source, start):
        text, feed, rest = (rest + block).rpartition(b"\n")
        line += passed
        if feed:
            count = text.count(b"\n") + 1
            # GeoJSON text sequences put a record separator before each line.
            yield Block(text.replace(b"\x1e", b" "), np.arange(line, line + count))
            line += count
        source.check_record(rest, line)


def _marks(text: bytes) -> tuple[Ints, Ints, Ints]:
    """The places of brackets and commas outside strings, each one's step in depth, and the depth after it."""
    if b"\\" in text:
        text = text.replace(b"\\\\", b"__").replace(b'\\"', b"__")
    places = np.flatnonzero(np.frombuffer(text.translate(_IS_MARK), bool))
    marks = np.frombuffer(text, np.uint8)[places]
    is_quote = marks == ord('"')
    outside = np.flatnonzero(~(np.logical_xor.accumulate(is_quote) | is_quote))
    steps = _STEP.take(marks[outside])
    return places[outside], steps, np.cumsum(steps, dtype=np.int64)


def _elements(source: Source, start: int, depth: int, by_line: bool) -> Iterator[Block]:
    """The values from byte `start` on, which is `depth` brackets deep, until their array closes."""
    rest, line, count = b"", 1, 0
    remaining = _after(source, start)
    for block, passed in remaining:
        text, line = rest + block, line + passed
        places, steps, depths = _marks(text)
        closed = np.flatnonzero(depths < 0)[:1]
        if depth:
            ends = places[(depths == 0) & (steps == 0)]
        else:
            ends = places[(depths == 0) & (steps < 0) & (places + 1 < len(text))] + 1
        if len(closed):
            ends = np.append(ends[ends < places[closed]], places[closed])
        cut = int(ends[-1]) if len(ends) else 0
        if len(ends):
            records, lines = _as_lines(text[:cut], ends[:-1], drop_ends=depth > 0)
            yield Block(records, line + lines if by_line else count + 1 + np.arange(len(ends)))
        line, count = line + text.count(b"\n", 0, cut), count + len(ends)
        rest = text[cut + (depth > 0 and len(ends) > 0) :]
        source.check_record(rest, line)
        if len(closed):
            for block, _ in remaining:
                rest += block
                source.check_record(rest, line)
            return _check_end(source, rest, max(depth - 1, 0), line)
    if depth:
        raise source.error(
            "the JSON stops short, or a bracket or quote is missing from here on; mend it", line
        )
    return _check_end(source, rest, 0, line)


def _as_lines(text: bytes, ends: Ints, drop_ends: bool) -> tuple[bytes, Ints]:
    """`text` with line feeds only at `ends`, and the line, from 0, of each piece's first bracket."""
    feeds = positions(text, ord("\n"))
    data = np.frombuffer(text, np.uint8).copy()
    data[feeds] = ord(" ")
    opening = np.append(positions(text, ord("{")), len(text))
    firsts = np.minimum(opening[np.searchsorted(opening, np.append(0, ends))], np.append(ends, len(text)))
    if drop_ends:
        data[ends] = ord("\n")
    else:
        data = np.insert(data, ends, ord("\n"))
    return data.tobytes(), np.searchsorted(feeds, firsts)


def _check_end(source: Source, rest: bytes, depth: int, line: int) -> None:
    """After the records, only the object around them may go on, so that none are left unread."""
    if depth:
        places, _, depths = _marks(rest)
        if not (depths < 0).any():
            raise source.error("the JSON stops short; copy the file again", line)
        rest = rest[places[np.argmax(depths < 0)] + 1 :]
    if not _PREAMBLE.fullmatch(rest):
        raise source.error("the JSON is broken here, or a second document follows; mend or split it", line)
