"""The cells and centres that docs/redis.md and docs/measures.md define."""

import numpy as np

LEVELS = (10, 12, 14, 16, 18, 20)
FINEST = 20


def cell(degrees):
    """The column of a longitude, or the row of a latitude, at the finest level. Takes a number."""
    return ((round(degrees * 1e7) + 1_800_000_000) << FINEST) // 3_600_000_000


def cells(degrees):
    """The same for an array."""
    return ((np.rint(degrees * 1e7).astype(np.int64) + 1_800_000_000) << FINEST) // 3_600_000_000


def cell_numbers(x, y):
    """For finest cells, one row for each level that numbers the cell around them, distinctly."""
    return np.stack([(x >> FINEST - level << 20 | y >> FINEST - level) << 5 | level for level in LEVELS])


def unit_vectors(lat, lon):
    lat, lon = np.radians(lat), np.radians(lon)
    return np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def direction(x, y, z):
    """The latitude and longitude that a vector points to."""
    return np.degrees(np.arctan2(z, np.hypot(x, y))), np.degrees(np.arctan2(y, x))
