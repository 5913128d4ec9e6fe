from typing import TYPE_CHECKING

import click

from index_store.errors import GeokinError
from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json

if TYPE_CHECKING:
    from index_store.redis.store import Store
    from stream_app.settings import Settings


@click.command("forget")
@click.argument("user")
@settings_options()
@json_option
def command(settings: "Settings", user: str, as_json: bool) -> None:
    """Erase USER for good. Her id can never be used again."""
    from stream_app.client import Client, Forget

    doubt = _doubt(settings.store(), user)
    with Client(settings) as client:
        client.send(Forget(user=user))
    if doubt:
        click.echo(f"geokin: the request was sent, but {doubt}", err=True)
    if as_json:
        return print_json({"user": user, "topic": settings.topic("users"), "known": not doubt})
    click.echo(
        f"Asked to forget {user!r}. A worker will erase her from Redis and from everyone's lists, and ignore "
        "her events from then on; `geokin status --wait` returns when it has. Her records in Kafka stay "
        "until their topics' retention ends."
    )


def _doubt(store: "Store", user: str) -> str | None:
    """Why the id may be wrong. No reason to hold the request back: her events may still be in Kafka."""
    keys = store.keys
    hers = keys.posts, keys.texts, keys.home, keys.edges("follows"), keys.edges_to("follows")
    try:
        store.rules()
        if store.redis.exists(*(prefix + user for prefix in hers)):
            return None
    except GeokinError as error:
        return f"the id was not checked: {error}"
    return f"Redis has no post, follow or home of {user!r}: check the id, and its `<network>:` if she has one"
