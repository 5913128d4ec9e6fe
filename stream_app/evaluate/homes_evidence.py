"""From the rows of files to the evidence on homes. As in the stream, the later time wins, then a deletion."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from index_store.arrays import Floats, Ints
from index_store.errors import GeokinError
from index_store.homes.cities import named
from index_store.homes.evidence import NO_PLACE, Evidence, stable_keys
from index_store.homes.words import text_words, visual_words, word_counts
from index_store.places import pack
from stream_app.files import FollowRows, HomeRows, PostRows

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
    declared = np.full(len(ids), NO_PLACE)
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
        post_owners=rank[owners[places != NO_PLACE]],
        post_places=places[places != NO_PLACE],
        text=word_counts(texts),
        visual=word_counts(visuals),
    )


def _homes(
    batches: Iterable[HomeRows], users: _Numbers, bad_home: Callable[[int, str], None]
) -> tuple[Ints, Ints]:
    parts = []
    for rows in batches:
        places = _places(rows.lat, rows.lon)
        for row in np.flatnonzero((places == NO_PLACE) & ~rows.deleted).tolist():
            try:
                city = named(rows.city[row] or "", rows.region[row], rows.country[row] or "")
                places[row] = pack(city.lat, city.lon)
            except GeokinError as error:
                bad_home(int(rows.line[row]), str(error))
        usable = (places != NO_PLACE) | rows.deleted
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
        words += [
            (text_words(text) if text else b"", visual_words(visual) if visual else b"")
            for text, visual in zip(rows.text or nothing, rows.visual_words or nothing, strict=True)
        ]
        parts.append(
            np.stack([users(rows.user), ids(rows.id), rows.time, rows.deleted, _places(rows.lat, rows.lon)])
        )
    user, post, time, deleted, place = _columns(parts, 5)
    nameless = post == ids.of[""]
    identity = [user, post, time * nameless, place * nameless]
    kept = _standing(identity, np.where(deleted, _LAST, time), deleted, place)
    return user[kept], place[kept], [words[row] for row in kept.tolist()]


def _places(lat: Floats, lon: Floats) -> Ints:
    return np.where(np.isnan(lat), NO_PLACE, pack(np.nan_to_num(lat), np.nan_to_num(lon)))


def _columns(parts: list[Ints], count: int) -> Ints:
    return np.concatenate([np.empty((count, 0), np.int64), *parts], axis=1)


def _standing(identity: list[Ints], time: Ints, deleted: Ints, *value: Ints) -> Ints:
    """Of the rows that share an identity, the greatest by (time, deleted, value), unless it is a deletion."""
    order = np.lexsort([*value, deleted, time, *identity])
    last = np.ones(len(order), np.bool_)
    last[:-1] = np.any([np.diff(column[order]) != 0 for column in identity], axis=0)
    return np.asarray(order[last & (deleted[order] == 0)])
