"""How a delimited file is laid out, judged from its first lines: the separator, the header, the start."""

import csv
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import dropwhile

from stream_app.files.names import plain

# In order of preference: where both fit, commas beside semicolons or tabs are decimal commas.
SEPARATORS = "\t;|, "
# A spreadsheet's #REF! is a cell, not a comment.
COMMENT = re.compile(r"#(?![A-Z/0]+[!?]|N/A)|%|//|```|sep=")
_LINES = 200
_NUMBER = re.compile(r"[-+]?\d+([.,]\d+)?([eE][-+]?\d+)?")
_MOMENT = re.compile(r".*\d:\d\d.*|\d+[-/.]\d+[-/.]\d+|\d{10}|\d{13}")

Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Dialect:
    separator: str
    # Numbers from 1 where the file has no header.
    names: list[str]
    has_header: bool
    # The lines before the first row.
    skip: int
    implied: dict[str, str] = field(default_factory=dict)
    # The lines above the header that look like rows.
    strays: list[int] = field(default_factory=list)


def sniff(head: str, kind: str, known: set[str]) -> Dialect:
    """A header is the row with the most `known` names. Without one, the rows must speak for themselves."""
    lines = head.split("\n")
    lines = lines[: min(_LINES, max(1, len(lines) - head.endswith("\n")))]
    tables = {separator: _split(lines, separator) for separator in SEPARATORS}
    best, found = (1, True), None
    for separator, rows in tables.items():
        for at, (line, cells) in enumerate(rows):
            score = len(known.intersection(map(plain, cells))), not _is_comment(cells)
            if score > best and _heads(cells, _data(rows[at + 1 :]), separator):
                best, found = score, _with_header(separator, line, cells, rows)
    if found:
        return found

    separator = max(tables, key=lambda separator: _evenness(_data(tables[separator])))
    rows = _data(tables[separator])
    rows = list(dropwhile(lambda row: _is_title(row[1]), rows)) or rows
    if not rows:
        return Dialect(separator, [], False, 0)
    width = _usual_width(rows)
    even = [(line, cells) for line, cells in rows if len(cells) == width]
    (line, first), rest = even[0], [cells for _, cells in even[1:]]
    if _is_header(first, rest, kind, known):
        return _with_header(separator, line, first, rows, _implied(kind, first, rest))
    numbers = [str(number + 1) for number in range(width)]
    return Dialect(separator, numbers, False, rows[0][0] - 1, _implied(kind, numbers, [first, *rest]))


def _split(lines: list[str], separator: str) -> Rows:
    """Each line that holds something, by itself, so that a stray quote cannot hide the others."""
    rows = []
    for number, line in enumerate(lines, 1):
        text = line[: csv.field_size_limit()]
        text = text.strip() if separator == " " else text
        cells = [
            cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))
        ]
        if any(cells):
            rows.append((number, cells))
    return rows


def _is_comment(cells: list[str]) -> bool:
    return bool(COMMENT.match(cells[0]))


def _is_title(cells: list[str]) -> bool:
    return not any(cells[1:]) and " " in cells[0] and not cells[0][0].isdigit()


def _data(rows: Rows) -> Rows:
    return [row for row in rows if not _is_comment(row[1])]


def _numbers(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _usual_width(rows: Rows) -> int:
    return Counter(len(cells) for _, cells in rows).most_common(1)[0][0]


def _evenness(rows: Rows) -> float:
    """The share of rows that have the usual number of cells, where four in five are as good as all."""
    if not rows or (width := _usual_width(rows)) < 2:
        return 0
    return min(0.8, sum(len(cells) == width for _, cells in rows) / len(rows))


def _heads(cells: list[str], below: Rows, separator: str) -> bool:
    """Whether a row with known names is a header, and not a title or a sentence that has those words."""
    if separator != " " and not _is_comment(cells):
        return True
    width = len(cells) - (separator == " " and cells[0] in ("#", "%"))
    return not _numbers(cells) and (not below or _usual_width(below) == width)


def _is_header(first: list[str], rest: list[list[str]], kind: str, known: set[str]) -> bool:
    if _numbers(first):
        return False
    if kind != "follows" or known.intersection(map(plain, first)):
        return True
    # Follows may be all names. Then only a change from words to numbers shows a header.
    return bool(rest) and all(map(_numbers, rest))


def _with_header(
    separator: str, line: int, cells: list[str], rows: Rows, implied: dict[str, str] | None = None
) -> Dialect:
    names = [cells[0].lstrip("#% "), *cells[1:]]
    if separator == " " and not names[0]:
        del names[0]
    above = _data([row for row in rows if row[0] < line])
    strays = [number for number, row in above if len(row) == len(names) and _numbers(row) > 1]
    return Dialect(separator, names, True, line, implied or {}, strays)


def _implied(kind: str, names: list[str], rows: list[list[str]]) -> dict[str, str]:
    """The two layouts that SNAP made usual: an edge list, and user, time, latitude, longitude, venue."""
    width = max((at + 1 for cells in rows for at, cell in enumerate(cells) if cell), default=0)
    if kind == "follows" and width == 2 and names[0][:-1] == names[1][:-1]:
        # 1 and 2, or node_1 and node_2: names that say nothing against the usual direction.
        return {"follower": names[0], "followee": names[1]}
    if kind == "posts" and names[0] == "1" and width in (4, 5):
        fitting = sum(bool(_MOMENT.fullmatch(cells[1])) and _numbers(cells[2:4]) == 2 for cells in rows)
        if 2 * fitting > len(rows):
            return {"user": "1", "time": "2", "lat": "3", "lon": "4"}
    return {}
