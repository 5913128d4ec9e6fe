"""From the rows of files to the evidence on homes. As in the stream, the later time wins, then a deletion."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from index_store.arrays import Ints
from index_store.homes.evidence import Evidence, stable_keys
from index_store.homes.words import word_counts
from index_store.updates import NOWHERE
from stream_app.decode import places_or_nowhere, words_of
from stream_app.files import FollowRows, HomeRows, PostRows
from stream_app.jobs.transfer import locate_homes

_LAST = np.iinfo(np.int64).max  # the time of a post's deletion, which is for good


class _Numbers:
    """Gives each string a number, in order of first sight."""

    def __init__(self) -> None:
        self.of: dict[str, int] = defaultdict(itertools.count().__next__)

    def __call__(self, names: Sequence[str]) -> Ints:
        return np.fromiter(map(self.of.__getitem__, names), np.int64, len(names))


def read_evidence(
    posts: Iterable[PostRows],
    follows: Iterable[FollowRows],
    homes: Iterable[HomeRows],
    bad_home: Callable[[int, str], None],
) -> Evidence:
    """`bad_home` is told the line and the reason when a city's name cannot be used."""
    users = _Numbers()
    residents, home_places = _homes(homes, users, bad_home)
    followers, followees = _follows(follows, users)
    owners, places, words = _posts(posts, users)

    ids = sorted(users.of)
    rank = np.argsort(users(ids))
    declared = np.full(len(ids), NOWHERE)
    declared[rank[residents]] = home_places
    texts, visuals = [bytearray() for _ in ids], [bytearray() for _ in ids]
    for owner, (text, visual) in zip(rank[owners].tolist(), words, strict=True):
        texts[owner] += text
        visuals[owner] += visual
    return Evidence(
        keys=stable_keys(ids),
        declared=declared,
        followers=rank[followers],
        followees=rank[followees],
        post_owners=rank[owners[places != NOWHERE]],
        post_places=places[places != NOWHERE],
        text=word_counts(texts),
        visual=word_counts(visuals),
    )


def standing_follows(batches: Iterable[FollowRows]) -> set[tuple[str, str]]:
    """Pairs of (follower, followee)."""
    followers, followees = _follows(batches, users := _Numbers())
    names = np.array(list(users.of), object)
    return set(zip(names[followers], names[followees], strict=True))


def _homes(
    batches: Iterable[HomeRows], users: _Numbers, bad_home: Callable[[int, str], None]
) -> tuple[Ints, Ints]:
    parts = []
    for rows in batches:
        for line, reason in locate_homes(rows):
            bad_home(line, reason)
        places = places_or_nowhere(rows.lat, rows.lon)
        usable = (places != NOWHERE) | rows.deleted
        parts.append(np.stack([users(rows.user), rows.time, rows.deleted, places])[:, usable])
    user, time, deleted, place = _columns(parts, 4)
    kept = _standing([user], time, deleted, place)
    return user[kept], place[kept]


def _follows(batches: Iterable[FollowRows], users: _Numbers) -> tuple[Ints, Ints]:
    parts = [
        np.stack([users(rows.follower), users(rows.followee), rows.time, rows.deleted]) for rows in batches
    ]
    follower, followee, time, deleted = _columns(parts, 4)
    kept = _standing([follower << 32 | followee], time, deleted)
    return follower[kept], followee[kept]


def _posts(batches: Iterable[PostRows], users: _Numbers) -> tuple[Ints, Ints, list[tuple[bytes, bytes]]]:
    """The owner, the place and the (text, visual) words of each post that stands."""
    ids, parts, words = _Numbers(), [], list[tuple[bytes, bytes]]()
    for rows in batches:
        nothing = [None] * len(rows)
        words += map(words_of, rows.text or nothing, rows.visual_words or nothing)
        places = places_or_nowhere(rows.lat, rows.lon)
        parts.append(np.stack([users(rows.user), ids(rows.id), rows.time, rows.deleted, places]))
    user, post, time, deleted, place = _columns(parts, 5)
    nameless = post == ids.of[""]
    identity = [user, post, time * nameless, place * nameless]
    kept = _standing(identity, np.where(deleted, _LAST, time), deleted, place)
    return user[kept], place[kept], [words[row] for row in kept.tolist()]


def _columns(parts: list[Ints], count: int) -> Ints:
    return np.concatenate([np.empty((count, 0), np.int64), *parts], axis=1)


def _standing(identity: list[Ints], time: Ints, deleted: Ints, *value: Ints) -> Ints:
    """Of the rows that share an identity, the greatest by (time, deleted, value), unless it is a deletion."""
    order = np.lexsort([*value, deleted, time, *identity])
    last = np.ones(len(order), np.bool_)
    last[:-1] = np.any([np.diff(column[order]) != 0 for column in identity], axis=0)
    return np.asarray(order[last & (deleted[order] == 0)])
