"""A batch of events, as the store takes them. Applying one twice, or out of order, changes nothing."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count, pairwise
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_store.arrays import Ints

NOWHERE = -1

Relation = Literal["follows", "watches"]


class Posts(NamedTuple):
    """Posts and deletions, in columns. A deletion has the time `window.ERASE`."""

    users: list[str]  # distinct
    owners: Ints  # for each post, her position in `users`
    ids: NDArray[np.bytes_]
    times: Ints
    places: Ints  # or NOWHERE
    words: NDArray[np.object_]  # None, or hashes of (text, visual words)

    @staticmethod
    def of(
        users: Sequence[str],
        ids: Sequence[bytes] | NDArray[np.bytes_],
        times: Ints,
        places: Ints,
        words: dict[int, tuple[bytes, bytes]],
    ) -> "Posts":
        """From a user for each post, and the words of those posts that have some."""
        numbers: dict[str, int] = defaultdict(count().__next__)
        owners = np.fromiter(map(numbers.__getitem__, users), np.int64, len(users))
        column = np.empty(len(users), object)
        for row, hers in words.items():
            column[row] = hers
        return Posts(list(numbers), owners, np.asarray(ids, np.bytes_), times, places, column)

    @staticmethod
    def none(users: Sequence[str] = ()) -> "Posts":
        """No posts. Applying them still drops what has expired for `users`."""
        nothing = np.zeros(0, np.int64)
        return Posts.of([], [], nothing, nothing, {})._replace(users=list(users))

    def take(self, rows: NDArray[np.int64 | np.bool_]) -> "Posts":
        columns = (self.owners, self.ids, self.times, self.places, self.words)
        owners, ids, times, places, words = (column[rows] for column in columns)
        return Posts(self.users, owners, ids, times, places, words)  # type: ignore[arg-type]

    def split(self, users: int) -> Iterator["Posts"]:
        """In parts of at most so many users."""
        order = np.argsort(self.owners, kind="stable")
        edges = np.searchsorted(self.owners[order], np.arange(0, len(self.users) + users, users))
        for part, (start, end) in enumerate(pairwise(edges)):
            posts, first = self.take(order[start:end]), part * users
            yield posts._replace(users=self.users[first : first + users], owners=posts.owners - first)


class Edge(NamedTuple):
    """A follow or a watch, or the end of one."""

    user: str
    other: str
    time: int
    deleted: bool


class Fact(NamedTuple):
    """Something that a user says of herself, or takes back."""

    user: str
    time: int
    deleted: bool
    value: int = 0


@dataclass
class Updates:
    posts: Posts = field(default_factory=Posts.none)
    follows: list[Edge] = field(default_factory=list)
    watches: list[Edge] = field(default_factory=list)
    homes: list[Fact] = field(default_factory=list)  # the value is a place
    unlisted: list[Fact] = field(default_factory=list)
    forgotten: list[str] = field(default_factory=list)
