from typing import TYPE_CHECKING

import click

from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("export")
@click.argument("what", type=click.Choice(["topk", "matches", "exposures", "homes"]))
@click.option(
    "--format",
    "form",
    type=click.Choice(["csv", "json", "jsonl", "geojson"], case_sensitive=False),
    help="[default: csv]",
)
@click.option("--measure", help="A live measure.  [default: the first for topk, all for exposures]")
@settings_options()
@json_option
def command(settings: "Settings", what: str, form: str | None, measure: str | None, as_json: bool) -> None:
    """Write everyone's results to standard output."""
    from stream_app.jobs.export import export

    if as_json and form == "csv":
        raise click.UsageError("give --json or --format csv, not both")
    for piece in export(settings.store(), what, form or ("json" if as_json else "csv"), measure):
        click.echo(piece, nl=False)
