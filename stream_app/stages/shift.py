"""A shift: stages running in threads under one lease, until it is ended or any of them fails."""

import gc
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from index_store.errors import Unavailable
from stream_app import metrics

PACE_SECONDS = 0.02  # A stage that has caught up lets this much work gather, which makes each step cheaper.


def tune_interpreter() -> None:
    """For a process that works in batches."""
    gc.freeze()
    gc.set_threshold(100_000, 20, 100)  # Batches make many short-lived objects, and almost no cycles.
    sys.setswitchinterval(0.0005)  # After each kernel, a thread waits this long for the GIL.


class Over(Exception):
    """The shift ended during a step."""


class Shift:
    def __init__(self) -> None:
        self.over = threading.Event()
        self.error: Exception | None = None
        self._threads: list[threading.Thread] = []
        self._stepping_since: dict[str, float] = {}
        self._waiting: set[str] = set()  # the stages whose last step could not reach Kafka

    def start(self, name: str, step: Callable[[], object], pace: float = PACE_SECONDS) -> None:
        """Call `step` again and again: at once if it says that more is waiting, else every `pace` seconds."""
        thread = threading.Thread(target=self._repeat, args=(name, step, pace), name=name, daemon=True)
        thread.start()
        self._threads.append(thread)  # only now, as another thread may be in `end`

    def _repeat(self, name: str, step: Callable[[], object], pace: float) -> None:
        while not self.over.is_set():
            began, more = time.monotonic(), None
            with self.attempt(name):
                more = step()
            if not more:
                self.over.wait(began + pace - time.monotonic())

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """Around one step. Kafka being down is waited out here, so that the other stages go on."""
        self._stepping_since[name] = time.monotonic()
        try:
            yield
            if name in self._waiting:
                self._waiting.remove(name)
                if not self._waiting:
                    metrics.server_up("kafka")
        except Over:
            pass
        except Exception as error:
            if isinstance(error, Unavailable) and error.server == "kafka":
                self._waiting.add(name)
                metrics.server_down(error)
                self.over.wait(0.5)
            else:
                self.fail(error)
        finally:
            del self._stepping_since[name]

    def still_working(self, name: str) -> None:
        """Called within a step that is long by nature, so that it does not count as stuck."""
        self._stepping_since[name] = time.monotonic()

    def check(self) -> None:
        """Called within a long step, to leave it if the shift has ended."""
        if self.over.is_set():
            raise Over

    def fail(self, error: Exception) -> None:
        if not self.over.is_set():
            self.error = error
            self.over.set()

    def end(self, timeout: float | None = None) -> None:
        """Let the steps under way finish."""
        self.over.set()
        deadline = None if timeout is None else time.monotonic() + timeout
        for thread in self._threads:
            thread.join(deadline and max(0, deadline - time.monotonic()))

    def longest_step(self) -> float:
        """Seconds that the oldest step under way has taken."""
        now = time.monotonic()
        return now - min(list(self._stepping_since.values()), default=now)
