"""Users to experiment on, and their posts split in two (Kanza et al., section 8.1.2)."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from index_store.errors import GeokinError
from index_store.linking.match import Posts
from index_store.population import Population

Split = Literal["random", "time"]


def enough(posts: Mapping[str, Posts], threshold: int) -> list[str]:
    """The users with `threshold` posts or more."""
    return sorted(name for name, hers in posts.items() if len(hers.places) >= threshold)


def sample(posts: Mapping[str, Posts], users: int, threshold: int, rng: np.random.Generator) -> list[str]:
    """Up to `users` of those with `threshold` posts or more, in random order. A larger sample extends it."""
    names = enough(posts, threshold)
    if len(names) < 2:
        raise GeokinError(
            f"the test needs two users with {threshold} or more located posts (timed, for a split by time), "
            f"and found {len(names)}: lower --threshold or give more posts"
        )
    return [names[i] for i in rng.permutation(len(names))[:users]]


def timed(posts: Mapping[str, Posts]) -> dict[str, Posts]:
    """Only the posts whose time is known: those that a split by time can place."""
    return {name: Posts(places[times != 0], times[times != 0]) for name, (places, times) in posts.items()}


def halves(users: list[Posts], split: Split, portion: float, rng: np.random.Generator) -> list[Posts]:
    """User i becomes 2i, with `portion` of her posts (by time, the earlier), and 2i + 1, with the rest."""
    parts = []
    for places, times in users:
        order = np.lexsort((places, times))
        if split == "random":
            order = rng.permutation(order)
        cut = min(max(round(portion * len(order)), 1), len(order) - 1)
        parts += [Posts(places[part], times[part]) for part in (order[:cut], order[cut:])]
    return parts


def population_of(users: list[Posts]) -> Population:
    """These users, numbered in this order and named for their numbers."""
    return Population.of({str(number): hers.places for number, hers in enumerate(users)})
