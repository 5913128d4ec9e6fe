"""Small worlds for the tests of homes."""

import numpy as np

from index_store.homes.cities import atlas
from index_store.homes.evidence import NO_CITY, Evidence, stable_keys
from index_store.homes.options import Options
from index_store.homes.predict import predict
from index_store.homes.words import text_words, visual_words, word_counts
from index_store.places import degrees, pack
from index_store.updates import NOWHERE

PARIS, TOKYO, LIMA, BERGEN = (48.85, 2.35), (35.69, 139.69), (-12.05, -77.04), (60.39, 5.32)
BOTH_METHODS = [Options(), Options(method="paper")]


class World:
    """Evidence written with names: homes, texts and images by user, and follows and posts as pairs."""

    def __init__(self, homes=None, follows=(), texts=None, images=None, posts=(), others=()):
        homes, texts, images = homes or {}, texts or {}, images or {}
        mentioned = {user for pair in follows for user in pair} | {user for user, _ in posts}
        self.names = sorted({*homes, *texts, *images, *others, *mentioned})
        self.number = {name: number for number, name in enumerate(self.names)}
        self.evidence = Evidence(
            keys=stable_keys(self.names),
            declared=np.array([pack(*homes[n]) if n in homes else NOWHERE for n in self.names], np.int64),
            followers=np.array([self.number[a] for a, _ in follows], np.int64),
            followees=np.array([self.number[b] for _, b in follows], np.int64),
            post_owners=np.array([self.number[user] for user, _ in posts], np.int64),
            post_places=np.array([pack(*at) for _, at in posts], np.int64),
            text=word_counts([text_words(texts.get(name, "")) for name in self.names]),
            visual=word_counts([visual_words(images.get(name, [])) for name in self.names]),
        )

    def cities(self, options=BOTH_METHODS[0]):
        """The name of each user's predicted city, or None."""
        found = predict(self.evidence, options).city
        return {n: None if c == NO_CITY else atlas()[c].name for n, c in zip(self.names, found, strict=True)}


def random_parts(seed, users, cities, follows, known=0.5, loyalty=0.6):
    """Arguments for a World where friends and words lean to one's own city, and each user's true place."""
    rng = np.random.default_rng(seed)
    names, city = [f"u{i}" for i in range(users)], rng.integers(cities, size=users)
    lat, lon = degrees(atlas().places[city])
    truth = dict(zip(names, zip(lat + rng.normal(0, 0.01, users), lon, strict=True), strict=True))
    residents = [np.flatnonzero(city == c) for c in range(cities)]
    pairs = [
        (names[a], names[rng.choice(residents[city[a]]) if rng.random() < loyalty else rng.integers(users)])
        for a in rng.integers(users, size=follows)
    ]

    def words(user):
        local = [f"local{city[user]}x{rng.integers(3)}"] * int(rng.random() < 0.4)
        return [f"word{word}" for word in rng.integers(12, size=rng.integers(6))] + local

    parts = {
        "homes": {name: truth[name] for name in names if rng.random() < known},
        "follows": pairs,
        "texts": {name: " ".join(words(user)) for user, name in enumerate(names)},
        "images": {name: words(user) for user, name in enumerate(names) if rng.random() < 0.5},
        "others": names,
    }
    return parts, truth
