"""A store with no Kafka: events go through the real decoder and stages, in this process."""

import json
from types import SimpleNamespace

from index_store.redis.apply import apply
from index_store.redis.lease import Lease
from index_store.redis.progress import ALL_SHARDS
from stream_app.decode import DECODERS, Batch
from stream_app.jobs.backfill import rank_all
from stream_app.stages.relay import Relay
from stream_app.stages.upkeep import keep_house


def updates_from(events):
    batch = Batch()
    for event in events:
        kind = "users" if "type" in event else "follows" if "follower" in event else "posts"
        record = SimpleNamespace(
            partition=0, offset=0, timestamp=0, value=json.dumps(event).encode(), headers=()
        )
        batch.add(kind, DECODERS[kind], [record])
    assert not batch.rejects
    return batch.updates()


class Bench:
    def __init__(self, site):
        self.site = site
        self.lease = Lease(site.settings.store(), site.settings.rules(), "load", ALL_SHARDS)

    def apply(self, events, max_age=None):
        apply(self.lease, updates_from(events), max_age=max_age)
        return self

    def settle(self):
        """Rank, deliver the alerts to nobody, and return the state."""
        rank_all(self.lease, lambda done, total: None)
        Relay(self.lease, lambda records: None).step()
        keep_house(self.lease)
        return self.site.state()
