"""`geokin demo`: everything at work on local servers, told at a pace that a person can follow."""

import shlex
import signal
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import click

from stream_app.cli.file_options import Files, file_options
from stream_app.cli.reading import Reading

if TYPE_CHECKING:
    from stream_app.demo import Demo, Ticker

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_BUSY_SECONDS, _CALM_SECONDS = 0.5, 2.0  # between the alerts shown, before the summary and after it


@click.command("demo")
@file_options
@click.option("--no-kafka", is_flag=True, help="Run the same stages on Redis alone, which needs no Java.")
@click.option("--exit", "then_exit", is_flag=True, help="Exit after the summary, without waiting for Ctrl-C.")
@click.option("--http-port", type=click.IntRange(0, 65535), help="The page's port.  [default: a free one]")
def command(files: Files, no_kafka: bool, then_exit: bool, http_port: int | None) -> None:
    """Stream files, or generated users, through throwaway local servers, and show the alerts."""
    for number in _SIGNALS:
        signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), tempfile.TemporaryDirectory(prefix="geokin-demo-") as folder:
        reading = Reading(files) if files else None
        click.echo(f"Starting Redis{'' if no_kafka else ', Kafka'} and a worker. Ctrl-C stops them.")
        from stream_app import demo

        dropped, ticker = demo.drop_outside_settings(), demo.Ticker()
        with demo.running(Path(folder), not no_kafka, http_port, ticker) as running:
            history, later = (reading.batches(), iter(())) if reading else demo.generated()
            what = "your files" if reading else f"{demo.USERS:,} generated users (only the cities are real)"
            click.echo(f"Streaming {what}. A sample of the alerts:\n")
            sent = running.feed(history)
            while not (sent.is_set() and running.is_drained()):
                _show_next(running, ticker, _BUSY_SECONDS)
            _show_next(running, ticker, _BUSY_SECONDS)
            click.echo()
            if reading:
                reading.summarise("Sent", as_json=False)
            _summarise(running, ticker)
            if not then_exit:
                _invite(running, dropped)
                running.feed(later)
                while True:
                    _show_next(running, ticker, _CALM_SECONDS)


def _interrupt(*_: object) -> None:
    """Only once, so that a second Ctrl-C cannot cut the cleaning up short."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt


def _show_next(demo: "Demo", ticker: "Ticker", seconds: float) -> None:
    time.sleep(seconds)
    demo.check()
    if alert := ticker.take():
        click.echo(f"  {alert.type} {alert.user!r}")


def _summarise(demo: "Demo", ticker: "Ticker") -> None:
    keys = demo.store.keys
    users, homes = demo.store.ask(("ZCARD", keys.feed), ("HLEN", keys.homes))
    click.secho(f"Up to date: {users:,} users have posted, and {homes:,} have a home city.", bold=True)
    counts = ", ".join(f"{count:,} {kind}" for kind, count in ticker.counts.most_common())
    click.echo(f"Alerts: {counts or 'none'}")


def _invite(demo: "Demo", dropped: list[str]) -> None:
    settings = demo.settings
    click.echo("\nIn another terminal, try:")
    if dropped:
        click.echo(f"  unset {' '.join(dropped)}")
    kafka = f" GEOKIN_KAFKA_BOOTSTRAP={settings.kafka_bootstrap}" if demo.broker else ""
    click.echo(f"  export GEOKIN_REDIS_URL={shlex.quote(settings.redis_url)}{kafka}\n")
