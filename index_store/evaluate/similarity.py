"""The split-user test (Kanza et al., section 8): is half of a user among the other half's k nearest?"""

import math
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol

import numpy as np

from index_store import measures
from index_store.evaluate.splits import Split, enough, halves, population_of, sample, timed
from index_store.linking.match import Posts
from index_store.population import Population
from index_store.search.nearest import Finder, Neighbour

Sweeps = Mapping[str, Sequence[Any]]
"""From a field of `Setting` to the values that it takes while the others stay."""

SWEEPS: Sweeps = {
    "k": (1, 4, 10, 16),
    "users": (200, 500, 1000, 2000),
    "threshold": (10, 20, 50),
    "portion": (0.5, 0.7, 0.8),
    "split": ("random", "time"),
}


class Searcher(Protocol):
    def nearest(self, user: int, k: int) -> list[Neighbour]: ...


Methods = Mapping[str, Callable[[Population], Searcher]]


@dataclass(frozen=True)
class Setting:
    k: int = 4
    users: int = 1000  # before the split
    threshold: int = 10  # the fewest posts that a user has before the split
    portion: float = 0.5  # of her posts, in the part that is looked for
    split: Split = "random"


@dataclass(frozen=True)
class Result:
    measure: str
    queries: int
    accuracy: float
    interval: tuple[float, float]  # Wilson's, at 95%
    ms_per_query: float  # of CPU time


@dataclass(frozen=True)
class Trial:
    setting: Setting
    results: list[Result]


@dataclass(frozen=True)
class Experiment:
    """The trial at the chosen setting, and those of each sweep that the data allows."""

    base: Trial
    sweeps: dict[str, list[Trial]]


def methods_of(names: Sequence[str]) -> Methods:
    """The search that `geokin similar` runs, for each of these measures."""
    return {name: partial(Finder, measure=measures.named(name)) for name in names}


def experiment(
    posts: Mapping[str, Posts],
    methods: Methods,
    base: Setting,
    sweeps: Sweeps,
    queries: int,
    seed: int,
    progress: Callable[[float, float], None] = lambda done, total: None,
) -> Experiment:
    """Every method meets the same users, splits and queries. A setting's `users` is how many there were."""
    pools = {"random": posts, "time": timed(posts)}

    def possible(setting: Setting) -> Setting:
        return replace(
            setting, users=min(setting.users, len(enough(pools[setting.split], setting.threshold)))
        )

    planned = {}
    for name, values in sweeps.items():
        settings = dict.fromkeys(possible(replace(base, **{name: value})) for value in values)
        planned[name] = [setting for setting in settings if setting.users >= 2]
    distinct = dict.fromkeys([possible(base), *(setting for sweep in planned.values() for setting in sweep)])
    trials: dict[Setting, Trial] = {}
    for setting in distinct:
        rng, pool = np.random.default_rng(seed), pools[setting.split]
        users = [pool[name] for name in sample(pool, setting.users, setting.threshold, rng)]
        population = population_of(halves(users, setting.split, setting.portion, rng))
        results: list[Result] = []
        for name, method in methods.items():
            progress(len(trials) * len(methods) + len(results), len(distinct) * len(methods))
            results.append(_result(name, method(population), setting.k, min(queries, setting.users)))
        trials[setting] = Trial(setting, results)
    swept = {name: [trials[setting] for setting in sweep] for name, sweep in planned.items() if sweep}
    return Experiment(trials[possible(base)], swept)


def _result(name: str, searcher: Searcher, k: int, queries: int) -> Result:
    """User 2i + 1 looks for user 2i. One neighbour more than k is fetched, to see a tie across the edge."""
    searcher.nearest(0, 1)  # compiles or loads the kernels, off the clock
    lists: list[list[Neighbour]] = []
    searches = (searcher.nearest(2 * i + 1, k + 1) for i in range(queries))
    ms = timeit.timeit(lambda: lists.extend(searches), timer=time.thread_time, number=1) * 1000 / queries
    hits = sum(_is_hit(found, str(2 * i), k) for i, found in enumerate(lists))
    return Result(name, queries, hits / queries, wilson(hits, queries), ms)


def _is_hit(found: list[Neighbour], half: str, k: int) -> bool:
    """Whether `half` is among the k nearest even when every tie goes against it."""
    edge = found[k].distance if len(found) > k else math.inf
    return any(user == half and distance < edge for user, distance in found)


def wilson(hits: int, trials: int) -> tuple[float, float]:
    z = 1.96
    middle, spread = hits + z * z / 2, z * math.sqrt(hits * (trials - hits) / trials + z * z / 4)
    return max(0.0, (middle - spread) / (trials + z * z)), min(1.0, (middle + spread) / (trials + z * z))
