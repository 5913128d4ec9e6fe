"""Relay: publishes the outbox, and drops from it only what was acknowledged."""

from collections import Counter
from functools import cache

from index_store.redis import outbox
from index_store.redis.lease import Lease
from stream_app import alerts, metrics
from stream_app.events import moment
from stream_app.publish import Outgoing, Publish


class Relay:
    def __init__(self, lease: Lease, publish: Publish) -> None:
        self._lease, self._publish = lease, publish

    def step(self) -> bool:
        parcels = outbox.collect(self._lease)
        if not parcels:
            return False
        records = [record for parcel in parcels for record in self._records(parcel)]
        self._publish(records)
        outbox.drop(self._lease, parcels)
        for kind, count in Counter(letter[0] for parcel in parcels for letter in parcel.letters).items():
            metrics.alerts.labels(kind).inc(count)
        return len(records) > 500

    def _records(self, parcel: outbox.Parcel) -> list[Outgoing]:
        """All that is added here follows from the parcel, so a repeat is the same to the byte."""
        records: list[Outgoing] = []
        time = moment(parcel.seq).strftime("%Y-%m-%dT%H:%M:%S.%fZ").encode()
        for seq, (kind, user, body) in enumerate(parcel.letters, parcel.seq):
            name = b"%d" % seq
            value = b'{"id":"%b","seq":%d,"time":"%b",%b' % (name, seq, time, body[1:])
            topic, headers = _constants(self._lease.store.namespace, kind)
            records.append((topic, user.encode(), value, [*headers, ("ce_id", name), ("ce_time", time)]))
        return records


@cache
def _constants(namespace: str, kind: str) -> tuple[str, list[tuple[str, bytes]]]:
    """The topic, and the CloudEvents headers that all alerts of a type share."""
    headers = {
        "content-type": "application/json",
        "ce_specversion": "1.0",
        "ce_source": f"/geokin/{namespace}",
        "ce_type": kind,
    }
    return alerts.topic_of(kind), [(name, value.encode()) for name, value in headers.items()]
