"""Latitudes and longitudes, from numbers, from text and from points."""

import struct

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from index_store.arrays import Bools, Floats
from index_store.places import is_fix
from stream_app.files.cells import Cells, blank, cast_all, floats, mask, matches
from stream_app.files.table import Layout

_UNSIGNED = r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_NUMBER = rf"[-+]?{_UNSIGNED}"
# POINT (x y), [x, y], (x, y) or x,y.
_PAIR = (
    rf'^(?i:(?:SRID=4326;)?POINT ?Z?)?\s*[(\[]?\s*"?(?P<a>{_NUMBER})"?(?:\s*[,;]\s*|\s+)"?(?P<b>{_NUMBER})"?'
    rf"(?:[,\s]+{_NUMBER})?\s*[)\]]?$"
)
_NO_POINT = r"^(?i:POINT EMPTY|\[\s*(null,\s*null)?\])$"
_SIDES = {"lat": ("N", "S"), "lon": ("E", "W")}


def degrees(cells: Cells, layout: Layout) -> tuple[Floats, Floats]:
    """Each row's latitude and longitude as written, in range or not. NaN where there is none."""
    if "lat" not in layout:
        return np.full(len(cells), np.nan), np.full(len(cells), np.nan)
    lat, lon = (
        _numbers(cells, field) if (item := layout[field].item) is None else _items(cells, field, item)
        for field in ("lat", "lon")
    )
    return lat, lon


def fixes(cells: Cells, layout: Layout) -> tuple[Floats, Floats]:
    """Each row's latitude and longitude, both NaN where it has no fix."""
    lat, lon = degrees(cells, layout)
    if not ((np.abs(lat) <= 90) & (np.abs(lon) <= 180)).all():
        shown = pa.array(lat), pa.array(lon)
        cells.flag(np.isnan(lat) & ~np.isnan(lon), "there is a longitude but no latitude")
        cells.flag(np.isnan(lon) & ~np.isnan(lat), "there is a latitude but no longitude")
        far = "latitude {} is outside -90 to 90"
        cells.flag(look_swapped(lat, lon), f"{far}; latitude and longitude may be swapped", shown[0])
        cells.flag(np.abs(lat) > 90, far, shown[0])
        cells.flag(np.abs(lon) > 180, "longitude {} is outside -180 to 180", shown[1])
    keep = cells.good & is_fix(np.clip(lat, -90, 90), lon)
    return np.where(keep, lat, np.nan), np.where(keep, lon, np.nan)


def look_swapped(lat: Floats, lon: Floats) -> Bools:
    return np.asarray((np.abs(lat) > 90) & (np.abs(lat) <= 180) & (np.abs(lon) <= 90))


def _numbers(cells: Cells, field: str) -> Floats:
    """Degrees never reach a thousand, so a comma is a decimal comma."""
    column = cells.columns[field]
    is_direct = pa.types.is_floating(column.type) or pa.types.is_binary(column.type)
    if is_direct and (numbers := cast_all(column, pa.float64())):
        return floats(numbers)
    written = cells.value(field)
    text = pc.replace_substring(written, ",", ".")
    if numbers := cast_all(text, pa.float64()):
        return floats(numbers)
    text = pc.replace_substring(text, "\N{MINUS SIGN}", "-")
    plus, minus = _SIDES[field]
    for side, sign in ((rf"{plus}?", ""), (minus, "-")):
        text = pc.replace_substring_regex(text, rf"^({_UNSIGNED})\s*°?\s*{side}$", rf"{sign}\1")
    text = pc.utf8_rtrim(text, "°")
    wrong = mask(text.is_valid()) & ~matches(text, f"^{_NUMBER}$")
    cells.flag(wrong, f"{field} {{}} is not a number of degrees", written)
    return floats(blank(text, wrong))


def _items(cells: Cells, field: str, item: int) -> Floats:
    """The first or second number of each point."""
    column = cells.columns[field]
    if pa.types.is_nested(column.type):
        try:
            points = column.cast(pa.list_(pa.float64()))
        except pa.ArrowException:
            points = pa.nulls(len(column), pa.list_(pa.float64()))
        sizes = pc.list_value_length(points).fill_null(-1).to_numpy()
        usable = (sizes == 2) | (sizes == 3)
        cells.flag(mask(column.is_valid()) & ~usable & (sizes != 0), "{} is not a point", column)
        return floats(pc.list_element(blank(points, ~usable), item))
    if pa.types.is_binary(column.type) or pa.types.is_large_binary(column.type):
        binary = matches(column, r"^[\x00\x01]")
        if binary.any():
            numbers = [_well_known_binary(point, item) if point else np.nan for point in column.to_pylist()]
            cells.flag(np.array([number is None for number in numbers]), "the geometry is not a point")
            return np.array(numbers, np.float64)
    text = cells.value(field)
    pairs = pc.extract_regex(text, _PAIR)
    if pairs.null_count > text.null_count:
        wrong = mask(pairs.is_null()) & mask(text.is_valid()) & ~matches(text, _NO_POINT)
        cells.flag(wrong, "{} is not a point", text)
    return floats(pc.struct_field(pairs, [item]))


def _well_known_binary(point: bytes, item: int) -> float | None:
    """A number of a point as GeoParquet stores it: byte order, type (1, or 1001 with a height), x, y."""
    if len(point) < 21:
        return None
    kind, *numbers = struct.unpack_from("<Idd" if point[0] else ">Idd", point, 1)
    return float(numbers[item]) if kind in (1, 1001, 0x80000001) else None
