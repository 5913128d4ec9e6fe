"""Rows from files, as updates for the store or as records for Kafka. Both must come to the same state."""

from collections.abc import Iterator, Sequence
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from index_store import places
from index_store.arrays import Bools, Floats, Ints
from index_store.errors import GeokinError
from index_store.updates import Edge, Fact, Posts, Updates
from index_store.window import ERASE
from stream_app.decode import home_point, places_or_nowhere, words_of
from stream_app.events import Follow, Home, Post
from stream_app.files import FollowRows, HomeRows, PostRows

if TYPE_CHECKING:  # `load` would spend a tenth of a second on importing Kafka's clients
    from stream_app.publish import Outgoing

Rows = PostRows | FollowRows | HomeRows

_encode = msgspec.json.Encoder().encode


def locate_homes(rows: HomeRows) -> Iterator[tuple[int, str]]:
    """Give each named city its coordinates. Yields the line of, and the reason for, each that has none."""
    for i in np.flatnonzero(np.isnan(rows.lat) & ~rows.deleted).tolist():
        try:
            point = home_point(np.nan, np.nan, rows.city[i], rows.region[i], rows.country[i])
            rows.lat[i], rows.lon[i] = point or (np.nan, np.nan)
        except GeokinError as error:
            yield int(rows.line[i]), str(error)


def posts_of(batches: Sequence[PostRows]) -> Posts:
    words, first = {}, 0
    for rows in batches:
        if rows.text or rows.visual_words:
            contents = zip(
                rows.text or repeat(None), rows.visual_words or repeat(None), rows.deleted, strict=False
            )
            for i, (text, visual, deleted) in enumerate(contents, first):
                if (text or visual) and not deleted:
                    words[i] = words_of(text, visual)
        first += len(rows)
    return Posts.of(
        list(chain.from_iterable(rows.user for rows in batches)),
        np.concatenate([_ids(rows) for rows in batches]),
        np.concatenate([np.where(rows.deleted, ERASE, rows.time) for rows in batches]),
        np.concatenate([places_or_nowhere(rows.lat, rows.lon) for rows in batches]),
        words,
    )


def _ids(rows: PostRows) -> NDArray[np.bytes_]:
    return np.array(list(map(str.encode, rows.id)), np.bytes_) if any(rows.id) else np.zeros(len(rows), "S1")


def updates_of(rows: FollowRows | HomeRows, part: slice) -> Updates:
    times, deleted = rows.time[part].tolist(), rows.deleted[part].tolist()
    if isinstance(rows, FollowRows):
        return Updates(follows=list(map(Edge, rows.follower[part], rows.followee[part], times, deleted)))
    where = places_or_nowhere(rows.lat[part], rows.lon[part]).tolist()
    facts = map(Fact, rows.user[part], times, deleted, where)
    return Updates(
        homes=[
            fact._replace(value=0) if fact.deleted else fact
            for fact in facts
            if fact.deleted or fact.value >= 0
        ]
    )


def records_of(rows: Rows) -> list["Outgoing"]:
    """Keyed by user."""
    shared = _times(rows.time), _or_none(rows.deleted, rows.deleted)
    if isinstance(rows, FollowRows):
        return [
            ("follows", a.encode(), _encode(Follow(follower=a, followee=b, time=time, deleted=deleted)), [])
            for a, b, time, deleted in zip(rows.follower, rows.followee, *shared, strict=True)
        ]
    fix = places.is_fix(rows.lat, rows.lon)
    columns = rows.user, *shared, _or_none(rows.lat, fix), _or_none(rows.lon, fix)
    if isinstance(rows, HomeRows):
        return [
            (
                "users",
                user.encode(),
                _encode(Home(user=user, time=time, deleted=deleted, lat=lat, lon=lon)),
                [],
            )
            for user, time, deleted, lat, lon in zip(*columns, strict=True)
            if deleted or lat is not None
        ]
    posts = zip(*columns, rows.id, rows.text or repeat(None), rows.visual_words or repeat(None), strict=False)
    return [
        (
            "posts",
            user.encode(),
            _encode(
                Post(
                    user=user,
                    time=time,
                    deleted=deleted,
                    lat=lat,
                    lon=lon,
                    id=name or None,
                    text=text,
                    visual_words=visual,
                )
            ),
            [],
        )
        for user, time, deleted, lat, lon, name, text, visual in posts
    ]


def _times(microseconds: Ints) -> list[Any]:
    """In RFC 3339, as a small number of milliseconds would pass for seconds."""
    return list(np.datetime_as_string(microseconds.astype("datetime64[us]"), timezone="UTC").tolist())


def _or_none(values: Floats | Bools, present: Bools) -> list[Any]:
    return list(np.where(present, values.astype(object), np.array(None)).tolist())
