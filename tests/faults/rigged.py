"""`geokin`, rigged to signal itself at a chosen write. Run as: rigged.py TRAP fenced|unfenced worker.

The file TRAP, when it appears, holds "<part of a thread's name> before|after <signal>". It is removed as the
trap springs.
"""

import os
import signal
import sys
import threading
import time
from pathlib import Path

from index_store.redis import store
from index_store.redis.lease import Lease
from stream_app.cli import main


def lay(trap):
    commit = Lease.commit

    def spring(moment, writes):
        if len(writes.steps) > 1 and trap.exists():  # more than a position
            stage, when, name = trap.read_text().split()
            if when == moment and stage in threading.current_thread().name:
                trap.unlink()
                os.kill(os.getpid(), signal.Signals[name])
                time.sleep(0.01)  # The signal may reach this thread last.

    def rigged(lease, writes, **options):
        spring("before", writes)
        commit(lease, writes, **options)
        spring("after", writes)

    Lease.commit = rigged


def remove_fencing():
    """Whoever writes is then believed, whatever her token, her server and her offsets."""
    source, refusal = store._source, "return 'superseded'"
    assert refusal in source("commit")
    store._source = lambda script: source(script).replace(refusal, "")


if __name__ == "__main__":
    lay(Path(sys.argv.pop(1)))
    if sys.argv.pop(1) == "unfenced":
        remove_fencing()
    main()
