"""Reads all that homes are predicted from."""

from array import array
from collections import defaultdict
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from index_store import window
from index_store.homes.evidence import Evidence, stable_keys
from index_store.homes.words import word_counts
from index_store.redis import registers
from index_store.redis.edges import read_edges
from index_store.redis.profiles import read_windows
from index_store.redis.store import PAGE, Store, pages
from index_store.updates import NOWHERE


def read_evidence(store: Store) -> tuple[list[str], Evidence]:
    """The users in order of id, and the evidence by that numbering."""
    keys, posters = store.keys, store.users()
    met: dict[str, int] = defaultdict(count(len(posters)).__next__, zip(posters, count()))
    followers, followees = array("q"), array("q")
    for user, others in read_edges(store, "follows"):
        if others:
            followers.extend([met[user]] * len(others))
            followees.extend(map(met.__getitem__, others))
    said = store.redis.hscan_iter(keys.declared, count=PAGE)
    homes = {met[user.decode()]: registers.value_of(home) for user, home in said if registers.holds(home)}

    users = sorted(met)
    number = np.empty(len(users), np.int64)  # from the order of meeting to the order of ids
    number[[met[user] for user in users]] = np.arange(len(users))
    declared = np.full(len(users), NOWHERE)
    declared[number[list(homes)]] = list(homes.values())
    posts = [window.contents(read_windows(store, keys.posts, page)) for page in pages(posters)]
    sizes, places = (
        np.concatenate([np.zeros(0, np.int64), *parts])
        for parts in ([page.sizes for page in posts], [page.values for page in posts])
    )

    def words(prefix: str) -> csr_array:
        hers = dict(zip(posters, map(b"".join, store.gather("HVALS", prefix, posters)), strict=True))
        return word_counts([hers.get(user, b"") for user in users])

    return users, Evidence(
        keys=stable_keys(users),
        declared=declared,
        followers=number[np.asarray(followers)],
        followees=number[np.asarray(followees)],
        post_owners=np.repeat(number[: len(posters)], sizes),
        post_places=places,
        text=words(keys.words),
        visual=words(keys.visual),
    )
