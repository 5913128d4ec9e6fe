"""`geokin demo`: everything at work on local servers, told at a pace that a person can follow."""

import shlex
import signal
import tempfile
import time
from collections import deque
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import click

from stream_app.cli.alerts import describe
from stream_app.cli.file_options import Files, file_options
from stream_app.cli.reading import Reading

if TYPE_CHECKING:
    from stream_app.jobs.demo import Demo

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BUSY_SECONDS, _CALM_SECONDS = 0.5, 1.5  # between the alerts shown, before the summary and after it
_LAST_ALERTS = 6
_COLOURS = {"topk": "blue", "match": "red", "privacy": "yellow", "home": "green"}


@click.command("demo")
@file_options
@click.option("--no-kafka", is_flag=True, help="Run the same stages on Redis alone, which needs no Java.")
@click.option("--exit", "then_exit", is_flag=True, help="Exit after the summary, without waiting for Ctrl-C.")
@click.option("--http-port", type=click.IntRange(0, 65535), help="The page's port.  [default: a free one]")
def command(files: Files, no_kafka: bool, then_exit: bool, http_port: int | None) -> None:
    """Stream files, or generated users, through throwaway local servers, and show the alerts."""
    for number in _SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _interrupt)
    try:
        with ExitStack() as stack:
            reading = Reading(files) if files else None
            click.echo(f"Starting Redis{'' if no_kafka else ', Kafka'} and a worker. Ctrl-C stops them.")
            click.echo("A first run takes longer, as it compiles the search code.")
            from stream_app.jobs.demo import USERS, OnKafka, OnRedis, drop_outside_settings, generated

            dropped = drop_outside_settings()
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="geokin-demo-")))
            demo = (OnRedis if no_kafka else OnKafka)(stack, folder, http_port)
            history, later = (reading.batches(), iter(())) if reading else generated()
            what = "your files" if reading else f"{USERS:,} generated users (only the cities are real)"
            click.echo(f"Streaming {what}. A sample of the alerts:\n")
            _show_until_drained(demo, demo.feed(history))
            if reading:
                reading.summarise("Sent", as_json=False)
            _summarise(demo)
            if not then_exit:
                _invite(demo, dropped)
                demo.feed(later)
                _show_for_ever(demo)
    except KeyboardInterrupt:
        if then_exit:  # A script must not take an unfinished run for a whole one.
            raise
        click.echo("\nStopped. Nothing was kept.")


def _interrupt(*_: object) -> None:
    """Only once, so that a second Ctrl-C cannot cut the cleaning up short."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _show_next(demo: "Demo", seconds: float, show: Callable[[str], None] = click.echo) -> None:
    time.sleep(seconds)
    demo.check()
    if alert := demo.ticker.take():
        kind, space, rest = describe(alert).partition(" ")
        show(f"  {click.style(kind, fg=_COLOURS[kind.partition('.')[0]])}{space}{rest}")


def _show_until_drained(demo: "Demo", sent: Event) -> None:
    while not (sent.is_set() and demo.is_drained()):
        _show_next(demo, _BUSY_SECONDS)
    for _ in range(len(demo.ticker.counts)):
        _show_next(demo, 0)
    click.echo()


def _show_for_ever(demo: "Demo") -> None:
    """A terminal shows only the last few, so that the commands above stay in view."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, lines = Console(), deque[str](maxlen=_LAST_ALERTS)
    with Live(console=console, auto_refresh=False) as live:
        while True:
            _show_next(demo, _CALM_SECONDS, lines.append if console.is_terminal else click.echo)
            live.update(Text.from_ansi("\n".join(lines)), refresh=True)


def _summarise(demo: "Demo") -> None:
    keys = demo.store.keys
    users, homes = demo.store.ask(("ZCARD", keys.feed), ("HLEN", keys.homes))
    click.secho(f"Up to date: {users:,} users have posted, and {homes:,} have a home city.", bold=True)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in demo.ticker.counts.most_common())
    click.echo(f"Alerts: {counts or 'none'}")
    if "topk.changed" not in demo.ticker.counts:
        click.echo(
            f"No lists: they take two users of {demo.settings.min_posts} located posts (GEOKIN_MIN_POSTS)."
        )


def _invite(demo: "Demo", dropped: list[str]) -> None:
    from stream_app.web.server import address

    settings, pair = demo.settings, demo.example()
    if settings.http_port:
        page = address(settings) + (f"#{urlencode({'user': pair[0]})}" if pair else "")
        click.echo(f"\nThe map: {click.style(page, bold=True, underline=True)}")
    lines = [f"unset {' '.join(dropped)}"] if dropped else []
    kafka = f" GEOKIN_KAFKA_BOOTSTRAP={settings.kafka_bootstrap}" if demo.broker else ""
    lines.append(f"export GEOKIN_REDIS_URL={settings.redis_url}{kafka}")
    if pair:
        a, b = map(shlex.quote, pair)
        lines += [f"geokin similar {a}", f"geokin distance {a} {b} --explain", f"geokin home {a}"]
    lines += ["geokin alerts", "geokin status"] if demo.broker else ["geokin export topk"]
    click.echo("\nIn another terminal, try:\n" + "".join(f"  {line}\n" for line in lines))
    click.echo("It runs until Ctrl-C. New alerts appear here:")
