from typing import TYPE_CHECKING

import click

from stream_app.cli.file_options import Files, file_options
from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option
from stream_app.cli.reading import Reading

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("send")
@file_options
@settings_options()
@json_option
def command(settings: "Settings", files: Files, as_json: bool) -> None:
    """Send files to the input topics. Sending one twice changes nothing."""
    reading = Reading(files)
    from stream_app.jobs.send import send
    from stream_app.jobs.transfer import records_of
    from stream_app.stages.shift import tune_interpreter

    tune_interpreter()
    send(settings, map(records_of, reading.batches()))
    reading.summarise("sent", as_json)
