"""What every format is turned into: chunks of Arrow columns, with the line of each row."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import pyarrow as pa

from index_store.arrays import Bools, Ints

# A column's name, with those of the objects it is nested in.
Name = tuple[str, ...]


class Column(NamedTuple):
    name: Name
    # Which number to take, where a cell holds a point.
    item: int | None = None

    def __str__(self) -> str:
        return ".".join(self.name if self.item is None else (*self.name, str(self.item)))


# Our fields, and where a file keeps them.
Layout = Mapping[str, Column]
# The line of each record that is no row at all, and why.
Broken = list[tuple[int, str]]


@dataclass
class Chunk:
    cells: dict[str, pa.Array]
    lines: Ints
    broken: Broken = field(default_factory=list)

    def without(self, rows: Bools) -> "Chunk":
        if not rows.any():
            return self
        return Chunk(
            {name: cells.filter(~rows) for name, cells in self.cells.items()}, self.lines[~rows], self.broken
        )


class Table(Protocol):
    names: list[Name]
    # JSON can show more names as it is read, and is slow to decode.
    is_json: bool
    # What fields mean here unless the user says otherwise, in a file that has no names of its own.
    implied: Mapping[str, str]

    def chunks(self, layout: Layout) -> Iterator[Chunk]: ...
