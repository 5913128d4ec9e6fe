"""The last few alerts that this process published, for the page."""

import threading
from collections import deque
from collections.abc import Sequence

from index_store.errors import GeokinError
from index_store.redis.store import Store
from stream_app import alerts
from stream_app.alerts import Alert, Link, TopkChanged
from stream_app.publish import Outgoing
from stream_app.web.hidden import hidden_among

KEPT = 25  # of each topic, so that the common alerts do not push the rare ones out


class Recent:
    def __init__(self, store: Store) -> None:
        self._store, self._lock = store, threading.Lock()
        self._kept = {f"alerts.{name}": deque[bytes](maxlen=KEPT) for name in alerts.TOPICS}

    def hear(self, records: Sequence[Outgoing]) -> None:
        """This runs in the relay, so it decodes nothing and asks Redis nothing."""
        with self._lock:
            for topic, _, value, _ in records:
                if topic in self._kept:
                    self._kept[topic].append(value)

    def screen(self) -> list[Alert]:
        """Drop each alert that names a hidden user, and return the rest, newest first.

        If Redis cannot say who is hidden, all are dropped.
        """
        with self._lock:
            values = [value for kept in self._kept.values() for value in kept]
        found: dict[bytes, Alert] = {value: alerts.decode(value) for value in reversed(values)}
        named = {value: _named_in(alert) for value, alert in found.items()}
        everyone = set[str]().union(*named.values())
        try:
            hidden = hidden_among(self._store, everyone) if everyone else everyone
        except GeokinError:
            hidden = everyone
        dropped = {value for value, names in named.items() if names & hidden}
        with self._lock:
            for topic, kept in self._kept.items():
                self._kept[topic] = deque((value for value in kept if value not in dropped), KEPT)
        shown = (alert for value, alert in found.items() if value not in dropped)
        return sorted(shown, key=lambda alert: -alert.seq)


def _named_in(alert: Alert) -> set[str]:
    if isinstance(alert, TopkChanged):
        return {alert.user, *alert.left, *(member.user for member in alert.top)}
    return {alert.user, alert.other} if isinstance(alert, Link) else {alert.user}
