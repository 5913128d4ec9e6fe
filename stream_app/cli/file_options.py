"""FILES, as `send`, `load`, `demo` and `evaluate` take them."""

from __future__ import annotations

import functools
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from stream_app.cli.output import printable

if TYPE_CHECKING:
    from stream_app.files import BadRow, FollowRows, HomeRows, PostRows
    from stream_app.files.survey import Plan

    Rows = TypeVar("Rows", PostRows, FollowRows, HomeRows)

SHOWN_BAD_ROWS = 20


@dataclass
class Files:
    """The files of one command. No batch is handed out before all of them are settled."""

    post_paths: tuple[str, ...] = ()
    follows_path: str | None = None
    homes_path: str | None = None
    # The fields of a ReadOptions.
    options: dict[str, Any] = field(default_factory=dict)
    bad_rows: int = 0
    _plans: dict[str, list[Plan]] | None = None
    _counted: int = SHOWN_BAD_ROWS

    def __bool__(self) -> bool:
        return bool(self.post_paths or self.follows_path or self.homes_path)

    def settle(self) -> None:
        """Raise now if any file is missing or ambiguous. This reads each of them through, once."""
        if self._plans is not None:
            return
        from stream_app.files import ReadOptions
        from stream_app.files.survey import settle

        _keep_pandas_out()
        files = [
            ("posts", path) for path in {Path(path).resolve(): path for path in self.post_paths}.values()
        ]
        files += [
            (kind, path)
            for kind, path in (("follows", self.follows_path), ("homes", self.homes_path))
            if path is not None
        ]
        plans = settle(files, ReadOptions(**self.options))
        self._plans = {}
        for (kind, _), plan in zip(files, plans, strict=True):
            self._plans.setdefault(kind, []).append(plan)

    def posts(self) -> Iterator[PostRows]:
        """The posts of all files, with `done` counted over all of them."""
        from stream_app.files.batches import post_batches
        from stream_app.files.made_ids import IdMaker

        self.settle()
        maker = IdMaker(sum(plan.rows for plan in (self._plans or {}).get("posts", [])))
        return self._read("posts", functools.partial(post_batches, maker=maker))

    def follows(self) -> Iterator[FollowRows]:
        from stream_app.files.batches import follow_batches

        return _dated(self._read("follows", follow_batches), self.follows_path)

    def homes(self) -> Iterator[HomeRows]:
        from stream_app.files.batches import home_batches

        return _dated(self._read("homes", home_batches), self.homes_path)

    def report(self, row: BadRow) -> None:
        """Count a bad row, and print it if it is among the first."""
        self.bad_rows += 1
        if self.bad_rows <= SHOWN_BAD_ROWS:
            click.echo(printable(row), err=True)

    def report_rest(self) -> None:
        """Print how many bad rows went unprinted since the last call."""
        if self.bad_rows > self._counted:
            click.echo(f"... and {self.bad_rows - self._counted:,} more bad rows", err=True)
            self._counted = self.bad_rows

    def _read(
        self, kind: str, batches: Callable[[Plan, Callable[[BadRow], None]], Iterator[Rows]]
    ) -> Iterator[Rows]:
        self.settle()
        plans = (self._plans or {}).get(kind, [])
        total, before = sum(plan.rows for plan in plans), 0
        for plan in plans:
            for rows in batches(plan, self.report):
                yield replace(rows, done=(before + rows.done * plan.rows) / total)
            before += plan.rows
        self.report_rest()


def _dated(batches: Iterator[Rows], path: str | None) -> Iterator[Rows]:
    """A row with no time counts from its file's saving: a corrected file wins, a repeat changes nothing."""
    saved = Path(path).stat().st_mtime_ns if path and path != "-" and Path(path).is_file() else time.time_ns()
    for rows in batches:
        rows.time[rows.time == 0] = saved // 1000
        yield rows


def _keep_pandas_out() -> None:
    """Arrow looks for pandas once, and imports it if it is there, which doubles our start-up for nothing."""
    import pyarrow

    class Hide:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name == "pandas":
                raise ModuleNotFoundError(name)

    sys.meta_path.insert(0, hide := Hide())
    try:
        pyarrow.array([])
    finally:
        sys.meta_path.remove(hide)


def _columns(context: click.Context, option: click.Parameter, values: Sequence[str]) -> dict[str, str]:
    columns = {}
    for pair in filter(str.strip, ",".join(values).split(",")):
        name, equals, column = pair.partition("=")
        if not equals:
            raise click.BadParameter(f"expected FIELD=COLUMN, as in user=author.id, and got {pair!r}")
        if (field := name.strip().lower()) in columns:
            raise click.BadParameter(f"{field!r} is given twice")
        columns[field] = column.strip()
    return columns


_READ_OPTIONS = {
    "columns": click.option(
        "--columns",
        metavar="FIELD=COLUMN,...",
        multiple=True,
        callback=_columns,
        help="Where fields are, if not under a usual name: user=author.id,point=geo.coordinates",
    ),
    "date_order": click.option(
        "--date-order",
        type=click.Choice(["dmy", "mdy", "ymd"], case_sensitive=False),
        help="How to read a date like 02/07/2024, if the file does not settle it.",
    ),
    "time_unit": click.option(
        "--time-unit",
        type=click.Choice(["s", "ms", "us", "ns", "spreadsheet"], case_sensitive=False),
        help="What a time that is a number counts, if not epoch seconds or milliseconds.",
    ),
    "encoding": click.option("--encoding", metavar="NAME", help="The files' encoding, if not UTF-8."),
}


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the FILES arguments, as one parameter named `files`."""

    @functools.wraps(command)
    def run(*args: Any, posts: tuple[str, ...], follows: str | None, homes: str | None, **rest: Any) -> Any:
        options = {name: value for name in _READ_OPTIONS if (value := rest.pop(name))}
        files = Files(posts, follows, homes, options)
        try:
            return command(*args, files=files, **rest)
        finally:
            files.report_rest()

    parameters = [
        click.argument("posts", nargs=-1),
        click.option("--follows", metavar="FILE", help="A file of follows."),
        click.option("--homes", metavar="FILE", help="A file of declared homes."),
        *_READ_OPTIONS.values(),
    ]
    return functools.reduce(lambda decorated, parameter: parameter(decorated), reversed(parameters), run)
