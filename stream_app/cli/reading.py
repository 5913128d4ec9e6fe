"""Reads all of FILES for `send` and `load`, with progress and a count."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from stream_app.cli.file_options import Files
from stream_app.cli.output import print_json, progress

if TYPE_CHECKING:
    from stream_app.jobs.transfer import Rows


class Reading:
    def __init__(self, files: Files) -> None:
        if not files:
            raise click.UsageError("name a file of posts, or give --follows or --homes")
        files.settle()
        self._files = files
        self._counts = {"posts": 0, "follows": 0, "homes": 0}

    def batches(self) -> Iterator["Rows"]:
        from stream_app.files import BadRow, HomeRows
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
                    yield rows
                    report(rows.done, 1)

    def summarise(self, verb: str, as_json: bool) -> None:
        if as_json:
            return print_json(self._counts | {"bad_rows": self._files.bad_rows})
        counts = ", ".join(f"{count:,} {kind}" for kind, count in self._counts.items() if count) or "nothing"
        left_out = f"; left out {self._files.bad_rows:,} bad rows" if self._files.bad_rows else ""
        click.echo(f"{verb} {counts}{left_out}")
