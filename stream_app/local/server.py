"""What local Redis and local Kafka share: a folder, a port, and a process that starts and stops."""

import errno
import fcntl
import socket
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from index_store.errors import GeokinError
from stream_app.local.process import HOST, Child, Command, cause, free_port

START_SECONDS = 180
STOP_SECONDS = 30


class LocalServer(ABC):
    """A server on loopback that keeps its data and its log in `folder`.

    Without a `port` it takes a free one. `config` adds to and overrides the server's settings, and is read at
    every start.
    """

    name: str
    ready_line: bytes  # Readiness is read from the log, so it needs no password or certificate.

    def __init__(self, folder: Path, port: int | None = None, config: Mapping[str, str] = {}) -> None:
        self.folder = folder.absolute()
        self.port = port or free_port()
        self.config = dict(config)
        self.log = self.folder / "server.log"
        self._child: Child | None = None
        self._lock = ExitStack()

    @abstractmethod
    def _prepare(self) -> Command:
        """Write what the server needs into its folder, and return the command that runs it there."""

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.stop()

    @property
    def pid(self) -> int:
        return self._running().process.pid

    def start(self) -> None:
        """Return once the server is ready. After a stop it comes back with the same port and data."""
        if self._child and self._child.process.poll() is None:
            return
        self.kill()
        try:
            self._claim_port()
            self._claim_folder()
            if self.log.exists():
                self.log.replace(self.folder / "server.previous.log")
            self._child = Child(self._prepare(), self.log)
            self._wait_until_ready()
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down cleanly."""
        self._end(STOP_SECONDS)

    def kill(self) -> None:
        """Crash, by SIGKILL."""
        self._end(0)

    def check(self) -> None:
        """Raise if the server has ended by itself."""
        code = self._running().process.poll()
        if code is not None:
            how = f"was killed by signal {-code}" if code < 0 else f"exited ({cause(self.log)})"
            raise GeokinError(f"{self.name} {how}; see {self.log}, or start afresh with another --dir")

    def _running(self) -> Child:
        if self._child is None:
            raise RuntimeError(f"{self.name} is not started")
        return self._child

    def _end(self, patience: float) -> None:
        child, self._child = self._child, None
        with self._lock:
            if child:
                child.end(patience)

    def _claim_port(self) -> None:
        try:
            socket.create_server((HOST, self.port)).close()
        except OSError as error:
            why = "is taken: stop what uses it, or" if error.errno == errno.EADDRINUSE else "is not allowed:"
            raise GeokinError(
                f"port {self.port} {why} choose another with --{self.name.lower()}-port"
            ) from error

    def _claim_folder(self) -> None:
        """Two servers that append to the same files would ruin them."""
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = self._lock.enter_context((self.folder / "lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError as error:
            raise GeokinError(
                f"another {self.name} is using {self.folder}: stop it, or choose another --dir"
            ) from error
        except OSError as error:
            raise GeokinError(
                f"cannot write to {self.folder}: {error.strerror}; choose another --dir"
            ) from error

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        while self.ready_line not in self.log.read_bytes():
            self.check()
            if time.monotonic() > deadline:
                raise GeokinError(f"{self.name} is not ready after {START_SECONDS} s; see {self.log}")
            time.sleep(0.02)
