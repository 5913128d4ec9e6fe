"""Child processes that cannot outlive this one, and the ports they listen on."""

import os
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from index_store.errors import GeokinError

HOST = "127.0.0.1"
GUARD = "trap '' HUP; read _; kill -s KILL 0"

Command = Sequence[str | Path]


class Child:
    """A program that runs in `log`'s folder, writes to `log`, and dies when this process does.

    It shares a process group with a shell that reads a pipe from us. However we end, the kernel closes the
    pipe, and the shell kills the group. (Linux's parent-death signal would not do: it fires when the starting
    *thread* ends.) The group also keeps Ctrl-C from reaching a server before its clients have finished.
    """

    def __init__(self, command: Command, log: Path, env: Mapping[str, str] = {}) -> None:
        self._guard = subprocess.Popen(
            ["/bin/sh", "-c", GUARD],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            process_group=0,
        )
        try:
            with log.open("wb") as output:
                self.process = subprocess.Popen(
                    command,
                    cwd=log.parent,
                    env={**os.environ, **env},
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=output,
                    process_group=self._guard.pid,
                )
        except OSError as error:
            self._guard.communicate()
            raise GeokinError(f"cannot run {command[0]}: {error}") from error

    def end(self, patience: float = 0) -> None:
        """Give the program `patience` seconds to leave on SIGTERM, then kill it and all that it started."""
        try:
            if patience:
                self.process.terminate()
                self.process.send_signal(signal.SIGCONT)
                with suppress(subprocess.TimeoutExpired):
                    self.process.wait(patience)
        finally:
            self.process.kill()
            self._guard.communicate()
            self.process.wait()


def run(command: Command, log: Path, env: Mapping[str, str] = {}) -> bool:
    """Run a program to its end, as a `Child`, and say whether it succeeded."""
    child = Child(command, log, env)
    try:
        return child.process.wait() == 0
    finally:
        child.end()


def cause(log: Path) -> str:
    """The line of a failed program's log most likely to say why: the last that is no stack frame."""
    lines = [line.strip() for line in log.read_text(errors="replace").splitlines()]
    telling = [line for line in lines if line and not line.startswith(("at ", "... "))]
    # Maven gives its error, points to help, and goes on with a page of general advice.
    maven, pointer, _ = " ".join(line for line in lines if line.startswith("[ERROR]")).partition(" -> [Help")
    if pointer:
        return " ".join(maven.replace("[ERROR]", "").split())[:800]
    return telling[-1][:400] if telling else "it printed nothing"


def free_port() -> int:
    """A loopback port that nothing uses now."""
    with socket.create_server((HOST, 0)) as listener:
        return int(listener.getsockname()[1])
