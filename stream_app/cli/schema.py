from typing import TYPE_CHECKING

import click
import msgspec

from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option

if TYPE_CHECKING:
    from stream_app.settings import Settings

NAMES = ("asyncapi", "posts", "follows", "users", "alerts")


@click.command("schema")
@click.argument("name", type=click.Choice(NAMES), default="asyncapi")
@settings_options()
@json_option
def command(settings: "Settings", name: str, as_json: bool) -> None:
    """Print the AsyncAPI document, or a JSON Schema. Always as JSON."""
    from stream_app.schemas import asyncapi, json_schema

    document = (
        asyncapi(settings.namespace, settings.kafka_bootstrap) if name == "asyncapi" else json_schema(name)
    )
    click.echo(msgspec.json.format(msgspec.json.encode(document)))
