"""Reads all of FILES for `send` and `load`, with progress and a count."""

import math
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from stream_app.cli.file_options import Files
from stream_app.cli.output import print_json, progress

if TYPE_CHECKING:
    from stream_app.jobs.transfer import Rows


class Reading:
    def __init__(self, files: Files, max_age: float | None = None) -> None:
        """Posts more than `max_age` seconds old are counted as expired, as the store will drop them."""
        if not files:
            raise click.UsageError("name a file of posts, or give --follows or --homes")
        files.settle()
        self._files, self._expired = files, 0
        self._oldest = -math.inf if max_age is None else (time.time() - max_age) * 1e6
        self._counts = {"posts": 0, "follows": 0, "homes": 0}

    def batches(self) -> Iterator["Rows"]:
        from stream_app.files import BadRow, HomeRows, PostRows
        from stream_app.jobs.transfer import locate_homes

        files = self._files
        sources: dict[str, Iterator[Rows]] = {
            "posts": files.posts(),
            "follows": files.follows(),
            "homes": files.homes(),
        }
        for kind, source in sources.items():
            with progress(f"Reading {kind}") as report:
                for rows in source:
                    self._counts[kind] += len(rows)
                    for line, reason in locate_homes(rows) if isinstance(rows, HomeRows) else ():
                        files.report(BadRow(str(files.homes_path), line, reason))
                        self._counts[kind] -= 1
                    if isinstance(rows, PostRows):
                        self._expired += int(((rows.time < self._oldest) & ~rows.deleted).sum())
                    yield rows
                    report(rows.done, 1)

    def summarise(self, verb: str, as_json: bool) -> None:
        if self._expired:
            self._counts["posts"] -= self._expired
            click.echo(
                f"posts past GEOKIN_MAX_AGE_DAYS, or with no time, left out: {self._expired:,}", err=True
            )
        if as_json:
            return print_json(self._counts | {"bad_rows": self._files.bad_rows})
        counts = ", ".join(f"{count:,} {kind}" for kind, count in self._counts.items() if count) or "nothing"
        left_out = f"; bad rows left out: {self._files.bad_rows:,}" if self._files.bad_rows else ""
        click.echo(f"{verb} {counts}{left_out}")
