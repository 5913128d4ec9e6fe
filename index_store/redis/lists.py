"""Top-k lists to and from the store, in bulk."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from index_store.arrays import Ints
from index_store.redis.store import Store
from index_store.redis.writes import Writes
from index_store.search.lists import Changes
from index_store.search.shortlists import TICKS


def read_lists(store: Store, measure: str, users: list[str]) -> tuple[Ints, list[str], Ints]:
    """The size of each user's list, then all their members and distances in ticks, end to end."""
    lists = list(store.gather("ZRANGE", store.keys.topk(measure), users, 0, -1, "WITHSCORES"))
    flat = list(chain.from_iterable(lists))
    sizes = np.fromiter(map(len, lists), np.int64, len(lists)) // 2
    distances = np.fromiter(map(float, flat[1::2]), np.float64)
    return sizes, list(map(bytes.decode, flat[::2])), np.rint(distances * TICKS).astype(np.int64)


def write_lists(prefix: str, names: NDArray[np.object_], changes: Changes, writes: Writes) -> None:
    """Only the differences: most changes move one distance."""
    users, left, moved = changes.users, changes.left, changes.moved
    writes.by_owner("ZREM", prefix, names, users[left.nonzero()[0]], names[changes.before[left]])
    scores, members = changes.ticks[moved] / TICKS, names[changes.after[moved]]
    writes.by_owner("ZADD", prefix, names, users[moved.nonzero()[0]], scores, members)
