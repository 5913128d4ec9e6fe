from typing import TYPE_CHECKING

import click

from index_store.errors import GeokinError
from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json, print_table

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("distance")
@click.argument("a")
@click.argument("b")
@click.option("--measure", help="Any measure.  [default: the first live one]")
@click.option("--explain", is_flag=True, help="Show the cells or places that account for it.")
@settings_options()
@json_option
def command(settings: "Settings", a: str, b: str, measure: str | None, explain: bool, as_json: bool) -> None:
    """Show the distance between two users."""
    import msgspec

    from index_store import measures
    from stream_app.jobs import queries

    store = settings.store()
    name = measure or store.rules().measures[0]
    chosen, pair = measures.named(name), queries.profiles(store, [a, b])
    answer: dict[str, object] = {"distance": queries.distance(pair[0], pair[1], name)}
    if explain and not chosen.explain:
        raise GeokinError(f"{name} has no explanation")
    parts = msgspec.to_builtins(chosen.explain(*pair)) if explain and chosen.explain else []
    if as_json:
        return print_json(answer | {"explanation": parts} if explain else answer)
    click.echo(f"{answer['distance']:.6f} {chosen.unit}".strip())
    if parts:
        print_table(
            list(parts[0]),
            [[f"{v:.9g}" if isinstance(v, float) else v for v in part.values()] for part in parts],
        )
