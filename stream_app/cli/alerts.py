from typing import TYPE_CHECKING

import click

from stream_app.cli.options import settings_options
from stream_app.cli.output import describe_home, json_option, print_json, printable

if TYPE_CHECKING:
    from stream_app.alerts import Alert
    from stream_app.settings import Settings

_NAMED = 3  # of those who entered or left a list


@click.command("alerts")
@click.option(
    "--type",
    "types",
    metavar="TYPE",
    multiple=True,
    help="topk, match, privacy, home, or one like match.raised. May be repeated.",
)
@click.option("--user", "users", metavar="USER", multiple=True, help="Only hers. May be repeated.")
@click.option("--from-start", is_flag=True, help="Begin with the oldest that Kafka holds, not from now.")
@click.option("--group", metavar="NAME", help="Go on from where this consumer group left off.")
@click.option(
    "--timeout", type=click.FloatRange(0), metavar="SECONDS", help="Stop when none comes for this long."
)
@settings_options()
@json_option
def command(
    settings: "Settings",
    types: tuple[str, ...],
    users: tuple[str, ...],
    from_start: bool,
    group: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Follow alerts, one to a line, until Ctrl-C."""
    from stream_app.client.subscription import Subscription

    with Subscription(settings, types, users or None, from_start, group, timeout) as alerts:
        for alert in alerts:
            if as_json:
                print_json(alert)
            else:
                click.echo(f"{printable(alert.time[:19])}Z  {describe(alert)}")


def describe(alert: "Alert") -> str:
    """Its type, its user and what happened, as one line that cannot steer a terminal."""
    return f"{alert.type:<15}  {printable(alert.user)}  {_news(alert)}"


def _news(alert: "Alert") -> str:
    from stream_app.alerts import HomeChanged, MatchCleared, MatchRaised, PrivacyExposed, TopkChanged

    if isinstance(alert, HomeChanged):
        return "has no home any more" if alert.city is None else f"lives in {describe_home(alert)}"
    measure = printable(alert.measure)
    if isinstance(alert, TopkChanged):
        changes = [_some("+", alert.entered), _some("-", alert.left)]
        return f"{measure}: {' '.join(filter(None, changes)) or 'announced again'}"
    other = printable(alert.other)
    if isinstance(alert, MatchRaised):
        return f"looks like {other} ({measure} {alert.distance:.3f})"
    if isinstance(alert, MatchCleared):
        return f"no longer looks like {other}"
    if isinstance(alert, PrivacyExposed):
        return f"can be linked to {other} (rank {alert.rank} by {measure})"
    return f"is no longer linked to {other} by {measure}"


def _some(sign: str, users: list[str]) -> str:
    named = " ".join(sign + printable(user) for user in users[:_NAMED])
    return f"{named} ({sign}{len(users) - _NAMED} more)" if len(users) > _NAMED else named
