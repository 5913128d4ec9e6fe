"""CSV, TSV and their kin, parsed by Arrow a block at a time."""

import re
from collections.abc import Generator, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from index_store.arrays import Bools, Ints
from stream_app.files import quotes
from stream_app.files.cells import matches
from stream_app.files.dialect import COMMENT, Dialect
from stream_app.files.source import Source
from stream_app.files.table import Broken, Chunk, Layout, Name

# A quote that stays open for this many bytes was never meant to open a cell.
_MAX_QUOTED = 1 << 20


class Records(NamedTuple):
    text: bytes
    # Where each record's line feed is, and the line it starts on.
    ends: Ints
    lines: Ints

    def record(self, index: int) -> bytes:
        return self.text[self.ends[index - 1] + 1 if index else 0 : self.ends[index]]


class DelimitedTable:
    is_json = False

    def __init__(self, source: Source, dialect: Dialect) -> None:
        self.names: list[Name] = [(name,) for name in dialect.names]
        self.implied: Mapping[str, str] = dialect.implied
        self._source = source
        self._dialect = dialect
        self._separator = dialect.separator.encode()

    def chunks(self, layout: Layout) -> Iterator[Chunk]:
        """zlib and Arrow release the GIL, so the next chunk is parsed while the caller works on this one."""
        with closing(self._chunks(layout)) as chunks, ThreadPoolExecutor(1) as thread:
            coming = thread.submit(next, chunks, None)
            while chunk := coming.result():
                coming = thread.submit(next, chunks, None)
                yield chunk

    def _chunks(self, layout: Layout) -> Generator[Chunk]:
        places = {field: str(self.names.index(column.name)) for field, column in layout.items()}
        broken = [(line, "this row is above the header") for line in self._dialect.strays]
        for records in self._records():
            lines = records.lines
            try:
                table = self._parse(records.text, set(places.values()))
            except pa.ArrowInvalid:
                text, lines = self._even_rows(records, broken)
                table = self._parse(text, set(places.values()))
            cells = {field: table[at].combine_chunks() for field, at in places.items()}
            filler = self._filler(table)
            if "0" in table.column_names and places.get("text") != "0" and b"#" in records.text:
                filler |= matches(table["0"].combine_chunks(), "^#( |$)")
            yield Chunk(cells, lines, broken).without(filler)
            broken = []
        yield Chunk(dict.fromkeys(places, pa.nulls(0)), np.empty(0, np.int64), broken)

    def _records(self) -> Iterator[Records]:
        rest, line = b"", 1
        for block in self._source.blocks():
            whole, feed, tail = (rest + block).rpartition(b"\n")
            text = whole + feed
            while line <= self._dialect.skip and text:
                text, line = text.partition(b"\n")[2], line + 1
            text, feeds, last = self._split(text, is_last=not block)
            cut = feeds[last[-1]] + 1 if len(last) else 0
            rest = text[cut:] + tail
            if cut:
                yield Records(text[:cut], feeds[last], line + np.append(0, last[:-1] + 1))
                line += int(last[-1]) + 1
            self._source.check_record(rest, line)

    def _split(self, text: bytes, is_last: bool) -> tuple[bytes, Ints, Ints]:
        """Well-formed text, its line feeds, and which of them end a record."""
        if self._separator == b" " and (re.search(rb"  | \n|\n ", text) or text.startswith(b" ")):
            text = re.sub(rb'("[^"\n]*")|(?m:^ +| +$)|( ) +', rb"\1\2", text)
        marks, feeds = quotes.positions(text, ord('"')), quotes.positions(text, ord("\n"))
        last = quotes.unquoted(feeds, marks)
        unfinished = len(text) - (feeds[last[-1]] + 1 if len(last) else 0)
        is_last = is_last or unfinished > _MAX_QUOTED
        if (
            (unfinished and is_last)
            or (self._separator == b"\t" and len(last) < len(feeds))
            or not quotes.is_well_formed(text, marks, self._separator)
        ):
            text = quotes.mend(text, self._separator, len(self.names), is_last)
            feeds = quotes.positions(text, ord("\n"))
            last = quotes.unquoted(feeds, quotes.positions(text, ord('"')))
        return text, feeds, last

    def _parse(self, text: bytes, wanted: set[str]) -> pa.Table:
        """Cells as bytes, so that nothing is guessed about them."""
        if not text:
            return pa.table(dict.fromkeys(wanted, pa.array([], pa.binary())))
        numbers = [str(number) for number in range(len(self.names))]
        return csv.read_csv(
            pa.BufferReader(text),
            csv.ReadOptions(column_names=numbers, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=self._dialect.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                column_types=dict.fromkeys(wanted, pa.binary()), include_columns=sorted(wanted)
            ),
        )

    def _even_rows(self, records: Records, broken: Broken) -> tuple[bytes, Ints]:
        """The records that fit the header, with their lines. Empty cells at a row's end may come or go."""
        text, separator, width = records.text, self._separator, len(self.names)
        places = quotes.positions(text, separator[0])
        places = places[quotes.unquoted(places, quotes.positions(text, ord('"')))]
        counts = np.diff(np.searchsorted(places, records.ends), prepend=0) + 1
        named = max(at + 1 for at, (name,) in enumerate(self.names) if name)
        keep, pieces, start = np.ones(len(counts), bool), [], 0
        for index in np.flatnonzero(counts != width).tolist():
            record, count, end = records.record(index), int(counts[index]), int(records.ends[index])
            pieces.append(text[start : end - len(record)])
            start = end + 1
            if named <= count < width:
                pieces.append(record + separator * (width - count) + b"\n")
            elif count > width and record.endswith(separator * (count - width)):
                pieces.append(record[: width - count] + b"\n")
            else:
                keep[index] = False
                if record.strip(b' \t"' + separator) and not COMMENT.match(record.decode("latin-1")):
                    broken.append((int(records.lines[index]), f"expected {width} cells, found {count}"))
        return b"".join([*pieces, text[start:]]), records.lines[keep]

    def _filler(self, table: pa.Table) -> Bools:
        """The rows that are empty, or repeat the header, as where files were joined end to end."""
        filler = np.ones(len(table), bool)
        for at in table.column_names:
            header = self._dialect.names[int(at)].encode(errors="replace")
            values = [b"", b" ", *([header, b"\xef\xbb\xbf" + header] * self._dialect.has_header)]
            filler &= pc.is_in(table[at], pa.array(values)).to_numpy()
            if not filler.any():
                break
        return filler
