"""The match rule's error rates: false alarms among whole users, and recall among users split in two."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass

import numpy as np

from index_store import measures
from index_store.evaluate.splits import Split, enough, halves, population_of, sample, timed
from index_store.linking import match
from index_store.linking.match import Evidence, Head, Posts
from index_store.search.nearest import search_index
from index_store.search.shortlists import TICKS

Follows = Set[tuple[str, str]]


@dataclass(frozen=True)
class Rate:
    """A share of `users`: its mean over the seeds, and the least and greatest that one seed gave."""

    users: int
    mean: float
    least: float
    most: float


@dataclass(frozen=True)
class ErrorRates:
    false_alarms: Rate
    recall: Rate
    recall_by_time: Rate | None  # None when too few posts have a time


def find_matches(users: list[Posts], follows: Callable[[int, int], bool]) -> dict[tuple[int, int], Evidence]:
    """Every match among these users, by position, the lesser first. `follows(a, b)` is one-way."""
    population, everyone = population_of(users), np.arange(len(users))
    make_index = measures.named(match.MEASURE).index
    assert make_index
    index = make_index(population)
    index.update(everyone)
    lists = search_index(index, population, everyone, 2, population.listed)
    first, second = (np.where(lists.size > i, lists.ticks[:, i] / TICKS, match.ABSENT) for i in (0, 1))
    nearest, posts = lists.who[:, 0], np.array([len(hers.places) for hers in users])
    passed = match.screen(Head(first, second, posts), Head(first[nearest], second[nearest], posts[nearest]))
    found = {}
    for a in np.flatnonzero(passed & (nearest[nearest] == everyone) & (everyone < nearest)).tolist():
        b = int(nearest[a])
        either = follows(a, b) or follows(b, a)
        if evidence := match.verdict(first[a], min(second[a], second[b]), users[a], users[b], either):
            found[a, b] = evidence
    return found


def error_rates(
    posts: Mapping[str, Posts],
    follows: Follows,
    users: int,
    threshold: int,
    seeds: Sequence[int],
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> ErrorRates:
    """Each seed draws up to `users` users of `threshold` posts or more, taken to be different people."""
    with_times = timed(posts)
    by_time = len(enough(with_times, threshold)) >= 2
    alarms, recalls, recalls_by_time = [], [], []
    for done, seed in enumerate(seeds):
        progress(done, len(seeds))
        rng = np.random.default_rng(seed)
        names = sample(posts, users, threshold, rng)
        alarms.append(_false_alarms(names, posts, follows))
        recalls.append(_recall([posts[name] for name in names], "random", rng))
        if by_time:
            names = sample(with_times, users, threshold, rng)
            recalls_by_time.append(_recall([with_times[name] for name in names], "time", rng))
    return ErrorRates(_rate(alarms), _rate(recalls), _rate(recalls_by_time) if by_time else None)


def _false_alarms(names: list[str], posts: Mapping[str, Posts], follows: Follows) -> tuple[int, int]:
    found = find_matches([posts[name] for name in names], lambda a, b: (names[a], names[b]) in follows)
    return 2 * len(found), len(names)


def _recall(users: list[Posts], split: Split, rng: np.random.Generator) -> tuple[int, int]:
    """Her follows go to one half, so the halves do not follow each other. No other follow bears on them."""
    found = find_matches(halves(users, split, 0.5, rng), lambda a, b: False)
    return sum(a // 2 == b // 2 for a, b in found), len(users)


def _rate(counts: list[tuple[int, int]]) -> Rate:
    shares = [count / users for count, users in counts]
    return Rate(counts[0][1], sum(shares) / len(shares), min(shares), max(shares))
