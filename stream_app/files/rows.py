"""What the reader hands out: batches of valid rows, by column.

Times are epoch microseconds, 0 where the file has none. `done` is the share of the file read so far.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from index_store.arrays import Bools, Floats, Ints


@dataclass(frozen=True)
class PostRows:
    """`id` is "" where a post is known by its time and place. `lat` and `lon` are NaN without a fix."""

    user: list[str]
    id: list[str]
    time: Ints
    lat: Floats
    lon: Floats
    text: list[str | None] | None
    visual_words: list[list[int | str] | None] | None
    deleted: Bools
    done: float

    def __len__(self) -> int:
        return len(self.user)


@dataclass(frozen=True)
class FollowRows:
    follower: list[str]
    followee: list[str]
    time: Ints
    deleted: Bools
    done: float

    def __len__(self) -> int:
        return len(self.follower)


@dataclass(frozen=True)
class HomeRows:
    """A home that is not deleted has a fix, or a city with its country, or both."""

    user: list[str]
    time: Ints
    lat: Floats
    lon: Floats
    city: list[str | None]
    region: list[str | None]
    country: list[str | None]
    deleted: Bools
    line: Ints
    done: float

    def __len__(self) -> int:
        return len(self.user)


class BadRow(NamedTuple):
    """A row that was left out. Lines count from 1; in Parquet and in one-line JSON, records do."""

    file: str
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.reason}"


Report = Callable[[BadRow], None]
