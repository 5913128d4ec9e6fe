"""Watches: how near two accounts stand in each other's lists, counting only the other's own network."""

from collections.abc import Sequence

import numpy as np

from index_store.population import Population, network_of
from index_store.search.measure import Index, Measure
from index_store.search.nearest import search_index
from index_store.search.shortlists import TICKS


def ranks(
    population: Population, measure: Measure, index: Index, pairs: Sequence[tuple[str, str]], k: int
) -> list[int | None]:
    """For each (user, other): the other's rank among the user's nearest, from 1 to k, else None.

    The other counts even if she is unlisted, because whoever links accounts from outside sees her posts.
    """
    numbers = population.numbers
    ranked: list[int | None] = [None] * len(pairs)
    by_network: dict[str, list[int]] = {}
    for at, pair in enumerate(pairs):
        if all(name in numbers and population.eligible[numbers[name]] for name in pair):
            by_network.setdefault(network_of(pair[1]), []).append(at)
    for network, positions in by_network.items():
        users = np.array([numbers[pairs[at][0]] for at in positions])
        lists = search_index(index, population, users, k, population.listed_in(network))
        for at, user, who, ticks, size in zip(
            positions, users, lists.who, lists.ticks, lists.size, strict=True
        ):
            other = pairs[at][1]
            nearest = list(zip(ticks[:size].tolist(), population.names[who[:size]], strict=True))
            if not population.listed[numbers[other]]:
                distance = measure.distance(population.profile(user), population.profile(numbers[other]))
                if distance < measure.ceiling:
                    nearest = sorted([*nearest, (round(distance * TICKS), other)])[:k]
            ranked[at] = next((rank for rank, (_, name) in enumerate(nearest, 1) if name == other), None)
    return ranked
