"""Ids stay text. What a spreadsheet did to them is undone if no digit was lost, and else reported."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from stream_app import limits
from stream_app.files.cells import MISSING, Cells, blank, float_text, mask, matches

_ROUNDED = r"^-?\d(?:[.,]\d+[eE][-+]?|[eE]\+)\d+$"
_ERROR = r"^(?:#(?:N/A|REF!|VALUE!|NAME\?|DIV/0!|NUM!|NULL!|#+)|\\N|-+)$"
# How a column of integers may be dressed up: what all its cells then match, and what to take out.
_DRESSES = {
    r"^\d+\.0+$": r"\.0+$",
    r'^="[^"]*"$': r'^="|"$',
    **{rf"^[1-9]\d{{0,2}}(?:{gap}\d{{3}})*$|^0$": gap for gap in (",", r"\.", r"[ \x{a0}\x{202f}]", "'")},
}


class Dress:
    """Whether a whole column is written like 42.0 or 1,234. One such id among others is just text."""

    def __init__(self) -> None:
        self._possible = dict(_DRESSES)
        self._seen: set[str] = set()

    @property
    def pattern(self) -> str | None:
        return next((extra for extra in self._possible.values() if extra in self._seen), None)

    @property
    def is_open(self) -> bool:
        return bool(self._possible)

    def see(self, text: pa.Array) -> None:
        text = text.drop_null().unique()
        for whole, extra in list(self._possible.items()):
            if not (
                matches(text[:64], whole).all() and (matches(text, whole) | matches(text, _ROUNDED)).all()
            ):
                del self._possible[whole]
            elif matches(text, extra).any():
                self._seen.add(extra)


def ids(cells: Cells, field: str, dress: str | None) -> pa.Array:
    """A column of ids, null where there is none."""
    column = cells.columns.get(field)
    if column is not None and pa.types.is_integer(column.type):
        return column.cast(pa.string())
    if column is not None and pa.types.is_floating(column.type):
        exact = 2 ** (np.finfo(column.type.to_pandas_dtype()).nmant + 1)
        values = column.to_numpy(False).tolist()
        text = pa.array([None if np.isnan(v) else float_text(v, exact) for v in values], pa.string())
    else:
        text = cells.text(field)

    lost = f"{field} {{}} was stored as a decimal number, which loses digits; export the column as text"
    if dress:
        cells.flag(matches(text, r"^\d{16,}\.0+$"), lost, text)
        text = pc.replace_substring_regex(text, dress, "")
    if field == "id":
        # Taken as an id, a word for "none" would make one post of many.
        text = blank(text, pc.is_in(pc.ascii_lower(text), pa.array(MISSING)))
    is_plain = pc.all(pc.ascii_is_alnum(text), min_count=0).as_py()
    if not is_plain and matches(text, f"{_ROUNDED}|{_ERROR}|{limits.CONTROL_CHARACTERS}").any():
        rounded = matches(text, _ROUNDED)
        restored = pa.array(list(map(_restored, text.filter(rounded).to_pylist())), pa.string())
        text = pc.replace_with_mask(text, rounded, restored)
        cells.flag(matches(text, _ROUNDED), lost, text)
        cells.flag(matches(text, _ERROR), f"{field} is {{}}, which stands for a missing value", text)
        cells.flag(matches(text, limits.CONTROL_CHARACTERS), f"{field} {{}} has a control character", text)
    _check_length(cells, field, text)
    return text


def users(cells: Cells, field: str, dress: str | None) -> pa.Array:
    """A column of users, each with her network in front if the row names one."""
    user = ids(cells, field, dress)
    cells.flag(user.is_null(), f"{field} is empty")
    if "network" not in cells.columns:
        return user
    network = ids(cells, "network", None)
    separator = limits.NETWORK_SEPARATOR
    cells.flag(pc.match_substring(network, separator), f"network {{}} may not hold {separator!r}", network)
    user = pc.coalesce(pc.binary_join_element_wise(network, user, separator), user)
    _check_length(cells, field, user)
    return user


def _restored(text: str) -> str:
    """The integer that a number with an exponent stands for, if all its digits are there, or else `text`.

    They are in 4.2E+01, and in 1e+05, as R prints a round number, but not in a spreadsheet's 9.0072E+15.
    """
    value = float(text.replace(",", "."))
    if not (value.is_integer() and abs(value) < 1e15):
        return text
    whole = str(int(value))
    shown = sum(map(str.isdigit, text.lower().partition("e")[0]))
    return whole if shown >= len(whole) or (shown == 1 and "e" in text) else text


def _check_length(cells: Cells, field: str, text: pa.Array) -> None:
    too_long = mask(pc.greater(pc.binary_length(text), limits.MAX_ID_BYTES))
    cells.flag(too_long, f"{field} {{}} is longer than {limits.MAX_ID_BYTES} bytes", text)
