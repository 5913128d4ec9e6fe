"""Every user's posts, as flat arrays. Users are numbered in the order that they are first seen."""

from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from index_store.arrays import Bools, Ints
from index_store.profile import Profile
from index_store.ragged import Ragged, grown


def network_of(name: str) -> str:
    """What stands before the first colon of a user's id, or "" without one."""
    network, colon, _ = name.partition(":")
    return network if colon else ""


class Population:
    def __init__(self, min_posts: int = 1) -> None:
        self.min_posts = min_posts
        self.numbers: dict[str, int] = {}
        self.names = np.zeros(0, object)
        self.spellings = Ragged(np.uint8)  # the ids as UTF-8, whose order breaks ties
        self.places = Ragged(np.int64)  # one for each post, in no order
        self.eligible: Bools = np.zeros(0, bool)  # has enough posts for a list
        self.listed: Bools = np.zeros(0, bool)  # is eligible, and may appear in others' lists
        self._networks: dict[str, int] = {}
        self._network = np.zeros(0, np.int32)

    @classmethod
    def of(cls, places: Mapping[str, Ints], min_posts: int = 1) -> Self:
        """The population whose users, numbered in this order, posted at these places."""
        population = cls(min_posts)
        sizes = np.array([len(posts) for posts in places.values()], np.int64)
        flat = np.concatenate([np.zeros(0, np.int64), *places.values()])
        population.put(population.number(list(places)), sizes, flat)
        return population

    def __len__(self) -> int:
        return len(self.numbers)

    def number(self, names: Sequence[str]) -> Ints:
        """The numbers of these users. One who is new joins, with no posts."""
        numbers, known = self.numbers, len(self.numbers)
        new = [name for name in dict.fromkeys(names) if name not in numbers]
        if new:
            count = known + len(new)
            numbers.update(zip(new, range(known, count), strict=True))
            self.names, self._network = grown(self.names, count), grown(self._network, count)
            self.eligible, self.listed = grown(self.eligible, count), grown(self.listed, count)
            self.places.extend_to(count)
            self.names[known:count] = new
            networks = self._networks
            self._network[known:count] = [networks.setdefault(network_of(n), len(networks)) for n in new]
            spelt = [name.encode() for name in new]
            sizes = np.fromiter(map(len, spelt), np.int64, len(new))
            self.spellings.assign(np.arange(known, count), sizes, np.frombuffer(b"".join(spelt), np.uint8))
        return np.fromiter(map(numbers.__getitem__, names), np.int64, len(names))

    def put(self, users: Ints, sizes: Ints, places: Ints, unlisted: Bools | None = None) -> Bools:
        """Replace the posts of these distinct users, and say for whom that made a difference.

        `places` holds `sizes[i]` for user i, end to end.
        """
        enough = sizes >= self.min_posts
        listed = enough if unlisted is None else enough & ~unlisted
        differs = (sizes != self.places.rows.size[users]) | (listed != self.listed[users])
        alike = np.flatnonzero(~differs)
        unequal = self.places.gather(users[alike])[1] != places[np.repeat(~differs, sizes)]
        differs[np.repeat(alike, sizes[alike])[unequal]] = True
        self.places.assign(users, sizes, places)
        self.eligible[users], self.listed[users] = enough, listed
        return np.asarray(differs)

    def eligible_places(self, users: Ints) -> tuple[Ints, Ints]:
        """Sizes and places as `put` takes them, with none for a user who has too few."""
        sizes, places = self.places.gather(users)
        enough = self.eligible[users]
        return sizes * enough, places[np.repeat(enough, sizes)]

    def profile(self, user: int) -> Profile:
        return Profile.of_places(self.places[user])

    def listed_in(self, network: str) -> Bools:
        """Who is listed and belongs to `network`."""
        return np.asarray(self.listed & (self._network == self._networks.get(network, -1)))
