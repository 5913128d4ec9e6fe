"""A backfill with pandas and SciPy: `python -m benchmarks.peers.pandas_load POSTS.csv`.

It prints the time at which everything is computed, then writes the lists, users and cells to Redis.
"""

import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, islice

import numpy as np
import pandas as pd
import redis

from benchmarks.peers.geometry import cells, direction, unit_vectors
from benchmarks.peers.scipy_product import Product, root_masses

K, MIN_POSTS, MAX_POSTS = 10, 5, 1000
BLOCK, PIPELINE = 256, 2000


def read(path):
    posts = pd.read_csv(path, engine="pyarrow", dtype={"user": "str"})
    posts["user"], names = posts["user"].factorize()
    posts = posts.drop_duplicates().sort_values("time").groupby("user").tail(MAX_POSTS)
    return posts.assign(x=cells(posts["lon"].to_numpy()), y=cells(posts["lat"].to_numpy())), names.to_numpy()


def lists(posts, names):
    """SciPy releases the interpreter's lock, so the blocks share all cores."""
    posts = posts[posts.groupby("user")["user"].transform("size") >= MIN_POSTS]
    rows, users = posts["user"].factorize()
    product = Product(root_masses(rows, posts["x"].to_numpy(), posts["y"].to_numpy(), len(users)))
    names, starts = names[users], range(0, len(users), BLOCK)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        blocks = pool.map(lambda at: product.nearest(at, min(at + BLOCK, len(users)), K), starts)
        for name, (others, distances) in zip(names, chain.from_iterable(blocks), strict=True):
            if len(others):
                yield name, dict(zip(names[others], distances.tolist(), strict=True))


def centres(posts, names):
    sums = [np.bincount(posts["user"], axis) for axis in unit_vectors(posts["lat"], posts["lon"])]
    lat, lon = np.round(direction(*sums), 7).tolist()
    for name, count, north, east in zip(names, np.bincount(posts["user"]).tolist(), lat, lon, strict=True):
        yield name, {"posts": count, "lat": north, "lon": east}


def counts(posts, names):
    table = posts.groupby(["user", "x", "y"]).size().reset_index(name="posts")
    fields = table["x"].astype(str) + "," + table["y"].astype(str)
    pairs = zip(fields.tolist(), table["posts"].tolist(), strict=True)
    for name, size in zip(names, np.bincount(table["user"]).tolist(), strict=True):
        yield name, dict(islice(pairs, size))


def main(path):
    posts, names = read(path)
    top, users, by_cell = (list(part(posts, names)) for part in (lists, centres, counts))
    print(time.time())
    prefix = f"{{{os.environ['GEOKIN_NAMESPACE']}}}:"
    pipeline = redis.Redis.from_url(os.environ["GEOKIN_REDIS_URL"]).pipeline(transaction=False)
    for write, kind, values in (
        (pipeline.zadd, "topk:overlap:", top),
        (pipeline.hset, "user:", users),
        (pipeline.hset, "cells:", by_cell),
    ):
        for name, mapping in values:
            write(prefix + kind + name, mapping=mapping)
            if len(pipeline) == PIPELINE:
                pipeline.execute()
    pipeline.execute()


if __name__ == "__main__":
    main(sys.argv[1])
