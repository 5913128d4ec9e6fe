"""The decorator for compiled kernels: they release the GIL, and are cached on disk safely."""

import functools
import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs

F = TypeVar("F", bound=Callable[..., Any])

_ROOT = Path(__file__).parent
_IMPORT = re.compile(rb"^from index_store(?:\.([\w.]+) import| import (.+))", re.MULTILINE)


def kernel(function: F) -> F:
    """Compile `function` on first use."""
    return _compile(function)


def inline(function: F) -> F:
    """A step of other kernels that allocates nothing, so that calling it counts no references."""
    return _compile(function, _nrt=False, forceinline=True)


def reordering(function: F) -> F:
    """Like `inline`, and free to reorder float sums. For bounds, never for a distance."""
    return _compile(function, _nrt=False, forceinline=True, fastmath={"reassoc", "contract", "nsz"})


def _compile(function: F, **options: Any) -> F:
    folder = _cache_folder(Path(function.__code__.co_filename))
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, folder
    try:
        return cast(F, numba.njit(nogil=True, cache=bool(folder), error_model="numpy", **options)(function))
    finally:
        numba.config.CACHE_DIR = usual


@functools.cache
def _cache_folder(source: Path) -> str:
    """A folder named for `source` and all that it imports from here, or "" if none can be written.

    numba watches only a kernel's own file, and would keep stale code after a callee elsewhere changed.
    """
    digest, files = hashlib.sha256(), [source]
    for file in files:
        text = file.read_bytes()
        digest.update(text)
        names = (
            name for module, modules in _IMPORT.findall(text) for name in (module or modules).split(b", ")
        )
        imported = (_ROOT / (name.decode().replace(".", "/") + ".py") for name in names)
        files += [path for path in imported if path.exists() and path not in files]
    base = Path(numba.config.CACHE_DIR or platformdirs.user_cache_path("geokin") / "kernels")
    folder = base / digest.hexdigest()[:16]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return ""
    return str(folder)
