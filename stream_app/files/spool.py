"""Chunks put aside on disk in the first pass, so that the second need not decode JSON again."""

import pickle
import tempfile
import weakref
from collections.abc import Iterator
from typing import IO

from stream_app.files.table import Chunk

MAX_BYTES = 1 << 30


class Spool:
    """One file with no name, for all the files of a command. What does not fit is simply read again."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._size = 0

    def put(self, chunk: Chunk) -> int | None:
        """Where the chunk is now, or None if there is no room."""
        if self._size >= MAX_BYTES:
            return None
        try:
            if self._file is None:
                self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            data = pickle.dumps(chunk, protocol=5)
            self._file.seek(self._size)
            fits = self._file.write(data) == len(data)
        except OSError:
            fits = False
        place, self._size = self._size, self._size + len(data) if fits else MAX_BYTES
        return place if fits else None

    def get(self, places: list[int]) -> Iterator[Chunk]:
        for place in places:
            assert self._file
            self._file.seek(place)
            yield pickle.load(self._file)
