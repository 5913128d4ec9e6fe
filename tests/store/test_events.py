import random
import time
from collections import Counter

import numpy as np
import pytest

from index_store import window
from index_store.places import degrees
from index_store.profile import Profile
from index_store.redis.profiles import read_windows
from index_store.redis.progress import staleness
from index_store.sphere import surface_degrees
from stream_app.stages.memory import Memory
from stream_app.stages.rank import Rank
from stream_app.stages.upkeep import Expiry
from tests import plain
from tests.search.scenes import venues
from tests.site import until
from tests.stream.people import crowd, posts

USERS = ["a", "b", "net:c", "net:é", "e", "f", "g", "h"]
IDS = [None, None, "1", "2", "9", "10", "é", "a-rather-long-id-1", "a-rather-long-id-2", "z", "zz", "q"]


def random_events(seed, count=400):
    """Few users, ids, times and places, so that every kind of tie happens."""
    rng, spots = random.Random(seed), venues(np.random.default_rng(seed), "city", 12).tolist()
    for _ in range(count):
        (user, other), (lat, lon), name = rng.sample(USERS, 2), rng.choice(spots), rng.choice(IDS)
        shared = {"time": rng.randrange(-2, 12), "deleted": rng.random() < 0.4}
        roll = rng.random()
        if roll < 0.7:
            text = rng.choice([None, "coffee time", "rain"])
            yield shared | {"user": user, "id": name, "lat": lat, "lon": lon, "text": text, "deleted": False}
        elif roll < 0.73 and name:
            yield shared | {"user": user, "id": name, "deleted": True}
        elif roll < 0.85:
            yield shared | {"follower": user, "followee": other}
        elif roll < 0.997:
            kind = rng.choice(["home", "watch", "unlisted"])
            yield shared | {"type": kind, "user": user, "other": other, "lat": lat, "lon": lon}
        else:
            yield {"type": "forget", "user": user}


def expected_set(events, user, most):
    if {"type": "forget", "user": user} in events:
        return []
    hers = [event for event in events if "type" not in event and event.get("user") == user]
    posts = [
        (None, e["id"].encode(), None)
        if e["deleted"]
        else (e["time"], (e["id"] or "").encode(), (e["lat"], e["lon"]))
        for e in hers
    ]
    return plain.window(posts, most)


@pytest.mark.parametrize("seed", range(6))
def test_any_order_and_batch_size_leaves_the_same_exact_state(benches, seed):
    events, rng = list(random_events(seed)), random.Random(seed)
    rules = {"max_posts": rng.choice([6, 12, 1000]), "min_posts": 3, "k": 3, "measures": "overlap,mnd,qtd"}
    at_once, piecemeal = benches(**rules).apply(events), benches(**rules)
    shuffled = rng.sample(events * 2, len(events) * 2)
    while shuffled:
        size = rng.choice([1, 5, 60])
        piecemeal.apply(shuffled[:size])
        shuffled = shuffled[size:]
        if rng.random() < 0.1:
            piecemeal.settle()
    state = at_once.settle()
    assert piecemeal.settle() == state
    assert piecemeal.site.json("verify")["wrong"] == []

    store = at_once.lease.store
    for user in USERS:
        points = expected_set(events, user, rules["max_posts"])
        stored = np.sort(window.contents(read_windows(store, store.keys.posts, [user])).values)
        assert list(zip(*degrees(stored), strict=True)) == points
        counts = Counter(b"%d,%d" % plain.cell(point, 20) for point in points)
        assert {cell: int(count) for cell, count in state.get(f"cells:{user}", {}).items()} == counts
        if points:
            fields, centre = state[f"user:{user}"], surface_degrees(Profile.of_points(points).centre)
            assert int(fields[b"posts"]) == len(points)
            assert (float(fields[b"lat"]), float(fields[b"lon"])) == pytest.approx(centre, abs=1e-7)
        else:
            assert f"user:{user}" not in state


def test_a_deleted_post_keeps_its_slot_takes_its_words_and_never_returns(benches):
    made = [{"user": "a", "id": n, "time": n, "lat": n, "lon": 9, "text": f"word{n}"} for n in range(1, 5)]
    bench = benches(max_posts=3, min_posts=1).apply(made).apply([{"user": "a", "id": 4, "deleted": True}])
    state = bench.apply([made[0], made[3] | {"time": 99}]).site.state()
    assert state["user:a"][b"posts"] == b"2"
    assert len(state["words:a"]) == 2


def test_old_posts_expire_for_a_user_who_has_stopped_posting(benches):
    now = time.time()
    posts = [
        {"user": user, "time": now - age, "lat": 40 + age / 1e5, "lon": 9, "text": "hello"}
        for user, ages in {"gone": (5000, 6000), "stays": (10, 5000), "also": (20, 30)}.items()
        for age in ages
    ]
    aged, fresh = benches(min_posts=1).apply(posts), benches(min_posts=1).apply(posts, max_age=1000)
    assert "topk:mnd:gone" in aged.settle()
    expiry = Expiry(aged.lease, 1000)
    while expiry.step():
        pass
    state = aged.settle()
    assert state["user:stays"][b"posts"] == b"1"
    assert not [key for key in state if "gone" in key]
    assert state | {"feed": None} == fresh.settle() | {"feed": None}


def test_a_user_who_posts_in_the_batch_that_forgets_her_stays_in_the_feed_until_the_lists_let_her_go(benches):
    post = {"user": "eve", "time": 1, "lat": 1, "lon": 1}
    bench = benches().apply([post]).apply([post | {"time": 2}, {"type": "forget", "user": "eve"}])
    state = bench.site.state(bookkeeping=True)
    assert state["feed"] == state["leaving"]


def test_a_text_costs_the_lists_nothing_and_still_moves_their_position(benches):
    bench = benches(measures="overlap").apply(crowd())
    rank = Rank(bench.lease, Memory("overlap", 5), lambda: None, quiet=True)
    for events, searched in (
        ([], 30),
        ([{"user": "user1", "text": "hello"}], 0),
        (posts("user1", [(1, 1)], 1, start=5), 1),
    ):
        bench.apply(events)
        rank.step()
        assert rank.total == searched
        until(lambda: rank.step() or staleness(bench.lease.store, "overlap") == 0)
