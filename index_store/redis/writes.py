"""Writes that are applied all together or not at all. `commit.lua` carries them out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from index_store.arrays import Ints


@dataclass
class Writes:
    steps: list[tuple[Any, ...]] = field(default_factory=list)

    offsets: list[tuple[str, str, str]] = field(default_factory=list)
    """(partition, the offset expected there, its new one)."""

    changed: list[str] = field(default_factory=list)
    """Users to put on the change feed."""

    since: int | None = None
    """The store's clock when the writer read. It conflicts if one of `changed` has changed since, or anyone
    has been forgotten."""

    def step(self, name: str, *args: object) -> None:
        """One of the script's own steps."""
        self.steps.append((name, *args))

    def call(self, command: str, key: str, *args: object) -> None:
        """One command. Lua's numbers are floats, so pass a long integer as text."""
        self.step("call", command, key, args)

    def set_fields(self, key: str, fields: Mapping[str, object]) -> None:
        if fields:
            self.call("HSET", key, *chain.from_iterable((name, str(value)) for name, value in fields.items()))

    def each(
        self, command: str, prefix: str, names: Sequence[str], widths: Sequence[int], args: Sequence[object]
    ) -> None:
        """`command prefix+name ...` for each name, with the next `width` of `args`."""
        if args:
            self.step("each", command, prefix, names, widths, args)

    def by_owner(
        self, command: str, prefix: str, names: NDArray[np.object_], owners: Ints, *columns: NDArray[Any]
    ) -> None:
        """One command for each run of equal `owners`, with their rows of `columns` as its arguments."""
        starts = np.flatnonzero(np.diff(owners, prepend=-1))
        args: list[object] = [None] * (len(owners) * len(columns))
        for i, column in enumerate(columns):
            args[i :: len(columns)] = column.tolist()
        widths = np.diff(starts, append=len(owners)) * len(columns)
        self.each(command, prefix, names[owners[starts]].tolist(), widths.tolist(), args)

    def delete(self, prefix: str, names: Sequence[str]) -> None:
        if names:
            self.step("delete", prefix, names)
