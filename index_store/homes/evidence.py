"""What goes into a prediction, and what comes out. Users are numbered from 0, in the order of their ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from index_store.arrays import Floats, Ints, Ints32

NO_CITY = -1


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """All that is known about the users. The order of follows and of posts does not matter."""

    keys: Ints  # for each user, from `stable_keys`
    declared: Ints  # for each user, the place she calls home, or NOWHERE
    followers: Ints  # for each follow
    followees: Ints
    post_owners: Ints  # for each located post
    post_places: Ints
    text: csr_array  # users by words, from `word_counts`
    visual: csr_array

    @property
    def users(self) -> int:
        return len(self.keys)


def stable_keys(ids: Iterable[str]) -> Ints:
    """A number for each user that, unlike her index, stays the same when others come and go."""
    return np.fromiter((crc32(user.encode()) for user in ids), np.int64)


class Source(IntEnum):
    NONE = 0
    DECLARED = 1
    POSTS = 2
    INFERRED = 3


@dataclass(frozen=True)
class Homes:
    """One entry for each user."""

    city: Ints32  # her city's number in `cities.atlas()`, or NO_CITY
    confidence: Floats  # the probability that the city is right; 0 without one
    source: NDArray[np.uint8]  # a `Source`
