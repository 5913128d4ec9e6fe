"""How commands print: results on standard output, progress on standard error."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click
import msgspec

if TYPE_CHECKING:
    from index_store.redis.results import Home
    from stream_app.alerts import HomeChanged

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")


def print_json(value: object) -> None:
    click.echo(msgspec.json.encode(value))


def printable(value: object) -> str:
    """`value` as text that cannot steer a terminal."""
    text = str(value)
    return text if text.isprintable() else repr(text)


def describe_home(home: "Home | HomeChanged") -> str:
    place = ", ".join(filter(None, (home.city, home.region, home.country)))
    return f"{printable(place)} ({home.source}, confidence {home.confidence:.2f})"


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    lines = [list(header), *([printable(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        click.echo("  ".join(map(str.ljust, line, widths)).rstrip())


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, float], None]]:
    """A progress bar, when standard error is a terminal. Call the result with (done, total)."""
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)
