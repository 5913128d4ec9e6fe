"""A few users with every kind of result. The examples in the docs speak of them too."""

from stream_app.client import Client, Follow, Home, Post, Watch
from tests.stream.people import crowd, haunts, posts

ODD = ["=1+1", "-5", "'quoted", 'a;@b,"c"', "007", "<b>\u202e"]


def settle(site):
    """Start a worker and give it the town: `ann` and `photos:ann` are one person, who watches herself."""
    worker = site.worker(homes_interval=3600)
    events = crowd(12) + posts("ann", haunts(100))
    events += posts("ann", haunts(100), start=1_600_000_000, network="photos")
    events += [post for n, user in enumerate(ODD) for post in posts(user, haunts(200 + n), 6)]
    with Client(site.settings) as client:
        client.send(*(Post(**event) for event in events))
        client.send(
            Follow(follower="bob", followee="ann"),
            Home(user="ann", city="Paris", country="FR"),
            Home(user="user0", lat=48.87123, lon=2.33456),
            Watch(user="ann", other="photos:ann"),
        )
    site.drain()
    site.run("propagate")
    site.drain()
    return worker
