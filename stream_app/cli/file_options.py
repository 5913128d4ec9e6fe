"""FILES, as `send`, `load`, `demo` and `evaluate` take them."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from stream_app.files import BadRow, FollowRows, HomeRows, PostRows


@dataclass
class Files:
    post_paths: tuple[str, ...] = ()
    follows_path: str | None = None
    homes_path: str | None = None
    bad_rows: int = 0

    def __bool__(self) -> bool:
        return bool(self.post_paths or self.follows_path or self.homes_path)

    def settle(self) -> None:
        """Raise now if any file is missing or ambiguous. The iterators do so before their first batch."""

    def report(self, row: BadRow) -> None:
        self.bad_rows += 1
        click.echo(row, err=True)

    def posts(self) -> Iterator[PostRows]:
        from stream_app.files import ReadOptions, read_posts

        for path in self.post_paths:
            yield from read_posts(path, ReadOptions(), self.report)

    def follows(self) -> Iterator[FollowRows]:
        from stream_app.files import ReadOptions, read_follows

        if self.follows_path:
            yield from read_follows(self.follows_path, ReadOptions(), self.report)

    def homes(self) -> Iterator[HomeRows]:
        from stream_app.files import ReadOptions, read_homes

        if self.homes_path:
            yield from read_homes(self.homes_path, ReadOptions(), self.report)


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Give a command the FILES arguments, as one parameter named `files`."""

    @click.argument("posts", nargs=-1)
    @click.option("--follows", metavar="FILE", help="A file of follows.")
    @click.option("--homes", metavar="FILE", help="A file of declared homes.")
    @functools.wraps(command)
    def run(*args: Any, posts: tuple[str, ...], follows: str | None, homes: str | None, **rest: Any) -> Any:
        return command(*args, files=Files(posts, follows, homes), **rest)

    return run
