import numpy as np
import pytest

from index_store import window
from index_store.window import ERASE, Windows


def merged(stored, posts, most=1000, oldest=ERASE + 1):
    times, ids, values = zip(*posts, strict=True) if posts else ([], [], [])
    columns = np.zeros(len(times), np.int64), np.array(times, np.int64), np.array(values, np.int64)
    return window.merge(Windows.parse([stored]), *columns, np.array(ids, np.bytes_), most, oldest)


@pytest.mark.parametrize("history", [10, 1000])
def test_a_post_writes_one_row_however_long_her_history(history):
    stored = merged(None, [(time, b"%d" % time, 7) for time in range(history)]).windows.words.tobytes()
    result = merged(stored, [(5000, b"new", 8)])
    assert not result.rewritten[0]
    assert [end - start for _, start, end in result.patches] == [3]


def test_patches_turn_the_old_bytes_into_the_new():
    rng, stored = np.random.default_rng(0), b""
    for turn in range(500):
        posts = [(turn // 9 + rng.integers(9), b"x" * rng.integers(turn // 25 + 1), turn) for _ in range(3)]
        result = merged(stored, posts[: rng.integers(4)], most=8, oldest=turn // 9 + rng.integers(-9, 6))
        new, patched = result.windows.words.tobytes(), bytearray(stored)
        for _, start, end in result.patches:
            patched[start * 8 : end * 8] = new[start * 8 : end * 8]
        assert result.rewritten[0] or patched == new
        stored = new
