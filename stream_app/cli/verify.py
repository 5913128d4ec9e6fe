from typing import TYPE_CHECKING

import click

from index_store.errors import GeokinError
from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json, printable, progress

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("verify")
@click.option("--sample", type=click.IntRange(1), metavar="N", help="Check only N users, chosen at random.")
@settings_options()
@json_option
def command(settings: "Settings", sample: int | None, as_json: bool) -> None:
    """Compare stored lists with a search that prunes nothing.

    Each list takes a comparison with every user, so give --sample beyond some ten thousand users.
    """
    from stream_app.jobs.queries import verify

    with progress("Verifying") as report:
        checked, wrong = verify(settings.store(), sample, report)
    if as_json:
        print_json({"checked": checked, "wrong": wrong})
    else:
        for found in wrong[:10]:
            click.echo(
                f"{found.measure} of {printable(found.user)}: {found.stored} should be {found.expected}"
            )
        click.echo(f"{checked - len(wrong):,} of {checked:,} lists are exact")
    if wrong:
        raise GeokinError(f"{len(wrong):,} lists are wrong: stop the workers and run `geokin rebuild`")
