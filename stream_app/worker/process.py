"""A worker as a process: its log, the interpreter's tuning, and its exit."""

import asyncio
import logging
import os
import sys
from datetime import UTC, datetime
from typing import NoReturn

import msgspec

from index_store.errors import GeokinError
from stream_app.metrics import log
from stream_app.settings import Settings
from stream_app.stages.shift import tune_interpreter
from stream_app.worker.app import run


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "logger": record.name,
            "thread": record.threadName,
            "message": record.getMessage(),
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return msgspec.json.encode(entry).decode()


def main(settings: Settings) -> NoReturn:
    handler = logging.StreamHandler()
    plain = logging.Formatter("%(asctime)s %(levelname)s %(message)s")
    handler.setFormatter(_JsonLines() if settings.log_format == "json" else plain)
    logging.basicConfig(level=logging.ERROR, handlers=[handler])
    log.setLevel(logging.INFO)
    for chatty in ("aiokafka", "kafka"):  # each retry is an error to them; geokin reports an outage once
        logging.getLogger(chatty).setLevel(logging.CRITICAL + 1)

    tune_interpreter()

    code = 1
    try:
        asyncio.new_event_loop().run_until_complete(run(settings))
        code = 0
    except GeokinError as error:
        log.error("stopping: %s", error)
    except Exception:
        log.exception("stopping on an unexpected error; Redis is consistent, and a new worker carries on")
    # Threads may be inside a kernel or waiting for a server. Nothing of theirs needs saving.
    sys.stderr.flush()
    os._exit(code)
