from typing import TYPE_CHECKING

import click

from stream_app.cli.options import RULES, settings_options

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("rewind")
@settings_options(*RULES)
def command(settings: "Settings") -> None:
    """Make workers read again from the oldest records in Kafka.

    For when offsets have aged out or a topic was recreated. Events that were applied before change nothing.
    No worker may be running. If Redis holds nothing, give the rules that the workers will have.
    """
    from stream_app.jobs.rewind import rewind

    click.echo(f"rewound {rewind(settings)} partitions")
