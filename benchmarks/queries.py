"""Top-10 queries

In memory, on one thread, among the users who have five posts or more, each with her latest 1,000. The queries
are users drawn at random (60 for `mnd`, 1,024 for `overlap`), and both sides must give the same lists. `mnd`
runs beside figure 9 of Kanza et al., compiled with numba, which orders users by CMD and sorts all pairs.
`overlap` runs beside a SciPy sparse product and `argpartition`, once with a query to a call and once with 256
to a call on both sides. Building an index or a matrix is not timed.
"""

import numpy as np

from benchmarks import answers
from benchmarks.data import MIN_POSTS, K, finest_cells, public_places
from benchmarks.harness import Options, Spread, seconds
from benchmarks.peers.scipy_product import Product, root_masses
from benchmarks.report import FASTER, Target, ratio, table
from index_store import measures
from index_store.evaluate.figure9 import Figure9
from index_store.population import Population
from index_store.search.nearest import Finder, search_index
from index_store.search.shortlists import TICKS

MND_GOALS = {"gowalla-nyc": 40, "gowalla-5k": 40, "gowalla-19k": 25}
OVERLAP_GOAL = 10
BLOCK = 256


def run(options: Options) -> list[dict]:
    rows = []
    for name in list(MND_GOALS)[: 1 if options.quick else None]:
        places = public_places(options, name)
        users = [user for user, hers in places.items() if len(hers) >= MIN_POSTS]
        # In random order, so that the first users are a fair sample.
        population = Population.of(
            {user: places[user] for user in np.random.default_rng(0).permutation(users).tolist()}
        )
        rows += [{"data": name} | row for row in compare(population, options)]
    return rows


def compare(population: Population, options: Options) -> list[dict]:
    few, many = (10, BLOCK) if options.quick else (60, 4 * BLOCK)
    return [_mnd(population, few, options.runs), *_overlap(population, many, options.runs)]


def _mnd(population: Population, count: int, runs: int) -> dict:
    ours, peer = Finder(population, measures.named("mnd")), Figure9(population, stop_early=False)
    found = {ours: {}, peer: {}}

    def ask(finder, users=range(count)):
        found[finder] = {user: finder.nearest(user, K) for user in users}

    ask(ours, [0])
    ask(peer, [0])
    row = _race("`mnd`", "figure 9", lambda: ask(ours), lambda: ask(peer), count, runs)
    answers.check_lists(found[ours], found[peer])
    return row


def _overlap(population: Population, count: int, runs: int) -> list[dict]:
    everyone, measure, names = np.arange(len(population)), measures.named("overlap"), population.names
    finder, index = Finder(population, measure), measure.index(population)
    index.update(everyone)
    product, blocks = (
        Product(root_masses(*finest_cells(population, everyone), len(everyone))),
        range(0, count, BLOCK),
    )

    def ours_singly():
        return [finder.nearest(user, K) for user in range(count)]

    def peer_singly():
        lists = (product.nearest(user, user + 1, K)[0] for user in range(count))
        return [list(zip(names[others], distances.tolist(), strict=True)) for others, distances in lists]

    def ours_in_blocks():
        return [
            search_index(index, population, everyone[at : at + BLOCK], K, population.listed) for at in blocks
        ]

    def peer_in_blocks():
        return [top for at in blocks for top in product.nearest(at, at + BLOCK, K)]

    ours_batched = [
        list(zip(names[who[:size]], ticks[:size] / TICKS, strict=True))
        for block in ours_in_blocks()
        for who, ticks, size in zip(block.who, block.ticks, block.size, strict=True)
    ]
    peer_batched = [
        list(zip(names[others], distances, strict=True)) for others, distances in peer_in_blocks()
    ]
    for ours, theirs in ((ours_singly(), peer_singly()), (ours_batched, peer_batched)):
        answers.check_lists(dict(enumerate(ours)), dict(enumerate(theirs)))
    return [
        _race("`overlap`, one to a call", "SciPy", ours_singly, peer_singly, count, runs),
        _race("`overlap`, batched", "SciPy", ours_in_blocks, peer_in_blocks, count, runs),
    ]


def _race(query: str, beside: str, ours, peer, count: int, runs: int) -> dict:
    """The two take turns, so that a slow spell of the machine falls on both."""
    times = np.array([(seconds(ours), seconds(peer)) for _ in range(runs)]) / count * 1e6
    ours_us, peer_us = map(Spread.of, times.T.tolist())
    return {"query": query, "beside": beside, "geokin, µs": ours_us, "peer, µs": peer_us}


def tables(rows: list[dict]):
    return [table(rows)]


def targets(rows: list[dict]):
    for row in sorted(rows, key=lambda row: row["query"]):
        goal = MND_GOALS[row["data"]] if "mnd" in row["query"] else OVERLAP_GOAL
        work = f"{row['query']}, {row['data']}, beside {row['beside']}"
        yield Target(work, ratio(row["peer, µs"], row["geokin, µs"]), goal, FASTER)
