"""Where our fields are in the records of an existing topic, in the syntax of `--columns`.

A mapping becomes a type that holds the mapped fields alone, so msgspec checks them and skips the rest in one
pass, and an error names the place in the original record.
"""

import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import msgspec

from stream_app.events import Event, Follow, Home, Post

KINDS: dict[str, type[Event]] = {"posts": Post, "follows": Follow, "homes": Home}

Path = tuple[str, ...]
"""Names of objects' fields. Digits count an array's items, from 0."""

_MOST_STEPS = 16
_MOST_ITEMS = 1000


class Mapping(NamedTuple):
    kind: str
    paths: dict[str, Path]  # by our field, or `point` for `lat` and `lon` together

    @staticmethod
    def parse(kind: str, text: str) -> "Mapping":
        """A field that is left out goes by its own name, if no path starts with that. Raises ValueError."""
        ours = list(KINDS[kind].__struct_fields__)
        known, given = ours + ["point"] * ("lat" in ours), dict[str, Path]()
        for pair in filter(str.strip, text.split(",")):
            field, equals, path = (part.strip() for part in pair.partition("="))
            if not equals:
                raise ValueError(f"expected FIELD=PATH, as in user=author.id, and got {pair!r}")
            if (field := field.lower()) not in known or field in given:
                raise ValueError(f"{field!r} is repeated, or is none of {', '.join(known)}")
            given[field] = _path(path) if path else ()
        if "point" in given and given.keys() & {"lat", "lon"}:
            raise ValueError("give `point`, or `lat` and `lon`, but not both")
        taken = {path[0] for path in given.values() if path} | ({"lat", "lon"} if "point" in given else set())
        unsaid = [] if any(map(str.isdecimal, taken)) else [field for field in ours if field not in taken]
        paths = {field: (field,) for field in unsaid} | given
        mapping = Mapping(kind, {field: path for field, path in paths.items() if path})
        for each in msgspec.structs.fields(KINDS[kind]):
            if each.required and each.name not in mapping.paths:
                raise ValueError(f"`{each.name}` needs a path")
        if ("lat" in mapping.paths) != ("lon" in mapping.paths):
            raise ValueError("`lat` and `lon` need a path each")
        mapping.compile()
        return mapping

    def compile(self) -> tuple[Any, Callable[[Any], Any]]:
        """The type to decode a record as, and the function that makes our event of the result."""
        event, places = KINDS[self.kind], dict[str, str]()
        kinds = {field.name: _Leaf(field.type, field.required) for field in msgspec.structs.fields(event)}
        kinds["point"] = _Leaf(list[float] | _Geometry | None, False)
        record = _struct(self.paths, kinds, "record", "", places)
        # Written out, as dataclasses does, this takes a fraction of a loop's time. No name in it is a user's.
        first = f"lon, lat = degrees({places.pop('point')})" if "point" in places else "pass"
        places |= {"lat": "lat", "lon": "lon"} if "point" in self.paths else {}
        arguments = ", ".join(f"{field}={place}" for field, place in places.items())
        scope: dict[str, Any] = {"event": event, "degrees": _degrees}
        exec(f"def convert(record):\n {first}\n return event({arguments})", scope)
        return record, scope["convert"]


class _Leaf(NamedTuple):
    type: Any
    required: bool


class _Geometry(msgspec.Struct, gc=False):
    coordinates: list[float] | None
    type: Literal["Point"] = "Point"


def _path(text: str) -> Path:
    path = tuple(re.sub(r"\[(\d+)]", r".\1", text).removeprefix("$").removeprefix(".").split("."))
    if not all(path) or len(path) > _MOST_STEPS:
        raise ValueError(f"{text!r} is not a path of 1 to {_MOST_STEPS} names, like author.id or place[0]")
    return path


def _struct(
    paths: dict[str, Path], kinds: dict[str, _Leaf], where: str, guards: str, places: dict[str, str]
) -> Any:
    """The type that holds these paths, at the expression `where`. Adds each field's own to `places`."""
    branches: dict[str, dict[str, Path]] = {}
    for field, (step, *rest) in paths.items():
        branches.setdefault(str(int(step)) if step.isdecimal() else step, {})[field] = tuple(rest)
    is_array = all(map(str.isdecimal, branches))
    if is_array and max(map(int, branches)) >= _MOST_ITEMS:
        raise ValueError(f"only the first {_MOST_ITEMS} items of an array can be mapped")
    if not is_array and any(map(str.isdecimal, branches)):
        raise ValueError(f"the paths of {' and '.join(paths)} take one value for both an array and an object")
    needed = {step for step, inside in branches.items() if any(kinds[field].required for field in inside)}
    if is_array:
        steps = [str(item) for item in range(max(map(int, branches)) + 1)]
    else:
        steps = sorted(branches, key=lambda step: step not in needed)

    fields: list[Any] = []
    for number, step in enumerate(steps):
        inside, here = branches.get(step, {}), f"{where}.f{number}"
        if not inside:
            kind: Any = msgspec.Raw
        elif all(inside.values()):
            kind = _struct(inside, kinds, here, f"{guards}{here} and ", places)
            kind = kind if step in needed else kind | None
        elif len(inside) == 1:
            (field,) = inside
            kind, places[field] = kinds[field].type, guards + here
        else:
            raise ValueError(f"the paths of {' and '.join(inside)} overlap")
        may_lack = needed.isdisjoint(steps[number:])
        fields.append((f"f{number}", kind, None) if may_lack else (f"f{number}", kind))
    names = {f"f{number}": step for number, step in enumerate(steps)}
    return msgspec.defstruct("Mapped", fields, rename=names, array_like=is_array, gc=False)


def _degrees(point: list[float] | _Geometry | None) -> tuple[float | None, float | None]:
    """Longitude and latitude, from a GeoJSON point or its coordinates. A height is ignored."""
    numbers = point.coordinates if isinstance(point, _Geometry) else point
    if not numbers:
        return None, None
    if 2 <= len(numbers) <= 3 and abs(numbers[0]) <= 180 and abs(numbers[1]) <= 90:
        return numbers[0], numbers[1]
    raise ValueError(f"the point {numbers[:4]} is not [longitude, latitude], within 180 and 90 degrees")
