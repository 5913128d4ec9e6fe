"""Small made-up crowds, as events."""

import numpy as np


def haunts(seed, count=4):
    """A few places in one city."""
    return np.round(np.random.default_rng(seed).normal((48.86, 2.35), 0.03, (count, 2)), 5).tolist()


def posts(user, places, count=20, start=1_700_000_000, **fields):
    """One a day, taking the places in turn."""
    return [
        {"user": user, "id": f"{start}-{n}", "time": start + n * 86_400, "lat": lat, "lon": lon} | fields
        for n in range(count)
        for lat, lon in [places[n % len(places)]]
    ]


def crowd(size=30, **fields):
    return [post for n in range(size) for post in posts(f"user{n}", haunts(n), 12, **fields)]


def write_csv(path, events):
    rows = [events[0].keys(), *(event.values() for event in events)]
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path
