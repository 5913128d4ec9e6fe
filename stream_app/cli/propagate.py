from typing import TYPE_CHECKING

import click

from stream_app.cli.options import HOMES, settings_options
from stream_app.cli.output import json_option, print_json, progress

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("propagate")
@settings_options(*HOMES)
@json_option
def command(settings: "Settings", as_json: bool) -> None:
    """Predict everyone's home now. Workers may be running, and publish the alerts."""
    from stream_app.jobs.propagate import propagate, turn

    with progress("Predicting homes"), turn(settings.store()) as lease:
        outcome = propagate(lease, settings.homes_options())
    if as_json:
        return print_json(outcome)
    click.echo(f"{outcome.homes:,} users have a home; {outcome.changed:,} changed")
