"""Tells subscribers that a forgotten user has no list, when Redis cannot know what they last heard."""

from collections.abc import Sequence

from index_store.redis import outbox
from index_store.redis.lease import Lease
from index_store.redis.writes import Writes
from stream_app import alerts


def bid_farewell(lease: Lease, forgotten: Sequence[str]) -> None:
    """Call before they are erased.

    After a loss, a replay may reach `forget` before it has rebuilt the list that subscribers heard of. No
    list then empties, and the announcement that ends the replay no longer knows her name.
    """
    if forgotten and _is_recovering(lease):
        writes = Writes()
        empty = (
            alerts.TopkChanged(user=user, measure=measure, entered=[], left=[], top=[])
            for user in sorted(set(forgotten))
            for measure in lease.rules.measures
        )
        outbox.post(writes, map(alerts.letter, empty))
        lease.commit(writes)


def _is_recovering(lease: Lease) -> bool:
    keys = lease.store.keys
    partitions, replayed, due = lease.store.ask(
        ("HLEN", keys.offsets), ("HVALS", keys.replayed), ("HVALS", keys.due)
    )
    return replayed.count(lease.run_id.encode()) < partitions or any(call.startswith(b"all") for call in due)
