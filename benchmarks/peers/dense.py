"""`overlap` for libraries that take only dense vectors: cells are hashed, with a sign, to a few hundred."""

import numpy as np

from benchmarks.peers.geometry import LEVELS, cell_numbers

DIMENSIONS = 512


def hashed(rows, x, y, posts, count):
    """`count` unit vectors whose dot products estimate 1 - `overlap`. `posts` counts each row's cells."""
    numbers = cell_numbers(x, y).ravel()
    # Levels and coordinates take 45 bits, and the row goes above them.
    keys, group = np.unique(np.tile(rows, len(LEVELS)) << 45 | numbers, return_inverse=True)
    roots = np.sqrt(np.bincount(group, np.tile(posts, len(LEVELS))))
    mixed = (keys & (1 << 45) - 1).astype(np.uint64)
    for odd in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        mixed = (mixed ^ mixed >> 29) * np.uint64(odd)
    bits = (mixed >> 40).astype(np.int64)
    slots, signs = (keys >> 45) * DIMENSIONS + (bits >> 1) % DIMENSIONS, (bits & 1) * 2 - 1
    vectors = np.bincount(slots, roots * signs, count * DIMENSIONS).astype(np.float32).reshape(count, -1)
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
