from contextlib import closing, nullcontext
from typing import TYPE_CHECKING

import click

from stream_app.cli.options import settings_options
from stream_app.cli.output import json_option, print_json

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("status")
@click.option(
    "--wait", is_flag=True, help="Return when all produced so far is ranked and published, homes apart."
)
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Give up waiting after this long."
)
@click.option("--no-kafka", is_flag=True, help="Look at Redis alone.")
@settings_options()
@json_option
def command(settings: "Settings", wait: bool, timeout: float | None, no_kafka: bool, as_json: bool) -> None:
    """Show lag, staleness and counts."""
    from stream_app.jobs.status import read_status, wait_until_drained
    from stream_app.topics import Broker

    with nullcontext() if no_kafka else closing(Broker(settings)) as broker:
        store = settings.store()
        status = wait_until_drained(store, broker, timeout) if wait else read_status(store, broker)
    if as_json:
        return print_json(status)
    lines = {"workers": status.workers, "users": f"{status.users:,}"}
    lines |= {f"lag of {topic}": f"{records:,} records" for topic, records in (status.lag or {}).items()}
    lines |= {f"staleness of {name}": f"{seconds:.1f} s" for name, seconds in status.staleness.items()}
    lines |= {"outbox": f"{status.outbox_bytes:,} bytes", "pending": ", ".join(status.pending) or "nothing"}
    for name, value in lines.items():
        click.echo(f"{name:<{max(map(len, lines))}}  {value}")
