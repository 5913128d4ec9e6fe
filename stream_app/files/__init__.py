"""One reader for users' files of posts, follows and homes.

A file is read twice. `survey` settles what it means, or refuses it; only then does `batches` hand out rows.
"""

from collections.abc import Iterator
from pathlib import Path

from stream_app.files.batches import follow_batches, home_batches, post_batches
from stream_app.files.options import ReadOptions
from stream_app.files.rows import BadRow, FollowRows, HomeRows, PostRows, Report
from stream_app.files.survey import settle

__all__ = [
    "BadRow",
    "FollowRows",
    "HomeRows",
    "PostRows",
    "ReadOptions",
    "read_follows",
    "read_homes",
    "read_posts",
]


def read_posts(path: str | Path, options: ReadOptions, report: Report) -> Iterator[PostRows]:
    """The valid posts of a file, or of standard input for "-". Each other row goes to `report`."""
    return post_batches(settle([("posts", path)], options)[0], report)


def read_follows(path: str | Path, options: ReadOptions, report: Report) -> Iterator[FollowRows]:
    return follow_batches(settle([("follows", path)], options)[0], report)


def read_homes(path: str | Path, options: ReadOptions, report: Report) -> Iterator[HomeRows]:
    return home_batches(settle([("homes", path)], options)[0], report)
