"""The events of a run: generated users, and every kind of thing that they can say or get wrong."""

import json
import random
from typing import NamedTuple

from stream_app.generate import generate

# Their posts have neither id nor time, so each delivery is a new post, named for its offset.
NAMELESS = "nameless-"
BAD = [b"{", b"\xff\xfe", b'{"user": "a", "lat": 91, "lon": 0}', b'{"lat": 1}', b"[]"]


class Event(NamedTuple):
    topic: str
    key: bytes
    value: bytes
    timestamp: int | None = None
    bad: bool = False

    @property
    def repeatable(self):
        return self.timestamp is None


def script(count, seed, now):
    """Exactly `count` events. `now` is in epoch milliseconds."""
    rng, users = random.Random(seed), max(60, count // 100)
    world = generate(users, count / users, seed=seed, city_size=500, texts=True)
    names = world.names
    pairs = [(names[a], names[b]) for a, b in world.second_accounts.tolist()]
    follows = [(names[a], names[b]) for a, b in zip(world.follower, world.followee, strict=True)]
    forgettable = rng.sample(names, users // 20)
    columns = world.post_user, world.post_time // 1000, world.post_lat, world.post_lon
    rows = list(zip(*(column.tolist() for column in columns), world.post_text, strict=True))

    def event(topic, **fields):
        return Event(topic, fields.get("user", fields.get("follower")).encode(), json.dumps(fields).encode())

    def one(number, user, time, lat, lon, text):
        user, kind, deleted = names[user], rng.random(), rng.random() < 0.3
        if kind < 0.8:
            extras = ({"id": number} if number % 2 else {}) | ({"text": text} if kind < 0.1 else {})
            return event("posts", user=user, time=time, lat=lat, lon=lon, **extras)
        if kind < 0.83:  # of a post that came a while ago, or is still to come
            target = min(max(number + rng.randint(-3000, 500), 0), count - 2) | 1
            return event("posts", user=names[rows[target][0]], id=target, deleted=True)
        if kind < 0.85:
            post = event("posts", user=f"{NAMELESS}{number % 20}", lat=lat, lon=lon)
            return post._replace(timestamp=now + number)
        if kind < 0.97:
            follower, followee = rng.choice(follows)
            return event("follows", follower=follower, followee=followee, time=time, deleted=deleted)
        if kind < 0.98:
            return event("users", type="home", user=user, lat=lat, lon=lon, time=time, deleted=deleted)
        if kind < 0.985:
            a, b = rng.choice(pairs) if pairs and rng.random() < 0.9 else rng.sample(names, 2)
            return event("users", type="watch", user=a, other=b, time=time, deleted=deleted)
        if kind < 0.99:
            return event("users", type="unlisted", user=rng.choice(names[::10]), time=time, deleted=deleted)
        if kind < 0.99 + len(forgettable) / count:
            return event("users", type="forget", user=rng.choice(forgettable))
        return Event(rng.choice(["posts", "follows", "users"]), b"%d" % number, rng.choice(BAD), bad=True)

    return [one(number, *row) for number, row in enumerate(rows)]
