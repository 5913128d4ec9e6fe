"""The posts that the benchmarks run on: public sets, and generated users with a past and a future."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.harness import Options, Record, Skipped, check, encode
from benchmarks.peers.geometry import cells
from index_store.places import degrees
from index_store.population import Population
from stream_app.cli.file_options import Files
from stream_app.evaluate.posts import posts_by_user
from stream_app.generate import generate

K, MIN_POSTS, MAX_POSTS = 10, 5, 1000
POSTS_PER_USER = 20


def public_folder(options: Options, name: str) -> Path:
    if not (options.data and (options.data / name).is_dir()):
        raise Skipped(f"it needs the public data set {name}: give the folder that holds it with --data")
    return options.data / name


def public_places(options: Options, name: str) -> dict[str, np.ndarray]:
    """The places of each user's latest posts."""
    path = public_folder(options, name) / "posts.csv.gz"
    posts = posts_by_user(Files((str(path),)).posts(), MAX_POSTS, lambda done, total: None)
    return {user: places for user, (places, _) in posts.items()}


def finest_cells(population: Population, users: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For peers: of each post by `users`, its poster's position among them and its cell's x and y."""
    sizes, places = population.places.gather(users)
    lat, lon = degrees(places)
    return np.repeat(np.arange(len(users)), sizes), cells(lon), cells(lat)


class Crowd:
    """Generated users with a past of twenty posts each on average, and `to_come` posts more."""

    def __init__(self, users: int, to_come: int = 0, past: int = POSTS_PER_USER, **how: int) -> None:
        self.past = self._next = users * past
        how = {"seed": 1, "follows_per_user": 0} | how
        self.world = generate(users, (self.past + to_come) / users, **how)

    def write(self, folder: Path) -> Path:
        """Write the past as posts.csv, which it returns, beside follows.csv and homes.csv."""
        columns = ("post_user", "post_time", "post_lat", "post_lon")
        past = {name: getattr(self.world, name)[: self.past] for name in columns}
        replace(self.world, **past).write_csv(folder)
        return folder / "posts.csv"

    def next(self, count: int) -> list[Record]:
        start, self._next = self._next, self._next + count
        check(self._next <= len(self.world.post_user), "too few posts were generated")
        return encode(self.world, slice(start, self._next))
