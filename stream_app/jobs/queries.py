"""Questions that the stored lists do not answer, worked out from the stored posts. Nothing is written."""

import math
import os
import random
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Literal

import msgspec
import numpy as np

from index_store import measures, window
from index_store.arrays import Ints
from index_store.errors import GeokinError
from index_store.linking.watch import ranks
from index_store.places import is_fix, pack
from index_store.population import Population
from index_store.profile import Profile
from index_store.redis import progress, results
from index_store.redis.feed import read_population
from index_store.redis.profiles import read_windows
from index_store.redis.results import Neighbour
from index_store.redis.store import Store, pages
from index_store.search.nearest import Finder
from index_store.search.shortlists import TICKS


def profiles(store: Store, users: list[str]) -> list[Profile]:
    for user in users:
        results.located_posts(store, user)
    posts = window.contents(read_windows(store, store.keys.posts, users))
    return list(map(Profile.of_places, np.split(posts.values, np.cumsum(posts.sizes)[:-1])))


def distance(a: Profile, b: Profile, measure: str) -> float:
    """Rounded as the lists are."""
    found = measures.named(measure).distance(a, b)
    if math.isnan(found):
        raise GeokinError(
            f"{measure} is undefined for users of {a.posts} and {b.posts} posts: try another measure"
        )
    return round(found * TICKS) / TICKS


def similar(store: Store, user: str, measure: str, k: int, network: str | None) -> list[Neighbour]:
    """Reads everyone's posts."""
    chosen, population = measures.named(measure), read_population(store, store.rules().min_posts)
    among = None if network is None else population.listed_in(network)
    return [
        Neighbour(*found) for found in Finder(population, chosen).nearest(population.numbers[user], k, among)
    ]


class Ranks(msgspec.Struct):
    """Each account's rank among the other's nearest in its own network. None is past k."""

    user: int | None
    other: int | None


class Outlook(msgspec.Struct):
    before: Ranks
    after: Ranks


class Check(msgspec.Struct):
    verdict: Literal["exposed", "safe", "insufficient"]
    k: int
    measures: dict[str, Outlook]


def check(store: Store, user: str, other: str, points: Sequence[tuple[float, float]], k: int | None) -> Check:
    """Would `user` posting now at these points put either account among the other's k nearest?"""
    rules = store.rules()
    if user == other:
        raise GeokinError("--other must be another account")
    for name in [other] if points else [user, other]:  # an account may be checked before its first post
        results.located_posts(store, name)
    lat, lon = np.array(points, np.float64).reshape(-1, 2).T
    places = pack(lat, lon)[is_fix(lat, lon)]
    owners, times = np.zeros(len(places), np.int64), time.time_ns() // 1000 + np.arange(len(places))
    stored, unnamed = read_windows(store, store.keys.posts, [user]), np.zeros(len(places), "S1")
    then = window.contents(
        window.merge(stored, owners, times, places, unnamed, rules.max_posts, window.ERASE + 1).windows
    )

    k, population = k or rules.k, read_population(store, rules.min_posts)
    pair = population.number([user, other])
    live = {name: measures.named(name) for name in rules.measures}
    indexes = {name: measure.index(population) for name, measure in live.items() if measure.index}

    def rank_all(changed: Ints) -> dict[str, Ranks]:
        for index in indexes.values():
            index.update(changed)
        both = [(other, user), (user, other)]
        return {
            name: Ranks(*ranks(population, live[name], indexes[name], both, min(k, len(population))))
            for name in live
        }

    before = rank_all(np.arange(len(population)))
    population.put(pair[:1], then.sizes, then.values)
    after = rank_all(pair[:1])
    outlooks = {name: Outlook(before[name], after[name]) for name in live}
    if not population.eligible[pair].all():
        return Check("insufficient", k, outlooks)
    return Check(
        "exposed" if any(found.user or found.other for found in after.values()) else "safe", k, outlooks
    )


class Difference(msgspec.Struct):
    user: str
    measure: str
    stored: list[Neighbour]
    expected: list[Neighbour]


def verify(
    store: Store, sample: int | None, report: Callable[[float, float], None]
) -> tuple[int, list[Difference]]:
    """Compare stored lists with a search that prunes nothing. Returns their number, and any that differ."""
    rules, clock = store.rules(), store.redis.hget(store.keys.meta, "changed")
    population = read_population(store, rules.min_posts)
    users = list(population.numbers)
    if sample is not None:
        eligible = [user for user in users if population.eligible[population.numbers[user]]]
        users = random.sample(eligible, min(sample, len(eligible)))
    stored = {
        name: list(results.neighbours_of_many(store, store.keys.topk(name), users)) for name in rules.measures
    }
    if (
        any(progress.staleness(store, name) for name in stored)
        or store.redis.hget(store.keys.meta, "changed") != clock
    ):
        raise GeokinError(
            "the lists are still changing: pause the producers and run `geokin status --wait` first"
        )
    differences, done, total = [], 0, len(users) * len(stored)
    for name, lists in stored.items():
        for user, hers, expected in zip(
            users, lists, _unpruned(population, name, users, rules.k), strict=True
        ):
            if hers != expected:
                differences.append(Difference(user, name, hers, expected))
            done += 1
            report(done, total)
    return total, differences


def _unpruned(population: Population, name: str, users: list[str], k: int) -> Iterator[list[Neighbour]]:
    finder = Finder(population, measures.named(name), prune=False)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for page in pages(users, 64):
            for found in pool.map(lambda user: finder.nearest(population.numbers[user], k), page):
                yield [Neighbour(*neighbour) for neighbour in found]
