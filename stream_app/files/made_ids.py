"""Ids for posts that have neither an id nor a time: their content, and how often it has occurred so far.

Repeated rows are then repeated visits, and a file read twice counts once. The ids are stored, so a change
to how they are made would count every such post again.
"""

from hashlib import blake2b

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from index_store.arrays import Floats, Ints
from index_store.places import pack

Hashes = NDArray[np.uint64]


class IdMaker:
    """Remembers 8 bytes for each row it is given: its hash, in one of a few sorted runs."""

    def __init__(self, most_rows: int) -> None:
        # Pages that are never written take no memory.
        self._hashes = np.empty(most_rows, np.uint64)
        self._bounds = [0]

    def make(self, lat: Floats, lon: Floats, *texts: pa.Array) -> pa.Array:
        """16 hexadecimal digits for each row. `texts` are the user, and whatever else the posts say."""
        content = _mix(pack(np.nan_to_num(lat), np.nan_to_num(lon)).astype(np.uint64))
        for text in texts:
            content = _mix(content ^ _hash(text))
        ids = _mix(content + _mix(self._count(content).astype(np.uint64)))
        digits = pa.py_buffer(ids.astype(">u8").tobytes().hex().encode())
        return pa.Array.from_buffers(pa.binary(16), len(ids), [None, digits]).cast(pa.string())

    def _count(self, content: Hashes) -> Ints:
        """How many earlier rows have the same content as each of these."""
        order = np.argsort(content, kind="stable")
        ranked = content[order]
        earlier = np.arange(len(ranked)) - np.searchsorted(ranked, ranked)
        for start, end in zip(self._bounds, self._bounds[1:], strict=False):
            run = self._hashes[start:end]
            earlier += np.searchsorted(run, ranked, "right") - np.searchsorted(run, ranked)
        self._remember(ranked)
        counts = np.empty_like(earlier)
        counts[order] = earlier
        return counts

    def _remember(self, ranked: Hashes) -> None:
        """Each run is kept over twice the size of the next, so n rows make at most log2(n) of them."""
        bounds = self._bounds
        bounds.append(bounds[-1] + len(ranked))
        self._hashes[bounds[-2] : bounds[-1]] = ranked
        while len(bounds) > 2 and bounds[-2] - bounds[-3] <= 2 * (bounds[-1] - bounds[-2]):
            del bounds[-2]
        self._hashes[bounds[-2] : bounds[-1]].sort()


def _hash(text: pa.Array) -> Hashes:
    distinct = text.fill_null("").cast(pa.binary()).dictionary_encode()
    digests = b"".join([blake2b(value, digest_size=8).digest() for value in distinct.dictionary.to_pylist()])
    return np.asarray(np.frombuffer(digests, "<u8").take(distinct.indices.to_numpy()))


def _mix(values: Hashes) -> Hashes:
    """SplitMix64's step: a one-to-one scramble in which every bit moves every other."""
    values = values + np.uint64(0x9E3779B97F4A7C15)
    values = (values ^ values >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ values >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return values ^ values >> np.uint64(31)
