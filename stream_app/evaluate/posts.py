"""From the rows of files to what a worker would keep of them, for the experiments on similarity."""

from collections.abc import Callable, Iterable

import numpy as np

from index_store import window
from index_store.errors import GeokinError
from index_store.linking.match import Posts
from index_store.places import pack
from stream_app.files import FollowRows, PostRows


def posts_by_user(
    batches: Iterable[PostRows], most: int, progress: Callable[[float, float], None]
) -> dict[str, Posts]:
    """Each user's latest `most` located posts, with repeats counted once and deletions applied."""
    numbers: dict[str, int] = {}
    parts = []
    for rows in batches:
        owners = np.array([numbers.setdefault(user, len(numbers)) for user in rows.user], np.int64)
        times = np.where(rows.deleted, window.ERASE, rows.time)
        places = pack(np.nan_to_num(rows.lat), np.nan_to_num(rows.lon))
        ids = np.array([name.encode() for name in rows.id], np.bytes_)
        wanted = rows.deleted | ~np.isnan(rows.lat)
        parts.append([column[wanted] for column in (owners, times, places, ids)])
        progress(rows.done, 1)
    if not parts:
        raise GeokinError("the test needs posts: give one or more files of them")
    owners, times, places, ids = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(times == window.ERASE, kind="stable")  # a deletion must find its post
    empty, oldest = window.Windows.parse([None] * len(numbers)), window.ERASE + 1
    merged = window.merge(empty, owners[order], times[order], places[order], ids[order], most, oldest)
    kept = window.contents(merged.windows)
    if not len(kept.values):
        raise GeokinError("the test needs posts with a location, and these files have none")
    ends = np.cumsum(kept.sizes)[:-1]
    posts = map(Posts, np.split(kept.values, ends), np.split(kept.times, ends))
    return dict(zip(numbers, posts, strict=True))


def standing_follows(batches: Iterable[FollowRows]) -> set[tuple[str, str]]:
    """Pairs of (follower, followee). The later time wins, and at equal times a deletion."""
    latest: dict[tuple[str, str], tuple[int, bool]] = {}
    for rows in batches:
        states = zip(rows.time.tolist(), rows.deleted.tolist(), strict=True)
        for follower, followee, state in zip(rows.follower, rows.followee, states, strict=True):
            latest[follower, followee] = max(state, latest.get((follower, followee), state))
    return {pair for pair, (_, deleted) in latest.items() if not deleted}
