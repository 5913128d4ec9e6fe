from typing import TYPE_CHECKING

import click

from stream_app.cli.options import RULES, settings_options
from stream_app.cli.output import progress

if TYPE_CHECKING:
    from stream_app.settings import Settings


@click.command("rebuild")
@settings_options(*RULES, stored_rules=True)
def command(settings: "Settings") -> None:
    """Work out every list again, for a new K, MIN_POSTS or measures.

    What is not given stays as it is. No worker may be running. Lists stay readable meanwhile, and the next
    worker announces them.
    """
    from stream_app.jobs import backfill
    from stream_app.jobs.rebuild import change_rules

    store = settings.store()
    change_rules(store, settings.rules())
    with backfill.alone(store, settings.rules()) as lease, progress("Ranking") as report:
        backfill.rank_all(lease, report)
    click.echo(
        f"rebuilt {','.join(settings.measures)} with K {settings.k} and MIN_POSTS {settings.min_posts}"
    )
