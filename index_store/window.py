"""A window: a user's latest posts by (time, id), merged so that the order of arrival never matters.

It is stored as little-endian 64-bit words: a header, then a row for each post, in no order.

    header   the words that an id takes, plus HAS_DELETIONS
    row      time in microseconds, value, then the id's bytes as big-endian words, padded with zeros

The value is a place, or a digest in a window of texts. A post with no id is known by its time and value. A
deleted post keeps its row, with the value DELETED. Rows are of one width, so a new post overwrites one.
"""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from index_store.arrays import Bools, Ints
from index_store.jit import inline, kernel

DELETED = 2**63 - 1
ERASE = -(2**63)  # as a time: this is no post, but deletes the one with its id
HAS_DELETIONS = 1 << 8
_ID_WORDS = HAS_DELETIONS - 1


class Windows(NamedTuple):
    """Window i is `words[edges[i] : edges[i + 1]]`, which is empty for a user who has none."""

    edges: Ints
    words: Ints

    @staticmethod
    def parse(stored: Sequence[bytes | None]) -> "Windows":
        strings = [string or b"" for string in stored]
        edges = np.fromiter(accumulate(map(len, strings), initial=0), np.int64, len(strings) + 1)
        return Windows(edges // 8, np.frombuffer(bytearray().join(strings), "<i8"))

    def have_deletions(self) -> Bools:
        headers = np.append(self.words, 0)[self.edges[:-1]]
        return np.asarray((np.diff(self.edges) > 0) & (headers & HAS_DELETIONS > 0))


class Contents(NamedTuple):
    """The posts that are not deleted, window by window."""

    sizes: Ints
    times: Ints
    values: Ints
    slots: Ints  # the rows in each window, deleted posts included

    def owners(self) -> Ints:
        return np.repeat(np.arange(len(self.sizes)), self.sizes)


class Merged(NamedTuple):
    windows: Windows
    rewritten: Bools  # by window: it is new or has another shape, so it is stored whole
    patches: Ints  # rows of (window, first word, end), counted within it: what differs in the others


def contents(windows: Windows) -> Contents:
    return Contents(*_contents(windows))


@kernel
def _contents(windows: Windows) -> tuple[Ints, Ints, Ints, Ints]:
    edges, words = windows
    sizes, slots = np.zeros(len(edges) - 1, np.int64), np.zeros(len(edges) - 1, np.int64)
    times, values = np.empty(len(words) // 2, np.int64), np.empty(len(words) // 2, np.int64)
    count = 0
    for w in range(len(sizes)):
        if edges[w] < edges[w + 1]:
            for at in range(edges[w] + 1, edges[w + 1], 2 + (words[edges[w]] & _ID_WORDS)):
                slots[w] += 1
                if words[at + 1] != DELETED:
                    times[count], values[count] = words[at], words[at + 1]
                    sizes[w] += 1
                    count += 1
    return sizes, times[:count], values[:count], slots


def merge(
    old: Windows, owners: Ints, times: Ints, values: Ints, ids: NDArray[np.bytes_], most: int, oldest: int
) -> Merged:
    """Add posts to their owners' windows, keeping the latest `most` of those no older than `oldest`."""
    order = np.argsort(owners, kind="stable")
    id_words = -(-ids.itemsize // 8)
    rows = np.empty((len(order), 2 + id_words), np.int64)
    rows[:, 0], rows[:, 1] = times[order], values[order]
    rows[:, 2:] = ids[order].astype(f"S{8 * id_words}").view(">i8").reshape(-1, id_words)
    shares = np.searchsorted(owners[order], np.arange(len(old.edges)))
    new = Windows(*_merge(old, shares, rows, most, oldest))
    return Merged(new, *_differences(old, new, len(rows)))


@kernel
def _merge(old: Windows, shares: Ints, posts: Ints, most: int, oldest: int) -> tuple[Ints, Ints]:
    count = len(shares) - 1
    headers, room = np.zeros(count, np.int64), 0
    for w in range(count):
        stored = old.edges[w + 1] - old.edges[w]
        before = old.words[old.edges[w]] if stored else 0
        headers[w] = _header(before, posts[shares[w] : shares[w + 1]])
        rows = stored // (2 + (before & _ID_WORDS)) + shares[w + 1] - shares[w]
        room += 1 + min(rows, most) * (2 + (headers[w] & _ID_WORDS))
    edges, words = np.zeros(count + 1, np.int64), np.zeros(room, np.int64)
    post = np.zeros(2 + _ID_WORDS, np.int64)
    for w in range(count):
        first, width = edges[w] + 1, 2 + (headers[w] & _ID_WORDS)
        end = first
        if old.edges[w] < old.edges[w + 1]:
            old_width = 2 + (old.words[old.edges[w]] & _ID_WORDS)
            for at in range(old.edges[w] + 1, old.edges[w + 1], old_width):
                if old.words[at] >= oldest:
                    for i in range(old_width):
                        words[end + i] = old.words[at + i]
                    end += width
        for p in range(shares[w], shares[w + 1]):
            for i in range(width):
                post[i] = posts[p, i] if i < posts.shape[1] else 0
            if post[0] >= oldest or post[0] == ERASE:
                end = _add(words, first, end, width, post, most)
        present = end > first or headers[w] & HAS_DELETIONS
        words[edges[w]] = headers[w] if present else 0
        edges[w + 1] = end if present else edges[w]
    return edges, words[: edges[count]]


@inline
def _header(before: int, posts: Ints) -> int:
    id_words, flags = before & _ID_WORDS, before & HAS_DELETIONS
    for p in range(len(posts)):
        if posts[p, 0] == ERASE:
            flags = HAS_DELETIONS
        for i in range(id_words, posts.shape[1] - 2):
            if posts[p, 2 + i]:
                id_words = i + 1
    return id_words | flags


@inline
def _add(words: Ints, first: int, end: int, width: int, post: Ints, most: int) -> int:
    """Apply one post to the rows from `first` to `end`, and return their new end."""
    named = width > 2 and post[2] != 0
    target = end
    for at in range(first, end, width):
        same = named or (words[at] == post[0] and words[at + 1] == post[1])
        for i in range(2, width):
            same = same and words[at + i] == post[i]
        if same:
            target = at
            break
    if post[0] == ERASE:
        if target < end:
            words[target + 1] = DELETED
        return end
    if target == end and end - first == most * width:
        target = first
        for at in range(first, end, width):
            if words[at] <= words[target] and _earlier(words, at, words, target, width):
                target = at
    if target == end or _earlier(words, target, post, 0, width):
        for i in range(width):
            words[target + i] = post[i]
    return max(end, target + width)


@inline
def _earlier(a: Ints, i: int, b: Ints, j: int, width: int) -> bool:
    """Whether one row sorts before another by (time, id, value)."""
    if a[i] != b[j]:
        return bool(a[i] < b[j])
    for word in range(2, width):
        if a[i + word] != b[j + word]:
            return bool(np.uint64(a[i + word]) < np.uint64(b[j + word]))
    return bool(a[i + 1] < b[j + 1])


@kernel
def _differences(old: Windows, new: Windows, posts: int) -> tuple[Bools, Ints]:
    """Each post changes a row at most, so there are no more patches than posts, unless rows expired."""
    rewritten, patches = np.zeros(len(old.edges) - 1, np.bool_), np.empty((posts, 3), np.int64)
    count = 0
    for w in range(len(rewritten)):
        before, after = old.words[old.edges[w] : old.edges[w + 1]], new.words[new.edges[w] : new.edges[w + 1]]
        if len(before) == 0 or len(after) < len(before) or before[0] != after[0]:
            rewritten[w] = len(before) + len(after) > 0
            continue
        width, first = 2 + (after[0] & _ID_WORDS), count
        for at in range(1, len(after), width):
            differs = at >= len(before)
            for i in range(at, min(at + width, len(before))):
                differs |= before[i] != after[i]
            if not differs:
                continue
            if count > first and patches[count - 1, 2] == at:
                patches[count - 1, 2] += width
            elif count < posts:
                patches[count, 0], patches[count, 1], patches[count, 2] = w, at, at + width
                count += 1
            else:
                rewritten[w], count = True, first
                break
    return rewritten, patches[:count]
