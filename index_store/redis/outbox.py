"""Alerts on their way out. They are stored with the change that they tell of, and kept until delivered."""

from collections.abc import Iterable
from typing import NamedTuple

import msgpack

from index_store.redis.lease import Lease
from index_store.redis.store import pages
from index_store.redis.writes import Writes
from index_store.rules import shard_of

LIMIT_BYTES = 64 << 20  # a worker's stages pause while its shards hold this much
_PARCEL_ALERTS = 200
_BYTES_AT_ONCE = 4 << 20

Letter = tuple[str, str, bytes]
"""An alert's type, its user and its body."""


class Parcel(NamedTuple):
    seq: int  # of the first letter
    letters: list[Letter]
    shard: int
    size: int


def post(writes: Writes, letters: Iterable[Letter]) -> None:
    by_shard: dict[int, list[Letter]] = {}
    for letter in letters:
        by_shard.setdefault(shard_of(letter[1]), []).append(letter)
    for shard, waiting in by_shard.items():
        for parcel in pages(waiting, _PARCEL_ALERTS):
            writes.step("alerts", shard, msgpack.packb(parcel), len(parcel))


def waiting_bytes(lease: Lease) -> dict[int, int]:
    """For each of the lease's shards that has any."""
    sizes = lease.store.redis.hgetall(lease.store.keys.outbox_bytes)
    return {
        int(shard): int(size) for shard, size in sizes.items() if size != b"0" and int(shard) in lease.shards
    }


def is_full(lease: Lease) -> bool:
    return sum(waiting_bytes(lease).values()) >= LIMIT_BYTES


def collect(lease: Lease) -> list[Parcel]:
    """The oldest parcels of each of the lease's shards: a few megabytes in all, or one of each."""
    waiting = waiting_bytes(lease)
    if not waiting:
        return []
    last = -1 if sum(waiting.values()) < _BYTES_AT_ONCE else 1
    entries = lease.store.gather("LRANGE", lease.store.keys.outbox, map(str, waiting), 0, last)
    parcels = []
    for shard, oldest in zip(waiting, entries, strict=True):
        for entry in oldest:
            seq, _, letters = entry.partition(b" ")
            parcels.append(Parcel(int(seq), msgpack.unpackb(letters), shard, len(entry)))
    return parcels


def drop(lease: Lease, delivered: list[Parcel]) -> None:
    keys, writes = lease.store.keys, Writes()
    sizes: dict[int, list[int]] = {}
    for parcel in delivered:
        sizes.setdefault(parcel.shard, []).append(parcel.size)
    for shard, gone in sizes.items():
        writes.call("LTRIM", f"{keys.outbox}{shard}", len(gone), -1)
        writes.call("HINCRBY", keys.outbox_bytes, shard, str(-sum(gone)))
    lease.commit(writes, frees_memory=True)
