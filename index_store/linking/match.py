"""The match rule: when two accounts that are each other's nearest by `overlap` look like one person.

It is symmetric and reads only the present state, in two steps. `screen` needs only the heads of their lists,
and few pairs pass it; `verdict` then reads their posts. docs/matches.md has the measured error rates.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from index_store import cells
from index_store.arrays import Bools, Floats, Ints

MEASURE = "overlap"
ABSENT = 1.0  # the distance to a neighbour whom a list lacks

MIN_POSTS = 10
RATIO = 0.75  # of the distance to the runner-up
DRIFT = 0.12  # allowed for habits that differ between the accounts, however many posts they have
FARTHEST = 0.45  # neighbours who share nothing finer than a 2 km cell can be at 0.5

CELL_LEVEL = 18  # 150 m
MIN_CELLS = 2

CROSS_POST_SECONDS = 60
TOGETHER_SECONDS = 30 * 60
COMPANION_DAYS = 3
COMPANION_SHARE = 0.1  # of the days on which both posted

_DAY = 86_400
_TIME_BITS = 36  # holds the seconds of a thousand years either side of 1970


class Head(NamedTuple):
    """The head of a list, and its owner's number of posts: numbers for one user, or arrays for many."""

    distance: Floats | float
    runner_up: Floats | float
    posts: Ints | int


class Posts(NamedTuple):
    """One user's located posts, in any order. Times are epoch microseconds, 0 where unknown."""

    places: Ints
    times: Ints


@dataclass(frozen=True)
class Evidence:
    """Why two accounts match. It reads the same from either side, and names no place."""

    distance: float
    limit: float  # the greatest distance allowed for their numbers of posts
    runner_up: float  # the distance from either account to the nearest third one
    posts: tuple[int, int]  # fewer first
    shared_cells: int  # 150 m cells in which both posted
    shared_days: int  # UTC days on which both posted
    days_together: int  # of those, the days on which they posted from one place minutes apart


def stands_out(head: Head) -> Bools:
    """The one-sided screen. If this is false, she matches nobody, whatever her nearest's list holds."""
    return _passes(head, MIN_POSTS)


def screen(a: Head, b: Head) -> Bools:
    """For users who are each other's nearest: whether they are near enough, and clear of everyone else."""
    return _passes(a, b.posts) & _passes(b, a.posts)


def verdict(distance: float, runner_up: float, a: Posts, b: Posts, follows: bool) -> Evidence | None:
    """For a pair that passed `screen`: the evidence if they match, None if they look like two people.

    `runner_up` is the lesser of their two, and `follows` is whether either follows the other.
    """
    if follows:
        return None
    shift = 2 * (cells.FINEST - CELL_LEVEL)
    shared_cells = len(np.intersect1d(cells.codes(a.places) >> shift, cells.codes(b.places) >> shift))
    shared_days, together = _days(a, b)
    if shared_cells < MIN_CELLS or (together >= COMPANION_DAYS and together > COMPANION_SHARE * shared_days):
        return None
    fewer, more = sorted((len(a.places), len(b.places)))
    limit = float(_limit(fewer, more))
    return Evidence(
        float(distance), limit, float(runner_up), (fewer, more), shared_cells, shared_days, together
    )


def _passes(head: Head, other_posts: Ints | int) -> Bools:
    """The comparison with the runner-up is strict, so a tie never passes and ids decide nothing."""
    clear = head.distance < RATIO * head.runner_up
    return np.asarray(clear & (head.posts >= MIN_POSTS) & (head.distance <= _limit(head.posts, other_posts)))


def _limit(posts_a: Ints | int, posts_b: Ints | int) -> Floats:
    """Two samples of one person's habits draw together as they grow. Two people's do not."""
    noise = np.sqrt(1 / np.maximum(posts_a, 1) + 1 / np.maximum(posts_b, 1))
    return np.asarray(np.minimum(DRIFT + noise, FARTHEST))


def _days(a: Posts, b: Posts) -> tuple[int, int]:
    """On how many days both posted, and on how many of those they were together."""
    places_a, places_b = (posts.places[posts.times != 0] for posts in (a, b))
    seconds_a, seconds_b = (posts.times[posts.times != 0] // 1_000_000 for posts in (a, b))
    if not len(places_a) or not len(places_b):
        return 0, 0
    # Each place gets its own stretch of one time line, so a small gap means the same place.
    places = np.union1d(places_a, places_b)
    line_a = (np.searchsorted(places, places_a) << _TIME_BITS) + seconds_a
    line_b = (np.searchsorted(places, places_b) << _TIME_BITS) + seconds_b
    days_a, days_b = seconds_a // _DAY, seconds_b // _DAY
    together = np.intersect1d(days_a[_accompanied(line_a, line_b)], days_b[_accompanied(line_b, line_a)])
    return len(np.intersect1d(days_a, days_b)), len(together)


def _accompanied(own: Ints, other: Ints) -> Bools:
    """Whether the nearest of `other` is minutes away. Within seconds, it is one post sent to two accounts."""
    other = np.sort(other)
    after = np.searchsorted(other, own)
    gap = np.minimum(abs(own - other.take(after - 1, mode="clip")), abs(own - other.take(after, mode="clip")))
    return np.asarray((gap > CROSS_POST_SECONDS) & (gap < TOGETHER_SECONDS))
