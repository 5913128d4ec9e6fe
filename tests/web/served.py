"""The HTTP server over a small store, whose real stages run in this process."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import msgspec

from index_store.redis.apply import apply
from index_store.redis.lease import Lease
from index_store.redis.progress import ALL_SHARDS
from stream_app.decode import DECODERS, Batch
from stream_app.jobs.status import wait_until_drained
from stream_app.local.process import free_port
from stream_app.settings import Settings
from stream_app.stages.lineup import Lineup
from stream_app.stages.shift import Shift
from stream_app.web.server import Server

HTML = '<img src=x onerror="window.ran=1"><b>&amp;\''
ODD_IDS = [HTML, "net:a/../b c", "100%+?#&=*[x]\\", "..", " Zoë 北京 "]
HEALTHY = SimpleNamespace(is_alive=lambda: True, is_ready=lambda: True)


def posts(user, lat, lon, count=6):
    """At three places on a line, some hundred metres apart."""
    return [
        {"user": user, "id": i, "lat": round(lat + i % 3 / 500, 7), "lon": round(lon + i % 3 / 500, 7)}
        for i in range(count)
    ]


def fetch(port, path, headers={}, method="GET", **query):  # noqa: B006
    with closing(HTTPConnection("127.0.0.1", port, timeout=120)) as connection:
        connection.request(method, f"{path}?{urlencode(query)}" if query else path, headers=headers)
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def answer(port, path, **query):
    response = fetch(port, path, **query)
    assert response.status == 200, response.text
    return json.loads(response.text)


class Served:
    def __init__(self, redis_url, namespace):
        self.port = free_port()
        self.settings = Settings(
            redis_url=redis_url, namespace=namespace, http_port=self.port, homes_interval=10**6
        )
        self.store, self.shift = self.settings.store(), Shift()
        self.lease = Lease(self.store, self.settings.rules(), "worker", ALL_SHARDS)
        self.server = Server(self.settings, HEALTHY, kafka=False)
        Lineup(self.settings, self.server.hear).start(self.shift, self.lease)

    def ingest(self, kind, *events):
        batch = Batch()
        records = [
            SimpleNamespace(value=json.dumps(each).encode(), headers=[], timestamp=1) for each in events
        ]
        batch.add(kind, DECODERS[kind], records)
        assert not batch.rejects
        apply(self.lease, batch.updates())

    def send(self, kind, *events):
        self.ingest(kind, *events)
        wait_until_drained(self.store, None, timeout=200)

    def get(self, route, **query):
        return answer(self.port, f"/api/{route}", **query)

    @contextmanager
    def again(self, health=HEALTHY, **settings):
        """The port of another server on the same store, with other settings."""
        changed = msgspec.structs.replace(self.settings, http_port=free_port(), **settings)
        with closing(Server(changed, health, kafka=False)):
            yield changed.http_port

    def close(self):
        self.shift.end()
        self.server.close()
        self.store.close()
        assert self.shift.error is None
