"""All lists after 1% new posts

In memory, every `overlap` list of generated users is current; then 1% more posts arrive, and the time runs
until every list is current again. PyNNDescent can update only dense vectors, so its users' cells are hashed
to 512 dimensions, and it keeps a graph of 30 neighbours, its default. It has every core and geokin one.
Hashing is not timed, nor is either side's first update, which compiles. Recall is the share of the exact
lists' members that a side holds after its last update, in 2,000 lists; the hashing costs most of what is
lost. geokin's lists must equal SciPy's.
"""

import itertools
from functools import partial

import numpy as np

from benchmarks import answers
from benchmarks.data import MAX_POSTS, MIN_POSTS, Crowd, K, finest_cells
from benchmarks.harness import Options, Spread, require, seconds
from benchmarks.peers.dense import hashed
from benchmarks.peers.scipy_product import Product, root_masses
from benchmarks.report import FASTER, Target, ratio, table
from index_store import measures
from index_store.places import pack
from index_store.population import Population
from index_store.search.lists import NOBODY, Lists
from index_store.search.shortlists import TICKS

GOAL = 10
STEP = 2000  # users whose lists are worked out at once


class Ours:
    def __init__(self, names: list[str]) -> None:
        self.population = Population(MIN_POSTS)
        self._index = measures.named("overlap").index(self.population)
        self._lists = Lists(self.population, self._index, K)
        self._lists.keep(self.population.number(names))

    def update(self, users: np.ndarray, sizes: np.ndarray, places: np.ndarray) -> None:
        self.population.put(users, sizes, places)
        self._index.update(users)
        self._lists.begin(users)
        for at in range(0, len(users), STEP):
            self._lists.advance(users[at : at + STEP])

    def lists(self, users: np.ndarray) -> dict[int, answers.Top]:
        now = self._lists.current(users)
        rows = zip(users.tolist(), now.after.tolist(), (now.ticks / TICKS).tolist(), strict=True)
        return {
            user: [(other, far) for other, far in zip(others, distances, strict=True) if other != NOBODY]
            for user, others, distances in rows
        }


def run(options: Options) -> list[dict]:
    require("pynndescent")
    from benchmarks.peers.nn_descent import Graph

    count = 2000 if options.quick else 30_000
    step = count // 5  # 1% of twenty posts each
    crowd = Crowd(count, step * (options.runs + 1))
    ours, peer, times = Ours(crowd.world.names), Graph(), []
    ends = [0, *range(crowd.past, len(crowd.world.post_user) + 1, step)]
    for start, end in itertools.pairwise(ends):
        users, sizes, places = _posters(crowd, start, end)
        took = seconds(partial(ours.update, users, sizes, places))
        listed = users[sizes >= MIN_POSTS]
        rows, x, y = finest_cells(ours.population, listed)
        vectors = hashed(rows, x, y, np.ones(len(rows)), len(listed))
        times.append((took, seconds(partial(peer.update, listed, vectors))))
    sample = np.flatnonzero(ours.population.eligible)[:2000]
    exact = _exact(ours.population, len(sample))
    answers.check_lists(ours.lists(sample), exact)
    found = ours.lists(sample), peer.lists(K)
    return [
        {"keeper": name, "users": count, "new posts": step, "by users": len(users)}
        | {"ms": Spread.of(1000 * each for each in took), "recall": answers.recall(exact, lists)}
        for name, took, lists in zip(
            ("geokin", "PyNNDescent"), zip(*times[2:], strict=True), found, strict=True
        )
    ]


def _posters(crowd: Crowd, start: int, end: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Who made these posts, how many each has now, and all their places, end to end."""
    world = crowd.world
    theirs = np.flatnonzero(np.isin(world.post_user[:end], world.post_user[start:end]))
    theirs = theirs[np.argsort(world.post_user[theirs], kind="stable")]
    users, sizes = np.unique(world.post_user[theirs], return_counts=True)
    latest = theirs[np.repeat(np.cumsum(sizes), sizes) - np.arange(len(theirs)) <= MAX_POSTS]
    return users, sizes.clip(max=MAX_POSTS), pack(world.post_lat[latest], world.post_lon[latest])


def _exact(population: Population, count: int) -> dict[int, answers.Top]:
    """The lists of the first users who have one: a fair sample, as users are dealt to cities in turn."""
    listed = np.flatnonzero(population.eligible)
    lists = Product(root_masses(*finest_cells(population, listed), len(listed))).nearest(0, count, K)
    return {
        user: list(zip(listed[others].tolist(), distances.tolist(), strict=True))
        for user, (others, distances) in zip(listed[:count].tolist(), lists, strict=True)
    }


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    ours, peer = rows
    yield Target(
        "all lists after 1% new posts, beside PyNNDescent", ratio(peer["ms"], ours["ms"]), GOAL, FASTER
    )
