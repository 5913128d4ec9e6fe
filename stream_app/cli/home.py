from typing import TYPE_CHECKING

import click

from index_store.errors import GeokinError
from stream_app.cli.options import settings_options
from stream_app.cli.output import describe_home, json_option, print_json

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("home")
@click.argument("user")
@settings_options()
@json_option
def command(settings: "Settings", user: str, as_json: bool) -> None:
    """Show the city that USER lives in."""
    from index_store.redis import results

    store = settings.store()
    store.rules()
    if not (home := results.home(store, user)):
        raise GeokinError(
            f"{user!r} has no home: check the id, or run `geokin propagate` if her events are new"
        )
    if as_json:
        return print_json(home)
    click.echo(describe_home(home))
