"""Seeded sets of points, in the parts of the globe where geometry goes wrong."""

import numpy as np

SCENES = {
    "city": [(40.73, -73.99)],
    "north pole": [(89.99, 0.0), (89.99, 120.0), (89.995, -100.0)],
    "date line": [(-16.8, 179.999), (-16.8, -179.999)],
    "antipodes": [(45.0, 5.0), (-45.0, -175.0)],
    "world": [(40.73, -73.99), (51.5, 0.0), (35.68, 139.7), (-33.87, 151.2), (-89.99, 10.0)],
}


def venues(rng, scene, count=40):
    hubs = np.array(SCENES[scene])[rng.integers(len(SCENES[scene]), size=count)]
    lat, lon = (hubs + rng.normal(size=(count, 2)) * 10.0 ** rng.uniform(-5, -1, (count, 1))).T
    return np.round(np.column_stack([lat.clip(-90, 90), (lon + 180) % 360 - 180]), 7)


def visits(rng, places, most=25):
    haunts = places[rng.integers(len(places), size=rng.integers(1, 12))]
    return [tuple(point) for point in haunts[rng.integers(len(haunts), size=rng.integers(1, most))].tolist()]
