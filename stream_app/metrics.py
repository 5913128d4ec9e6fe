"""What a worker tells Prometheus, and its log, about itself."""

import logging

from prometheus_client import Counter, Gauge

from index_store.errors import Unavailable

log = logging.getLogger("geokin")

events = Counter("geokin_events", "Records read, dead letters included", ["topic"])
dead_letters = Counter("geokin_dead_letters", "Records that could not be used", ["topic"])
lag = Gauge("geokin_lag_records", "Records in this worker's partitions that are not yet applied", ["topic"])
staleness = Gauge(
    "geokin_staleness_seconds", "How long a stage's oldest pending change has waited", ["stage"]
)
candidates = Counter("geokin_candidates", "Pairs that a search with no pruning would compare", ["measure"])
compared = Counter("geokin_compared", "Pairs that were compared", ["measure"])
outbox = Gauge("geokin_outbox_bytes", "Alerts in this worker's shards that Kafka has not acknowledged")
alerts = Counter("geokin_alerts", "Alerts published", ["type"])
shards = Gauge("geokin_shards", "Shards that this worker owns")
waiting = Gauge("geokin_waiting", "1 while the worker waits for a server", ["server"])

outages: dict[str, str] = {}
"""For each server that the worker is waiting for, why."""


def server_down(error: Unavailable) -> None:
    if error.server not in outages:
        log.warning("waiting: %s", error)
    outages[error.server] = str(error)
    waiting.labels(error.server).set(1)


def server_up(server: str) -> None:
    if outages.pop(server, None):
        log.info("no longer waiting for %s", server)
    waiting.labels(server).set(0)
