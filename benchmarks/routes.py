"""The requests that time each HTTP route, for `interfaces`."""

import time
from http.client import HTTPConnection
from urllib.parse import urlencode

from index_store.redis import results
from index_store.redis.store import Store

USERS = 100


def requests(store: Store) -> dict[str, list[str]]:
    """For each route, a request about each of some random users who have a list."""
    live = store.rules().measures
    sample = [name.decode() for name in store.redis.zrandmember(store.keys.feed, 10 * USERS)]
    lists = results.neighbours_of_many(store, store.keys.topk(live[0]), sample)
    pairs = [(user, hers[0].user) for user, hers in zip(sample, lists, strict=True) if hers][:USERS]
    if not pairs:
        raise RuntimeError("no user has a list")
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
        raise RuntimeError(f"{path} answered {response.status}: {body.decode()}")
    return (time.perf_counter() - began) * 1000
