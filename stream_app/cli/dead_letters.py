from itertools import islice
from typing import TYPE_CHECKING

import click

from index_store.errors import GeokinError
from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from stream_app.settings import Settings

_SHOWN_BYTES = 60


@click.group("dead-letters")
def command() -> None:
    """List and resend the records that could not be used."""


@command.command("list")
@click.option("--limit", type=click.IntRange(1), default=1000, metavar="N", help="Show at most this many.")
@settings_options()
@json_option
def list_letters(settings: "Settings", limit: int, as_json: bool) -> None:
    """Show each dead letter and its reason. In JSON, `key` and `value` are whole, in base64."""
    from stream_app.jobs import dead_letters

    letters = list(islice(dead_letters.read(settings), limit + 1))
    if len(letters) > limit:
        letters.pop()
        click.echo(f"there are more than these {limit:,}: raise --limit", err=True)
    if as_json:
        return print_json(letters)
    rows = (
        (
            letter.id,
            f"{letter.topic}:{letter.partition}:{letter.offset}",
            letter.reason[:120] + " (truncated)" * letter.truncated,
            letter.value[:_SHOWN_BYTES].decode(errors="backslashreplace"),
        )
        for letter in letters
    )
    print_table(("id", "from", "reason", "value"), rows)


@command.command("resend")
@click.argument("ids", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every dead letter that Kafka still holds.")
@settings_options()
@json_option
def resend(settings: "Settings", ids: tuple[str, ...], everything: bool, as_json: bool) -> None:
    """Send dead letters to their topics again, as they first came.

    IDS are PARTITION:OFFSET, as `list` shows them. The letters stay listed until Kafka drops them.
    """
    from stream_app.jobs import dead_letters

    if bool(ids) == everything:
        raise click.UsageError("give either the ids that `geokin dead-letters list` shows, or --all")
    letters = dead_letters.distinct(settings) if everything else dead_letters.choose(settings, ids)
    sent, refused = dead_letters.resend(settings, letters)
    if as_json:
        print_json({"resent": sent, "refused": refused})
    else:
        click.echo(f"resent {sent:,}")
    if refused:
        raise GeokinError(
            f"{refused:,} were not resent, being truncated or from a topic that is not geokin's: "
            "produce them again from their source"
        )
