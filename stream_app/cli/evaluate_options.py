"""Options that the `evaluate` commands share."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import click

from index_store.errors import GeokinError

max_posts_option = click.option(
    "--max-posts", type=click.IntRange(2), default=1000, help="Keep each user's latest, as a worker does."
)


def share(text: str) -> float:
    if math.isnan(value := click.FloatRange(0, 1, min_open=True, max_open=True)(text)):
        raise click.BadParameter("nan is no share")
    return float(value)


@contextmanager
def writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise GeokinError(f"cannot write figures into {folder}: {error.strerror}") from error


def _made(context: click.Context, option: click.Parameter, folder: Path | None) -> Path | None:
    """Make the folder first, so that a long run cannot end with nowhere to write."""
    if folder:
        with writing(folder):
            folder.mkdir(parents=True, exist_ok=True)
    return folder


plots_option = click.option(
    "--plots",
    type=click.Path(file_okay=False, writable=True, path_type=Path),
    callback=_made,
    help="Draw figures into this folder.",
)
