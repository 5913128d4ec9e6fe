"""The whole stream with Quix Streams, FAISS and Redis: `python -m benchmarks.peers.quix_faiss`.

It starts from the counts and lists in Redis. A batching sink stores new posts, replaces their posters'
vectors in an inverted-file index (the kind that FAISS can remove from), searches for all of them in one call,
and publishes an alert for each list whose members changed. Nobody else's list is refreshed.
"""

import math
import os
from collections import Counter
from itertools import chain

import faiss
import numpy as np
import orjson
import redis
from quixstreams import Application
from quixstreams.sinks import BatchingSink

from benchmarks.peers.dense import DIMENSIONS, hashed
from benchmarks.peers.geometry import FINEST, cell, direction, unit_vectors

K, MIN_POSTS, PROBES = 10, 5, 16
NAMESPACE = os.environ["GEOKIN_NAMESPACE"]
PREFIX = f"{{{NAMESPACE}}}:"


class User:
    def __init__(self, name, number):
        self.name, self.number = name, number
        self.cells, self.posts, self.sum, self.top = Counter(), 0, np.zeros(3), set()


class Lists(BatchingSink):
    def __init__(self, producer):
        super().__init__()
        self.producer, self.users, self.names = producer, {}, []
        self.redis = redis.Redis.from_url(os.environ["GEOKIN_REDIS_URL"], decode_responses=True)
        self.pipeline = self.redis.pipeline(transaction=False)
        listed = [user for user in self.restore() if user.posts >= MIN_POSTS]
        vectors, groups = vectors_of(listed), int(4 * math.sqrt(len(listed)))
        self.index = faiss.index_factory(DIMENSIONS, f"IVF{groups},Flat", faiss.METRIC_INNER_PRODUCT)
        self.index.train(vectors)
        self.index.set_direct_map_type(faiss.DirectMap.Hashtable)
        self.index.add_with_ids(vectors, np.array([user.number for user in listed]))
        self.index.nprobe = PROBES

    def user(self, name):
        if name not in self.users:
            self.users[name] = User(name, len(self.names))
            self.names.append(name)
        return self.users[name]

    def restore(self):
        keys = set(self.redis.scan_iter(PREFIX + "cells:*", count=10_000))
        users = [self.user(key.removeprefix(PREFIX + "cells:")) for key in sorted(keys)]
        for user in users:
            self.pipeline.hgetall(f"{PREFIX}cells:{user.name}")
            self.pipeline.zrange(f"{PREFIX}topk:overlap:{user.name}", 0, -1)
        replies = self.pipeline.execute()
        for user, counts, top in zip(users, replies[::2], replies[1::2], strict=True):
            user.cells.update({tuple(map(int, where.split(","))): int(n) for where, n in counts.items()})
            lon, lat = (np.array(list(user.cells)).T + 0.5) * 360 / 2**FINEST - 180
            user.posts, user.top = user.cells.total(), set(top)
            user.sum = unit_vectors(lat, lon) @ list(user.cells.values())
        return users

    def write(self, batch):
        items = list(batch)
        posters = self.store([item.value for item in items])
        if listed := [user for user in posters if user.posts >= MIN_POSTS]:
            self.refresh(listed)
        self.producer.flush()
        self.pipeline.hset(PREFIX + "offsets", batch.partition, items[-1].offset + 1)
        self.pipeline.execute()

    def store(self, posts):
        """Returns who has a post that is no repeat."""
        for post in posts:
            self.pipeline.sadd(f"{PREFIX}seen:{post['user']}", f"{post['time']},{post['lat']},{post['lon']}")
        posts = [post for post, new in zip(posts, self.pipeline.execute(), strict=True) if new]
        points = unit_vectors([post["lat"] for post in posts], [post["lon"] for post in posts])
        changed = {}
        for post, point in zip(posts, points.T, strict=True):
            user, (x, y) = self.user(post["user"]), (cell(post["lon"]), cell(post["lat"]))
            user.cells[x, y] += 1
            user.posts += 1
            user.sum += point
            changed.setdefault(user, {})[f"{x},{y}"] = user.cells[x, y]
        centres = np.transpose(direction(*np.reshape([user.sum for user in changed], (-1, 3)).T)).tolist()
        for (user, counts), (lat, lon) in zip(changed.items(), centres, strict=True):
            self.pipeline.hset(f"{PREFIX}cells:{user.name}", mapping=counts)
            self.pipeline.hset(
                f"{PREFIX}user:{user.name}", items=["posts", user.posts, "lat", lat, "lon", lon]
            )
        return list(changed)

    def refresh(self, users):
        vectors, numbers = vectors_of(users), np.array([user.number for user in users])
        self.index.remove_ids(faiss.IDSelectorArray(numbers))
        self.index.add_with_ids(vectors, numbers)
        products, found = self.index.search(vectors, K + 1)
        for user, others, distances in zip(users, found.tolist(), (1 - products).tolist(), strict=True):
            pairs = zip(others, distances, strict=True)
            top = dict([(self.names[other], d) for other, d in pairs if other not in (user.number, -1)][:K])
            key, left = f"{PREFIX}topk:overlap:{user.name}", user.top - top.keys()
            if left:
                self.pipeline.zrem(key, *left)
            if top:
                self.pipeline.zadd(key, top)
            if user.top != top.keys():
                self.alert(user, top, left)
            user.top = set(top)

    def alert(self, user, top, left):
        alert = {
            "type": "topk.changed",
            "user": user.name,
            "entered": list(top.keys() - user.top),
            "left": list(left),
            "top": [{"user": name, "distance": distance} for name, distance in top.items()],
        }
        self.producer.produce(f"{NAMESPACE}.alerts.topk", orjson.dumps(alert), user.name)


def vectors_of(users):
    rows = np.repeat(np.arange(len(users)), [len(user.cells) for user in users])
    places = chain.from_iterable(chain.from_iterable(user.cells for user in users))
    x, y = np.fromiter(places, np.int64).reshape(-1, 2).T
    posts = np.fromiter(chain.from_iterable(user.cells.values() for user in users), np.int64)
    return hashed(rows, x, y, posts, len(users))


def main():
    app = Application(
        os.environ["GEOKIN_KAFKA_BOOTSTRAP"],
        consumer_group=NAMESPACE,
        auto_offset_reset="earliest",
        commit_interval=0.25,  # how long a batch gathers
        consumer_poll_timeout=0.05,
    )
    with app.get_producer() as producer:
        app.dataframe(app.topic(f"{NAMESPACE}.posts")).sink(Lists(producer))
        app.run()


if __name__ == "__main__":
    main()
