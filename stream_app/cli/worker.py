from typing import TYPE_CHECKING

import click

from stream_app.cli.options import HOMES, RULES, settings_options

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("worker")
@settings_options(
    *RULES, "max_age_days", "homes_interval", *HOMES, "partitions", "http_host", "http_port", "log_format"
)
def command(settings: "Settings") -> None:
    """Run the stream processor. Start more of them to share the work."""
    from stream_app.worker.process import main

    main(settings)
