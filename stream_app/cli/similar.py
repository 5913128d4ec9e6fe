from typing import TYPE_CHECKING

import click

from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("similar")
@click.argument("user")
@click.option("--measure", help="Any measure, live or not.  [default: the first live one]")
@click.option("-k", type=click.IntRange(1, 10_000), help="How many.  [default: the store's K]")
@click.option("--in", "network", metavar="NETWORK", help="Only users of this network.")
@settings_options()
@json_option
def command(
    settings: "Settings", user: str, measure: str | None, k: int | None, network: str | None, as_json: bool
) -> None:
    """Show the users who are nearest to USER."""
    from index_store import measures
    from index_store.redis import results

    store = settings.store()
    rules = store.rules()
    measure, k = measures.known(measure or rules.measures[0]), k or rules.k
    if (posts := results.located_posts(store, user)) < rules.min_posts:
        click.echo(
            f"{user!r} has no list: it takes {rules.min_posts} located posts, and she has {posts}", err=True
        )
        nearest = []
    elif measure in rules.measures and k <= rules.k and network is None:
        nearest = results.neighbours(store, store.keys.topk(measure), user)[:k]
    else:
        from stream_app.jobs.queries import similar

        nearest = similar(store, user, measure, k, network)
        if network is not None and not nearest:
            click.echo(f"nobody in the network {network!r} is near her: check its spelling", err=True)
    if as_json:
        return print_json(nearest)
    print_table(["user", measure], [(found.user, f"{found.distance:.6f}") for found in nearest])
