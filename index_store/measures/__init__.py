"""The measures of distance between two profiles, one file each."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from index_store.errors import GeokinError

if TYPE_CHECKING:
    from index_store.search.measure import Measure

NAMES = [file.name.replace("_", "-") for file in pkgutil.iter_modules(__path__) if file.name[0] != "_"]


def known(name: str) -> str:
    if name not in NAMES:
        raise GeokinError(f"there is no measure {name!r}: choose from {', '.join(NAMES)}")
    return name


def named(name: str) -> "Measure":
    measure: Measure = importlib.import_module(f"{__name__}.{known(name).replace('-', '_')}").MEASURE
    return measure
