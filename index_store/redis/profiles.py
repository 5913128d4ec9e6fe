"""Turns posts into writes: the windows, and the counts and centres that follow from them."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from index_store import cells, sphere, window
from index_store.arrays import Bools, Ints
from index_store.places import degrees, pack
from index_store.redis.keys import Keys
from index_store.redis.store import Store
from index_store.redis.writes import Writes
from index_store.updates import NOWHERE, Posts
from index_store.window import DELETED, ERASE, Contents, Merged, Windows


def write_posts(store: Store, posts: Posts, most: int, oldest: int | None, writes: Writes) -> None:
    """Read these users' windows, and add to `writes` what differs once the posts are in."""
    keys, names = store.keys, np.array(posts.users, object)
    floor = ERASE + 1 if oldest is None else oldest
    old = read_windows(store, keys.posts, posts.users)
    erasing = posts.times == ERASE
    dead, changed = _deletions(store, posts, old.have_deletions(), writes)

    def merge(prefix: str, windows: Windows, rows: Bools, values: Ints) -> tuple[Merged, Bools]:
        some, values = posts.take(rows), np.where(dead, DELETED, values)[rows]
        merged = window.merge(windows, some.owners, some.times, values, some.ids, most, floor)
        return merged, _write_windows(prefix, names, merged, writes)

    merged, moved = merge(keys.posts, old, (posts.places != NOWHERE) | erasing, posts.places)
    after = window.contents(merged.windows)
    _write_cells(keys, names, window.contents(old), after, writes)
    _write_users(keys, names, after, moved, writes)
    changed |= moved

    worded = posts.words.astype(bool)
    if worded.any() or erasing.any() or oldest is not None:
        old, digests = read_windows(store, keys.texts, posts.users), _digests(posts, worded)
        merged, reworded = merge(keys.texts, old, worded | erasing, digests)
        _write_words(keys, posts, digests, window.contents(old), window.contents(merged.windows), writes)
        changed |= reworded
    writes.changed += names[changed].tolist()


def read_windows(store: Store, prefix: str, users: list[str]) -> Windows:
    return Windows.parse(store.redis.mget([(prefix + user).encode() for user in users]) if users else [])


def _deletions(store: Store, posts: Posts, has_some: Bools, writes: Writes) -> tuple[Bools, Bools]:
    """Record deleted ids for good. Returns which rows have one, and which users gained one."""
    erasing, dead, gained = posts.times == ERASE, np.zeros(len(posts.ids), bool), np.zeros_like(has_some)
    concerned = has_some.copy()
    concerned[posts.owners[erasing]] = True
    rows: dict[int, list[int]] = {}
    for row in np.flatnonzero(concerned[posts.owners] & (posts.ids != b"")).tolist():
        rows.setdefault(posts.owners[row], []).append(row)
    asked = {
        owner: (store.keys.deleted + posts.users[owner], posts.ids[hers].tolist())
        for owner, hers in rows.items()
    }
    answers = store.ask(*(("SMISMEMBER", key, *ids) for key, ids in asked.values()))
    for (owner, (key, ids)), known in zip(asked.items(), answers, strict=True):
        hers = rows[owner]
        fresh = {
            name for name, erases, old in zip(ids, erasing[hers], known, strict=True) if erases and not old
        }
        dead[hers] = [old or name in fresh for name, old in zip(ids, known, strict=True)]
        if fresh:
            writes.call("SADD", key, *fresh)
            gained[owner] = True
    return dead, gained


def _write_windows(prefix: str, names: NDArray[np.object_], merged: Merged, writes: Writes) -> Bools:
    """Returns which windows changed."""
    edges, raw = merged.windows.edges * 8, merged.windows.words.tobytes()
    present = np.diff(edges) > 0
    whole = np.flatnonzero(merged.rewritten & present)
    strings = [raw[a:b] for a, b in zip(edges[whole].tolist(), edges[whole + 1].tolist(), strict=True)]
    writes.each("SET", prefix, names[whole].tolist(), [1] * len(whole), strings)
    writes.delete(prefix, names[merged.rewritten & ~present].tolist())
    patched, starts, ends = merged.patches[:, 0], merged.patches[:, 1] * 8, merged.patches[:, 2] * 8
    args: list[object] = []
    for base, start, end in zip(edges[patched].tolist(), starts.tolist(), ends.tolist(), strict=True):
        args += (start, raw[base + start : base + end])
    writes.each("SETRANGE", prefix, names[patched].tolist(), [2] * len(patched), args)
    changed = merged.rewritten.copy()
    changed[patched] = True
    return changed


def _write_cells(
    keys: Keys, names: NDArray[np.object_], before: Contents, after: Contents, writes: Writes
) -> None:
    # One sort of (user, cell, whether it is from after) brings each cell's old and new posts together.
    tagged = np.concatenate(
        [
            (side.owners() << cells.CODE_BITS | cells.codes(side.values)) << 1 | new
            for new, side in enumerate((before, after))
        ]
    )
    tagged.sort()
    starts = np.flatnonzero(np.diff(tagged >> 1, prepend=-1))
    counts = np.add.reduceat(tagged & 1, starts)
    differs = 2 * counts != np.diff(starts, append=len(tagged))
    keyed, counts = tagged[starts[differs]] >> 1, counts[differs]
    fields = _cell_fields(keyed & (1 << cells.CODE_BITS) - 1)
    owners, kept = keyed >> cells.CODE_BITS, counts > 0
    writes.by_owner("HSET", keys.cells, names, owners[kept], fields[kept], counts[kept])
    writes.by_owner("HDEL", keys.cells, names, owners[~kept], fields[~kept])


def _cell_fields(codes: Ints) -> NDArray[np.object_]:
    """Each as "x,y". A city has few columns and rows, so each number is spelt once."""
    numbers, at = np.unique(cells.columns_and_rows(codes), return_inverse=True)
    spelt, (x, y) = np.array(list(map(str, numbers.tolist())), object), at.reshape(2, -1)
    return np.asarray((spelt + ",")[x] + spelt[y])


def _write_users(
    keys: Keys, names: NDArray[np.object_], after: Contents, changed: Bools, writes: Writes
) -> None:
    located = after.sizes > 0
    # Summed as integers, so that the centre does not depend on the order of the rows.
    points = (sphere.vectors(after.values) * 2.0**48).astype(np.int64)
    sums = np.add.reduceat(points, (np.cumsum(after.sizes) - after.sizes)[located])[changed[located]]
    lat, lon = degrees(pack(*sphere.surface_degrees(sums.astype(np.float64))))
    users = np.flatnonzero(changed & located)
    args: list[object] = []
    for size, north, east in zip(after.sizes[users].tolist(), lat.tolist(), lon.tolist(), strict=True):
        args += ("posts", size, "lat", repr(north), "lon", repr(east))
    writes.each("HSET", keys.user, names[users].tolist(), [6] * len(users), args)
    writes.delete(keys.user, names[changed & ~located].tolist())


def _digests(posts: Posts, worded: Bools) -> Ints:
    """A name for each post's words that no other post shares: its value in the window of texts."""
    digests = np.zeros(len(worded), np.int64)
    for row in np.flatnonzero(worded).tolist():
        text, visual = posts.words[row]
        user, name, time = posts.users[posts.owners[row]].encode(), posts.ids[row], posts.times[row]
        content = b"%b\0%b\0%d\0%d\0%b%b" % (user, name, time, len(text), text, visual)
        digests[row] = int.from_bytes(blake2b(content, digest_size=8).digest()) >> 2
    return digests


def _write_words(
    keys: Keys, posts: Posts, digests: Ints, before: Contents, after: Contents, writes: Writes
) -> None:
    names, gone = np.array(posts.users, object), ~np.isin(before.values, after.values)
    new = np.flatnonzero(np.isin(digests, np.setdiff1d(after.values, before.values)))
    for kind, prefix in enumerate((keys.words, keys.visual)):
        writes.by_owner("HDEL", prefix, names, before.owners()[gone], before.values[gone].astype(str))
        hashes = np.array([words[kind] for words in posts.words[new]], object)
        rows = new[some := hashes.astype(bool)]
        writes.by_owner("HSET", prefix, names, posts.owners[rows], digests[rows].astype(str), hashes[some])
