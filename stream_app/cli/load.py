from typing import TYPE_CHECKING

import click

from stream_app.cli.file_options import Files, file_options
from stream_app.cli.options import HOMES, RULES, settings_options
from stream_app.cli.output import json_option, progress
from stream_app.cli.reading import Reading

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("load")
@file_options
@settings_options(*RULES, "max_age_days", *HOMES)
@json_option
def command(settings: "Settings", files: Files, as_json: bool) -> None:
    """Backfill Redis from files, with no Kafka.

    Returns when every live list is current. No worker may be running; the next one announces the result.
    With --follows or --homes, it predicts homes too.
    """
    reading = Reading(files, settings.max_age_seconds())
    from stream_app.jobs import backfill
    from stream_app.stages.shift import tune_interpreter

    tune_interpreter()
    with backfill.alone(settings.store(), settings.rules()) as lease:
        backfill.load(lease, reading.batches(), settings.max_age_seconds())
        with progress("Ranking") as report:
            backfill.rank_all(lease, report)
        if files.follows_path or files.homes_path:
            from stream_app.jobs.propagate import propagate

            with progress("Predicting homes"):
                propagate(lease, settings.homes_options())
    reading.summarise("loaded", as_json)
