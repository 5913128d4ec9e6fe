"""The measures of distance between two profiles, one file each."""

import importlib
import pkgutil
from typing import TYPE_CHECKING

from index_store.errors import GeokinError

if TYPE_CHECKING:
    from index_store.search.measure import Measure

NAMES = [file.name.replace("_", "-") for file in pkgutil.iter_modules(__path__) if file.name[0] != "_"]


def named(name: str) -> "Measure":
    if name not in NAMES:
        raise GeokinError(f"there is no measure {name!r}: choose from {', '.join(NAMES)}")
    measure: Measure = importlib.import_module(f"{__name__}.{name.replace('-', '_')}").MEASURE
    return measure
