"""The API's routes. None reads more than a fixed number of users, however many there are."""

import re
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numpy as np

from index_store import measures
from index_store.arrays import Floats
from index_store.errors import GeokinError, Unavailable
from index_store.homes.cities import atlas
from index_store.measures import qtd
from index_store.measures._parts import Cell, Pair
from index_store.places import degrees
from index_store.profile import Profile
from index_store.redis import results
from index_store.redis.store import PAGE, Store
from stream_app import metrics
from stream_app.alerts import Alert
from stream_app.jobs import queries
from stream_app.jobs.status import Status, read_status
from stream_app.settings import Settings
from stream_app.topics import Broker
from stream_app.web import shapes
from stream_app.web.guard import Refusal
from stream_app.web.hidden import hidden_among
from stream_app.web.recent import Recent

SUGGESTIONS = 12
SCANS = 5  # of about PAGE ids each, in search of a prefix
TOWNS = 80

Route = Callable[[Any], object]


class Api:
    """A route takes its query's type and returns its answer's. Its docstring goes in the OpenAPI document."""

    def __init__(self, settings: Settings, store: Store, broker: Broker | None, recent: Recent) -> None:
        self._settings, self._store, self._broker, self._recent = settings, store, broker, recent
        self._asking_kafka = threading.Lock()

    def routes(self) -> dict[str, Route]:
        about_users: list[Route] = [self.users, self.user, self.places, self.tree, self.explain]
        others: list[Route] = [self.status, self.alerts, self.towns, self.lights, self.tiles]
        return {f"/api/{route.__name__}": route for route in about_users + others}

    def users(self, query: shapes.PrefixQuery) -> shapes.Suggestions:
        """A few ids that start with a prefix, or without one the busiest of those who posted last.

        It looks at about 10,000 ids at most, and always at the prefix itself.
        """
        store, keys, prefix = self._store, self._store.keys, query.prefix
        latest = [name.decode() for name in store.redis.zrevrange(keys.feed, 0, 10 * SUGGESTIONS)]
        found, cursor = [name for name in latest if name.startswith(prefix)], 0
        if prefix:
            pattern = re.sub(r"([\\*?\[\]])", r"\\\1", prefix) + "*"
            for _ in range(SCANS):
                cursor, page = store.redis.zscan(keys.feed, cursor, pattern, PAGE)
                found += [name.decode() for name, _ in page]
                if not cursor or len(found) > 10 * SUGGESTIONS:
                    break
            found = sorted({prefix, *found})
        names = found[: 10 * SUGGESTIONS]
        hidden = hidden_among(store, names)
        counts = zip(names, store.gather("HGET", keys.user, names, "posts"), strict=True)
        users = [
            shapes.Suggestion(name, int(posts)) for name, posts in counts if posts and name not in hidden
        ]
        if not prefix:
            users.sort(key=lambda each: -each.posts)
        whole = not cursor and len(names) == len(found)
        return shapes.Suggestions(users[:SUGGESTIONS], whole and len(users) <= SUGGESTIONS)

    def user(self, query: shapes.UserQuery) -> shapes.User:
        """A user's centre of mass, home, lists and matches."""
        store, keys, user = self._store, self._store.keys, query.user
        live = store.rules().measures
        posts, lat, lon = store.redis.hmget(keys.user + user, "posts", "lat", "lon")
        home = results.home(store, user)
        if not posts and not home:
            raise _unknown(user)
        lists = [results.neighbours(store, prefix, user) for prefix in (*map(keys.topk, live), keys.matches)]
        hidden = hidden_among(store, [user, *(member.user for members in lists for member in members)])
        *lists, matches = ([member for member in members if member.user not in hidden] for members in lists)
        centre = shapes.Point(float(lat), float(lon)) if lat else None
        by_measure = dict(zip(live, lists, strict=True))
        return shapes.User(user, int(posts or 0), centre, home, user in hidden, by_measure, matches)

    def places(self, query: shapes.UserQuery) -> list[shapes.Place]:
        """Where a user has posted, and how often."""
        profile = self._profile(query.user)
        lat, lon = degrees(profile.places)
        return list(map(shapes.Place, lat.round(7).tolist(), lon.round(7).tolist(), profile.counts.tolist()))

    def tree(self, query: shapes.UserQuery) -> list[shapes.Leaf]:
        """The leaves of a user's quad-tree that hold a post, split as qtd splits them."""
        profile = self._profile(query.user)
        return [
            shapes.Leaf(cell.lat, cell.lon, cell.level, round(cell.share_a * profile.posts))
            for cell in qtd.explain(profile, profile)
        ]

    def explain(self, query: shapes.PairQuery) -> shapes.Explanation:
        """Why two users are as near as they are."""
        rules = self._store.rules()
        if hidden_among(self._store, [query.other]):
            raise _unknown(query.other)
        a, b = self._profile(query.user), self._profile(query.other)
        try:
            name = rules.live(query.measure)  # The others can take seconds, on a worker's cores.
            measure, distance = measures.named(name), queries.distance(a, b, name)
        except GeokinError as error:
            raise Refusal(400, str(error)) from None
        parts = measure.explain(a, b) if measure.explain else []
        pairs = [part for part in parts if isinstance(part, Pair)]
        cells = [part for part in parts if isinstance(part, Cell)]
        return shapes.Explanation(name, measure.unit, distance, pairs, cells)

    def status(self, query: shapes.Query) -> shapes.Overview:
        """The rules, and the lag of all workers together."""
        rules = self._store.rules()
        return shapes.Overview(
            self._settings.namespace, list(rules.measures), rules.k, rules.min_posts, self._status()
        )

    def alerts(self, query: shapes.Query) -> list[Alert]:
        """The last few alerts of each topic that this worker published, newest first."""
        return self._recent.screen()

    def towns(self, query: shapes.BoxQuery) -> list[shapes.Town]:
        """The largest towns in a box, from GeoNames (CC BY 4.0)."""
        lat, lon = _towns().T
        east_of = (lon - query.west) % 360
        inside = (query.south <= lat) & (lat <= query.north) & (east_of <= query.east - query.west)
        towns = (atlas().towns[number] for number in np.flatnonzero(inside)[:TOWNS])
        return [shapes.Town(town.latitude, town.longitude, town.name, town.population) for town in towns]

    def lights(self, query: shapes.Query) -> list[tuple[float, float]]:
        """The latitude and longitude of every town, to a tenth of a degree. They outline the continents."""
        return _lights()

    def tiles(self, query: shapes.Query) -> shapes.Tiles | None:
        """Where the page gets street tiles, if anywhere."""
        url = self._settings.http_tiles
        return shapes.Tiles(url, self._settings.http_tiles_credit or "") if url else None

    def _profile(self, user: str) -> Profile:
        self._store.rules()
        if not self._store.redis.hexists(self._store.keys.user + user, "posts"):
            raise _unknown(user)
        return queries.profiles(self._store, [user])[0]

    def _status(self) -> Status:
        """A Kafka that is down or slow costs the lag alone, and keeps one thread waiting at most."""
        if self._broker and "kafka" not in metrics.outages and self._asking_kafka.acquire(timeout=0.5):
            try:
                with suppress(Unavailable):
                    return read_status(self._store, self._broker)
            finally:
                self._asking_kafka.release()
        return read_status(self._store, None)


@cache
def _towns() -> Floats:
    """The latitude and longitude of each, from the largest down."""
    return np.array([(town.latitude, town.longitude) for town in atlas().towns])


@cache
def _lights() -> list[tuple[float, float]]:
    return list({(lat, lon) for lat, lon in _towns().round(1).tolist()})


def _unknown(user: str) -> Refusal:
    return Refusal(404, f"nothing is known of {user!r}: give the whole id, with `<network>:` if she has one")
