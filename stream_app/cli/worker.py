import json
from typing import TYPE_CHECKING

import click

from stream_app.cli.options import HOMES, RULES, settings_options
from stream_app.cli.output import json_option, print_json, printable

if TYPE_CHECKING:
    from stream_app.jobs.dry_run import Report
    from stream_app.settings import Settings

_MAPPINGS = ("posts_topic", "posts_fields", "follows_topic", "follows_fields", "homes_topic", "homes_fields")


@click.command("worker")
@click.option(
    "--dry-run", is_flag=True, help="Show what the latest records would become, and change nothing."
)
@settings_options(
    *RULES,
    "max_age_days",
    "homes_interval",
    *HOMES,
    *_MAPPINGS,
    "partitions",
    "http_host",
    "http_port",
    "log_format",
)
@json_option
def command(settings: "Settings", dry_run: bool, as_json: bool) -> None:
    """Run the stream processor. Start more of them to share the work."""
    if dry_run:
        from stream_app.jobs.dry_run import sample

        reports = sample(settings)
        return print_json(reports) if as_json else _show(reports)
    if as_json:
        raise click.UsageError("--json goes with --dry-run; for the log, use --log-format json")
    from stream_app.worker.process import main

    main(settings)


def _show(reports: "list[Report]") -> None:
    for report in reports:
        if not (report.understood or report.dead_letters):
            click.echo(f"{report.topic}: {'no records' if report.exists else 'would be created'}")
            continue
        click.echo(
            f"{report.topic}: {report.understood} understood, {report.dead_letters} would be dead letters"
        )
        if report.understood:
            counts = (f"{name} in {count or 'NONE'}" for name, count in report.fields.items())
            click.echo(f"  found: {', '.join(counts)}")
        for event in report.examples:
            click.echo(f"  {printable(json.dumps(event, ensure_ascii=False)[:200])}")
        for each in report.refusals:
            where = f"partition {each.partition}, offset {each.offset}"
            click.echo(f"  {each.count} refused: {printable(each.reason[:200])} (first at {where})")
