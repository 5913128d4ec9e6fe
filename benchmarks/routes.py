"""Times every HTTP route against the store that the GEOKIN_* variables name. It writes nothing.

python -m benchmarks.routes
"""

import statistics
import time
from contextlib import closing
from http.client import HTTPConnection
from types import SimpleNamespace
from urllib.parse import urlencode

import msgspec

from index_store.redis import results
from index_store.redis.store import Store
from stream_app.cli.output import print_table
from stream_app.local.process import HOST, free_port
from stream_app.settings import Settings
from stream_app.web.server import Server

USERS = 100


def requests(store: Store) -> dict[str, list[str]]:
    """For each route, a request about each of some random users who have a list."""
    live = store.rules().measures
    sample = [name.decode() for name in store.redis.zrandmember(store.keys.feed, 10 * USERS)]
    lists = results.neighbours_of_many(store, store.keys.topk(live[0]), sample)
    pairs = [(user, hers[0].user) for user, hers in zip(sample, lists, strict=True) if hers][:USERS]
    if not pairs:
        raise SystemExit("no user of this store has a list: run `geokin load` first")
    queries = {f"/api/{route}": [{"user": user} for user, _ in pairs] for route in ("user", "places", "tree")}
    for measure in live:
        queries[f"/api/explain {measure}"] = [{"user": a, "other": b, "measure": measure} for a, b in pairs]
    queries["/api/users"] = [{"prefix": user[:-1]} for user, _ in pairs]
    queries["/api/towns"] = [{"south": 40.6, "west": -74.1, "north": 40.8, "east": -73.9}] * USERS
    plain = (
        "/api/status",
        "/api/alerts",
        "/api/lights",
        "/api/tiles",
        "/healthz",
        "/readyz",
        "/metrics",
        "/",
    )
    queries |= {route: [{}] * USERS for route in (*plain, "/openapi.json")}
    return {name: [f"{name.split()[0]}?{urlencode(each)}" for each in some] for name, some in queries.items()}


def milliseconds(connection: HTTPConnection, path: str) -> float:
    began = time.perf_counter()
    connection.request("GET", path)
    response = connection.getresponse()
    body = response.read()
    if response.status != 200:
        raise SystemExit(f"{path} answered {response.status}: {body.decode()}")
    return (time.perf_counter() - began) * 1000


def main() -> None:
    settings = msgspec.structs.replace(
        Settings.load(), http_host=HOST, http_port=free_port(), http_token=None
    )
    healthy, rows = SimpleNamespace(is_alive=lambda: True, is_ready=lambda: True), []
    with (
        closing(settings.store()) as store,
        closing(Server(settings, healthy, kafka=False)),
        closing(HTTPConnection(HOST, settings.http_port)) as connection,
    ):
        for name, paths in requests(store).items():
            milliseconds(connection, paths[0])  # loads kernels and towns
            taken = [milliseconds(connection, path) for path in paths]
            rows.append((name, f"{statistics.median(taken):.2f}", f"{max(taken):.2f}"))
        print(f"{store.redis.zcard(store.keys.feed):,} users")
    print_table(["route", "median ms", "slowest ms"], rows)


if __name__ == "__main__":
    main()
