"""From the rows of files to what a worker would keep of them, for the experiments on similarity."""

from collections.abc import Callable, Iterable
from dataclasses import replace

import numpy as np

from index_store import window
from index_store.errors import GeokinError
from index_store.linking.match import Posts
from index_store.updates import NOWHERE
from stream_app.files import PostRows
from stream_app.jobs.transfer import posts_of


def posts_by_user(
    batches: Iterable[PostRows], most: int, progress: Callable[[float, float], None]
) -> dict[str, Posts]:
    """Each user's latest `most` located posts, with repeats counted once and deletions applied."""
    read = []
    for rows in batches:
        read.append(replace(rows, text=None, visual_words=None))
        progress(rows.done, 1)
    if not read:
        raise GeokinError("the test needs posts: give one or more files of them")
    posts = posts_of(read)
    users, owners, ids, times, places, _ = posts.take(
        (posts.places != NOWHERE) | (posts.times == window.ERASE)
    )
    order = np.argsort(times == window.ERASE, kind="stable")  # a deletion must find its post
    empty, oldest = window.Windows.parse([None] * len(users)), window.ERASE + 1
    merged = window.merge(empty, owners[order], times[order], places[order], ids[order], most, oldest)
    kept = window.contents(merged.windows)
    if not len(kept.values):
        raise GeokinError("the test needs posts with a location, and these files have none")
    ends = np.cumsum(kept.sizes)[:-1]
    sets = map(Posts, np.split(kept.values, ends), np.split(kept.times, ends))
    return dict(zip(users, sets, strict=True))
