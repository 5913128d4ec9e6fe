"""Changes the rules that a store was built by."""

import msgspec

from index_store.errors import GeokinError
from index_store.linking import match
from index_store.redis import outbox, progress, results
from index_store.redis.lease import Lease
from index_store.redis.store import Store, pages
from index_store.redis.writes import Writes
from index_store.rules import Rules
from stream_app import alerts
from stream_app.jobs.backfill import alone


def change_rules(store: Store, new: Rules) -> None:
    """Store new rules, and mark every list as out of date. Cut short, it leaves the old rules whole."""
    old, keys = store.rules(), store.keys
    if new.max_posts != old.max_posts:
        raise GeokinError(
            f"GEOKIN_MAX_POSTS cannot change from {old.max_posts}: start again in another namespace"
        )
    with alone(store, old) as lease:
        writes, users = Writes(), store.users()
        for name in old.measures:
            for stage in (name, progress.links_stage(name)):
                writes.set_fields(keys.positions, progress.fields(stage, lease.shards, 0))
        lease.commit(writes)
        for name in old.measures:
            if name in new.measures:
                _shorten_lists(lease, name, users, new.k)
            else:
                _drop_links(lease, name)
                _drop_lists(lease, name, users)
        writes = Writes()
        for name in set(old.measures) - set(new.measures):
            writes.call("HDEL", keys.due, *progress.fields(name, lease.shards, None))
        writes.set_fields(keys.due, progress.announcements(new.measures, "stored"))
        writes.call("HSET", keys.meta, "rules", msgspec.json.encode(new))
        lease.commit(writes)


def _shorten_lists(lease: Lease, measure: str, users: list[str], k: int) -> None:
    for page in pages(users):
        writes = Writes()
        writes.each(
            "ZREMRANGEBYRANK", lease.store.keys.topk(measure), page, [2] * len(page), [k, -1] * len(page)
        )
        lease.commit(writes)


def _drop_lists(lease: Lease, measure: str, users: list[str]) -> None:
    """Subscribers hear that each is empty."""
    prefix = lease.store.keys.topk(measure)
    for page in pages(users):
        writes, lists = Writes(), results.neighbours_of_many(lease.store, prefix, page)
        emptied = (
            alerts.TopkChanged(
                user=user, measure=measure, entered=[], left=[each.user for each in hers], top=[]
            )
            for user, hers in zip(page, lists, strict=True)
            if hers
        )
        outbox.post(writes, map(alerts.letter, emptied))
        writes.delete(prefix, page)
        lease.commit(writes)


def _drop_links(lease: Lease, measure: str) -> None:
    """Subscribers hear that each is cleared."""
    keys = lease.store.keys
    for shard in lease.shards:
        links = list(map(alerts.decode_raised, results.links(lease.store, measure, [shard])))
        writes = Writes()
        outbox.post(writes, (alerts.letter(alerts.cleared(link)) for link in links))
        writes.delete(keys.links(measure), [str(shard)])
        writes.delete(keys.matches, [link.user for link in links] if measure == match.MEASURE else [])
        lease.commit(writes)
