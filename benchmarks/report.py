"""How a benchmark presents its figures, which are as JSON keeps them: a `Spread` is a list of three."""

import math
from collections.abc import Sequence
from typing import NamedTuple


class Table(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def markdown(self) -> str:
        lines = [self.header, ["---"] * len(self.header), *self.rows]
        return "\n".join(f"| {' | '.join(map(show, line))} |" for line in lines)


class Target(NamedTuple):
    """`figure` should be at least `goal`, or else `at_most` that."""

    work: str
    figure: float
    goal: float
    unit: str
    at_most: bool = False

    @property
    def met(self) -> bool:
        return self.figure <= self.goal if self.at_most else self.figure >= self.goal

    def row(self) -> list[str]:
        goal = f"{'at most ' if self.at_most else ''}{self.goal:,g} {self.unit}"
        return [self.work, goal, f"{show(self.figure)} {self.unit}", "yes" if self.met else "**no**"]


FASTER = "times as fast"


def show(value: object) -> str:
    """A number to three digits, and a spread as its median with the least and the greatest in brackets."""
    if isinstance(value, list):
        median, low, high = map(show, value)
        return median if low == high else f"{median} ({low} to {high})"
    if isinstance(value, float) and math.isfinite(value) and value:
        digits = 2 - math.floor(math.log10(abs(value)))
        return f"{round(value, digits):,.{max(digits, 0)}f}"
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "" if value is None else f"{value:,}" if isinstance(value, int) else str(value)


def ratio(a: list[float], b: list[float]) -> float:
    """Of two spreads' medians."""
    return a[0] / b[0]


def table(rows: Sequence[dict]) -> Table:
    """Of figures whose keys are fit to be headings."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    return Table(header, [[row.get(key) for key in header] for row in rows])
