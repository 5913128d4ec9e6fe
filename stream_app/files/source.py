"""A file or a pipe, gzipped or not, as bytes that can be read more than once."""

import gzip
import io
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, cast

from index_store.errors import GeokinError

BLOCK = 2 << 20
HEAD = 256 << 10
MAX_RECORD = 16 << 20


class Source:
    def __init__(self, path: str | Path, encoding: str) -> None:
        self.name = "standard input" if path == "-" else str(path)
        self._path = Path(path)
        self._encoding = encoding
        self._copy: IO[bytes] | None = None
        with self._explained():
            if path == "-":
                self._keep(sys.stdin.buffer)
            elif not self._path.is_file():
                with self._path.open("rb") as pipe:
                    self._keep(pipe)

    def error(self, cause: str, line: int | None = None) -> GeokinError:
        return GeokinError(f"{self.name}{'' if line is None else f':{line}'}: {cause}")

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._explained(), ExitStack() as stack:
            file = self._copy or stack.enter_context(self._path.open("rb"))
            file.seek(0)
            zipped = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield cast(IO[bytes], stack.enter_context(gzip.open(file))) if zipped else file

    def blocks(self, size: int | None = None) -> Iterator[bytes]:
        """The text as UTF-8 whose lines all end in a line feed, cut anywhere. The last block is empty.

        Bytes that the encoding does not allow pass through, so that they cost only the rows that use them.
        """
        with self.open() as file:
            text = io.TextIOWrapper(file, self._encoding, "surrogateescape")
            try:
                block = "\n"
                while more := text.read(size or BLOCK):
                    block = more
                    yield block.encode(errors="surrogateescape")
                if not block.endswith("\n"):
                    yield b"\n"
                yield b""
            finally:
                text.detach()

    def head(self) -> bytes:
        return next(self.blocks(HEAD))

    def check_record(self, unfinished: bytes, line: int) -> None:
        if len(unfinished) > MAX_RECORD:
            raise self.error(f"this record is longer than {MAX_RECORD >> 20} MB; mend or remove it", line)

    def _keep(self, pipe: IO[bytes]) -> None:
        """A pipe can be read once, so it goes to a file with no name."""
        self._copy = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._copy.close)
        shutil.copyfileobj(pipe, self._copy)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise self.error("no such file; check the path") from None
        except IsADirectoryError:
            raise self.error("this is a folder; name the files in it") from None
        except (EOFError, zlib.error, gzip.BadGzipFile):
            raise self.error("the gzip data is damaged or cut short; copy the file again") from None
        except OSError as error:
            raise self.error(f"cannot read it: {error.strerror or error}") from None
        except UnicodeError as error:
            raise self.error(f"cannot read it as {self._encoding} ({error}); check --encoding") from None
