"""The way on when the stored offsets are no longer in Kafka."""

from contextlib import closing

from index_store.errors import GeokinError
from index_store.redis import progress
from index_store.redis.writes import Writes
from stream_app.jobs.backfill import alone
from stream_app.settings import Settings
from stream_app.topics import Broker, partitions_of


def rewind(settings: Settings) -> int:
    """Store each partition's oldest offset, and return how many there are."""
    store, writes = settings.store(), Writes()
    rules = store.rules() if store.redis.exists(store.keys.meta) else settings.rules()
    with closing(Broker(settings)) as broker:
        topics = broker.inputs(progress.inputs(store))
        earliest = broker.earliest(partitions_of(topics))
    if not earliest:
        raise GeokinError(f"Kafka has no input topic of {settings.namespace!r}: check GEOKIN_NAMESPACE")
    writes.delete(store.keys.prefix, ["offsets", "topics", "replayed"])
    writes.set_fields(store.keys.offsets, {str(partition): at for partition, at in earliest.items()})
    with alone(store, rules) as lease:
        lease.commit(writes)
    return len(earliest)
