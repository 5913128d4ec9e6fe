import secrets
from contextlib import closing

import pytest

from stream_app.jobs.propagate import propagate, turn
from tests.web.served import ODD_IDS, Served, posts


@pytest.fixture(scope="module")
def served(redis_url):
    """Paris: ann, bob, cy and the odd ids. Oslo: two accounts of one person. And dee, with no post."""
    with closing(Served(redis_url, f"t{secrets.token_hex(4)}")) as served:
        users = enumerate(["ann", "bob", "cy", *ODD_IDS])
        events = [post for i, user in users for post in posts(user, 48.85 + i * i / 2000, 2.35)]
        for day, user in ((0, "twin-a"), (100, "twin-b")):
            events += [
                post | {"time": 1.7e9 + (day + post["id"]) * 86_400} for post in posts(user, 59.9, 10.7, 30)
            ]
        served.ingest("users", {"type": "home", "user": "dee", "city": "Lyon", "country": "FR"})
        served.send("posts", *events)
        with turn(served.store) as lease:
            propagate(lease, served.settings.homes_options())
        served.send("posts")
        yield served
