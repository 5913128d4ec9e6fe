from typing import TYPE_CHECKING

import click

from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from stream_app.settings import Settings


def _point(text: str) -> tuple[float, float]:
    try:
        lat, lon = map(float, text.split(","))
    except ValueError:
        raise click.BadParameter(f"expected LAT,LON such as 40.73,-73.99, not {text!r}") from None
    return lat, lon


@click.command("check")
@click.argument("user")
@click.option("--other", required=True, help="Her other account.")
@click.option(
    "--at", "points", multiple=True, type=_point, metavar="LAT,LON", help="A post that USER may make."
)
@click.option(
    "-k", type=click.IntRange(1, 10_000), help="Exposed means among this many.  [default: the store's K]"
)
@settings_options()
@json_option
def command(
    settings: "Settings",
    user: str,
    other: str,
    points: list[tuple[float, float]],
    k: int | None,
    as_json: bool,
) -> None:
    """Would these posts link two accounts? Stores nothing."""
    from stream_app.jobs.queries import check

    found = check(settings.store(), user, other, points, k)
    if as_json:
        return print_json(found)
    click.echo(found.verdict)
    past, rows = f"over {found.k}", []
    for name, outlook in found.measures.items():
        before, after = outlook.before, outlook.after
        rows.append((name, user, other, before.user or past, after.user or past))
        rows.append((name, other, user, before.other or past, after.other or past))
    print_table(["measure", "rank of", "seen from", "before", "after"], rows)
