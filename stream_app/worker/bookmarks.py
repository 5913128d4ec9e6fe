"""Where a worker is in its partitions. Redis's offsets are the truth; Kafka's are a copy for lag tools."""

from collections.abc import Sequence

from index_store.errors import GeokinError, Superseded
from index_store.redis import progress
from index_store.redis.lease import Lease
from index_store.redis.writes import Writes
from stream_app import metrics
from stream_app.stages.ingest import Stretch
from stream_app.topics import Broker, Partition, Topic

_REMEDY = "run `geokin rewind` to go on from the oldest records that Kafka holds"


class Bookmarks:
    def __init__(
        self, lease: Lease, broker: Broker, topics: dict[str, Topic], partitions: list[Partition]
    ) -> None:
        """Find where to start. Raises if going on would silently skip records."""
        self._lease, self._broker, self._topics = lease, broker, topics
        store, names, keys = lease.store, list(map(str, partitions)), lease.store.keys
        known, stored, replayed = store.ask(
            ("HMGET", keys.topics, *topics), ("HMGET", keys.offsets, *names), ("HMGET", keys.replayed, *names)
        )
        for (name, topic), old in zip(topics.items(), known, strict=True):
            if old and old.decode() != topic.id:
                raise GeokinError(
                    f"the topic {name} was recreated, so the stored offsets mean nothing: {_REMEDY}"
                )
        earliest, ends, ever_read = broker.earliest(partitions), broker.ends(partitions), broker.ever_read()
        self.offsets: dict[Partition, int] = {}
        self._replay_to: dict[Partition, int] = {}
        writes = Writes()
        for partition, offset, run_id in zip(partitions, stored, replayed, strict=True):
            is_new = offset is None and partition not in ever_read
            self.offsets[partition] = at = earliest[partition] if is_new else int(offset or 0)
            _check_range(partition, at, earliest[partition], ends[partition])
            if is_new:
                writes.set_fields(keys.replayed, {str(partition): lease.run_id})
            elif run_id != lease.run_id.encode():
                self._replay_to[partition] = ends[partition]
        writes.set_fields(keys.offsets, {str(partition): at for partition, at in self.offsets.items()})
        writes.set_fields(keys.topics, {name: topic.id for name, topic in topics.items()})
        writes.set_fields(keys.meta, {"inputs": " ".join(topics)})
        # A topic that is no longer mapped keeps its offsets, but nobody should wait for its replay.
        ever = map(bytes.decode, store.redis.hkeys(keys.offsets))
        dropped = [name for name in ever if name.rpartition(":")[0] not in topics]
        writes.set_fields(keys.replayed, dict.fromkeys(dropped, lease.run_id))
        lease.commit(writes, frees_memory=True)
        self.advance([])

    def advance(self, applied: Sequence[Stretch]) -> None:
        """Once all that Redis may have lost has been applied again, call for every list to be announced."""
        self.offsets = self.offsets | {stretch.partition: stretch.end for stretch in applied}
        if self._replay_to and all(
            self.offsets[partition] >= end for partition, end in self._replay_to.items()
        ):
            lease, keys, writes = self._lease, self._lease.store.keys, Writes()
            writes.set_fields(keys.due, progress.announcements(lease.rules.measures, "all"))
            writes.set_fields(keys.replayed, dict.fromkeys(map(str, self._replay_to), lease.run_id))
            lease.commit(writes, frees_memory=True)
            self._replay_to = {}

    def watch(self) -> None:
        """Measure the lag, and notice a topic that was deleted, recreated or given more partitions."""
        if self._broker.inputs() != self._topics:
            raise Superseded("the input topics changed")
        lag = dict.fromkeys(self._topics, 0)
        for partition, end in self._broker.ends(self.offsets).items():
            lag[partition.topic] += max(0, end - self.offsets[partition])
        for topic, records in lag.items():
            metrics.lag.labels(topic).set(records)


def _check_range(partition: Partition, at: int, earliest: int, end: int) -> None:
    if at < earliest:
        raise GeokinError(
            f"offsets {at} to {earliest - 1} of {partition} aged out of Kafka and are not in Redis: restore "
            f"a later snapshot, or accept the loss and {_REMEDY}"
        )
    if at > end:
        raise GeokinError(
            f"{partition} ends at {end}, but Redis has read to {at}, so records are lost: {_REMEDY}"
        )
