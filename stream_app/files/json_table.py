"""JSON records as columns, decoded by msgspec, which keeps every digit of an integer."""

import json
from collections.abc import Iterator, Mapping
from itertools import chain, repeat
from typing import Any

import msgspec
import numpy as np
import pyarrow as pa

from index_store.arrays import Ints
from stream_app.files import json_lines
from stream_app.files.cells import float_text
from stream_app.files.source import Source
from stream_app.files.table import Broken, Chunk, Layout, Name

# Objects whose keys are data would have no end of columns.
_MAX_KEYS = 500
_MAX_DEPTH = 4
_NONE = type(None)
_FIRST_RECORDS = 100

# Each key seen so far, and the keys of the objects seen under it.
Shape = dict[str, "Shape"]
Decoded = tuple[dict[Name, list[Any]], Ints, Broken]


class JsonTable:
    is_json = True

    def __init__(self, source: Source, kind: str) -> None:
        self.names: list[Name] = []
        self.implied: Mapping[str, str] = {}
        self._source = source
        self._kind = kind
        self._shape: Shape = {}
        # A key that holds an object in one record may hold a plain value in the others.
        self._plain: set[Name] = set()
        for block in json_lines.blocks(source, kind):
            self._decode_each(block.text.split(b"\n", _FIRST_RECORDS)[:_FIRST_RECORDS], block.lines.tolist())
            break

    def chunks(self, layout: Layout) -> Iterator[Chunk]:
        names = {column.name for column in layout.values()}
        for block in json_lines.blocks(self._source, self._kind):
            yield _chunk(layout, *(self._decode_known(block, names) or self._decode_any(block, names)))

    def _decode_known(self, block: json_lines.Block, names: set[Name]) -> Decoded | None:
        """A whole block in one call, if each line is an object with no key that we have not seen."""
        try:
            records = msgspec.json.Decoder(_struct(self._shape, names)).decode_lines(block.text)
        except (ValueError, RecursionError):
            return None
        if len(records) != len(block.lines):
            return None
        columns = {}
        for name in names:
            values, shape = records, self._shape
            for key in name:
                values = list(map(getattr, values, repeat(f"f{list(shape).index(key)}"), repeat(None)))
                shape = shape[key]
            columns[name] = values
        return columns, block.lines, []

    def _decode_any(self, block: json_lines.Block, names: set[Name]) -> Decoded:
        records, lines, broken = self._decode_each(block.text.split(b"\n"), block.lines.tolist())
        columns = {}
        for name in names:
            values = records
            for key in name:
                values = [value.get(key) if type(value) is dict else None for value in values]
            columns[name] = values
        return columns, np.array(lines, np.int64), broken

    def _decode_each(self, texts: list[bytes], numbers: list[int]) -> tuple[list[Any], list[int], Broken]:
        """The objects among `texts`, their lines, and what is wrong with the others. Learns their keys."""
        records, lines, broken = [], [], []
        for text, line in zip(texts, numbers, strict=False):
            try:
                record = _decode(text)
            except (ValueError, RecursionError) as error:
                if text.strip() and not text.lstrip().startswith((b"//", b"#", b"```")):
                    broken.append((line, f"this is not JSON: {getattr(error, 'msg', 'too large or deep')}"))
                continue
            if type(record) is dict:
                records.append(record)
                lines.append(line)
            else:
                broken.append((line, "expected a JSON object"))
        self._learn(self._shape, records, ())
        self.names = list(self._leaves(self._shape, ()))
        return records, lines, broken

    def _learn(self, shape: Shape, records: list[dict[str, Any]], above: Name) -> None:
        for key in dict.fromkeys(chain.from_iterable(records)):
            if key in shape or len(shape) < _MAX_KEYS:
                inner, name = shape.setdefault(key, {}), (*above, key)
                values = list(map(dict.get, records, repeat(key)))
                types = set(map(type, values))
                if types - {dict, _NONE}:
                    self._plain.add(name)
                if dict in types and len(name) < _MAX_DEPTH:
                    self._learn(inner, [value for value in values if type(value) is dict], name)

    def _leaves(self, shape: Shape, above: Name) -> Iterator[Name]:
        for key, inner in shape.items():
            name = (*above, key)
            if not inner or name in self._plain:
                yield name
            yield from self._leaves(inner, name)


def _chunk(layout: Layout, values: dict[Name, list[Any]], lines: Ints, broken: Broken) -> Chunk:
    points = {
        name: _points(values[name]) for name in {name for name, item in layout.values() if item is not None}
    }
    cells, wrong = {}, np.zeros(len(lines), bool)
    for field, (name, item) in layout.items():
        if item is not None:
            cells[field] = points[name]
            continue
        types = set(map(type, values[name])) - {_NONE}
        cells[field] = _array(values[name], types)
        if field not in ("visual_words", "deleted") and types & {list, dict, bool}:
            found = np.array([type(value) in (list, dict, bool) for value in values[name]]) & ~wrong
            broken += [(line, f"{field} is neither text nor a number") for line in lines[found].tolist()]
            wrong |= found
    return Chunk(cells, lines, broken).without(wrong)


def _decode(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        # Python writes NaN into JSON, and only its own parser takes it back.
        line = text.decode(errors="surrogateescape").strip().removesuffix(",")
        return json.loads(line, parse_constant=lambda word: None if word == "NaN" else word)


def _struct(shape: Shape, wanted: set[Name], depth: int = _MAX_DEPTH) -> Any:
    """A type that takes only these keys, so that a new one is noticed at no cost."""
    fields = []
    for number, (key, inner) in enumerate(shape.items()):
        below = {name[1:] for name in wanted if name[0] == key}
        if below == {()} or depth == 1:
            kind: Any = Any
        elif inner:
            kind = _struct(inner, below, depth - 1) | None
        else:
            kind = str | float | bool | list[msgspec.Raw] | _struct({}, set()) | None
        fields.append((f"f{number}", kind, msgspec.field(default=None, name=key)))
    return msgspec.defstruct("Record", fields, forbid_unknown_fields=True, gc=False)


def _points(values: list[Any]) -> pa.Array:
    if dict in set(map(type, values)):
        values = [value.get("coordinates", value) if type(value) is dict else value for value in values]
    if set(map(type, values)) <= {list, _NONE}:
        try:
            return pa.array(values, pa.list_(pa.float64()))
        except (pa.ArrowException, OverflowError):
            pass
    return _texts(values)


def _array(values: list[Any], types: set[type]) -> pa.Array:
    """A typed column where that loses nothing, and text otherwise."""
    for allowed, kind in (({str}, pa.string()), ({int}, pa.int64()), ({int, float}, pa.float64())):
        if types <= allowed:
            try:
                return pa.array(values, kind)
            except (pa.ArrowException, OverflowError, UnicodeError):
                break
    return _texts(values)


def _texts(values: list[Any]) -> pa.Array:
    def text(value: Any) -> str:
        if type(value) is float:
            return float_text(value)
        return value if type(value) is str else json.dumps(value)

    cells = [None if value is None else text(value).encode(errors="surrogatepass") for value in values]
    return pa.array(cells, pa.binary())
