"""Homes: now and then, after a change, predicts everyone's city.

Each run is a process of its own, at low priority. So it takes no turns at this one's GIL, and gives all its
memory back.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time

from index_store.errors import GeokinError
from index_store.redis import outbox
from index_store.redis.lease import Lease
from stream_app import metrics
from stream_app.metrics import log
from stream_app.settings import Settings
from stream_app.stages.shift import Shift


class Homes:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._rest_until = time.monotonic() + settings.homes_interval
        self._stale_since: float | None = None

    def step(self, lease: Lease, shift: Shift) -> None:
        edited, done, options = lease.store.redis.hmget(
            lease.store.keys.meta, "edited", "homes-at", "homes-options"
        )
        stale = edited is not None and (edited, options) != (
            done,
            str(self._settings.homes_options()).encode(),
        )
        began = time.monotonic()
        self._stale_since = (self._stale_since or began) if stale else None
        self._report_staleness()
        if not stale or began < self._rest_until or outbox.is_full(lease):
            return
        if self._run(shift):
            self._stale_since = began
        # Resting at least as long as the run took leaves the stream half of a core, however large the graph.
        self._rest_until = time.monotonic() + max(self._settings.homes_interval, time.monotonic() - began)

    def _run(self, shift: Shift) -> bool:
        env = os.environ | self._settings.environment() | {"OPENBLAS_NUM_THREADS": "1"}
        with (
            tempfile.TemporaryFile("w+") as output,
            subprocess.Popen(
                [sys.executable, "-P", "-m", __name__],  # -P: imports nothing from the current folder
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=output,
                env=env,
                start_new_session=True,
            ) as run,
        ):
            while run.poll() is None and not shift.over.wait(0.1):
                shift.still_working("homes")
                self._report_staleness()
            shift.check()
            output.seek(0)
            if run.returncode:
                log.error(
                    "homes were not updated (exit %d), and will be tried again: %s",
                    run.returncode,
                    output.read().strip(),
                )
            else:
                log.info("homes: %s", output.read().strip())
            return not run.returncode

    def _report_staleness(self) -> None:
        metrics.staleness.labels("homes").set(
            time.monotonic() - self._stale_since if self._stale_since else 0
        )


def _main() -> None:
    """The run. It ends when its standard input does, which is when the worker's shift or the worker does."""

    def end_with_the_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=end_with_the_worker, daemon=True).start()
    os.nice(5)
    from stream_app.jobs.propagate import propagate, turn

    settings = Settings.load()
    try:
        with turn(settings.store()) as lease:
            outcome = propagate(lease, settings.homes_options())
    except GeokinError as error:
        sys.exit(str(error))
    print(f"{outcome.homes:,} users have one, and {outcome.changed:,} changed")


if __name__ == "__main__":
    _main()
