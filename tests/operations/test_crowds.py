import numpy as np

from tests.operations.helpers import assert_promises
from tests.stream.people import crowd, posts


def test_neither_a_flooding_user_nor_thousands_at_one_spot_hold_up_the_rest(site):
    spots = np.random.default_rng(0).normal((48.86, 2.35), 0.03, (40_000, 2)).round(5).tolist()
    flood = ({"user": "flood", "time": n, "lat": lat, "lon": lon} for n, (lat, lon) in enumerate(spots))
    site.produce("posts", *flood, partition=0)
    site.produce("posts", *crowd(), partition=1)
    site.worker()
    assert_promises(site)
    last_changes = site.redis.zrange(site.prefix + "feed", 0, -1)
    assert last_changes[-1] == b"flood"  # Those who posted after her did not wait for her.
    assert site.redis.hget(site.prefix + "user:flood", "posts") == b"1000"
    assert site.redis.strlen(site.prefix + "posts:flood") < 50_000

    site.produce("posts", *(post for n in range(2000) for post in posts(f"fan{n:04}", [(10, 10)], 5)))
    assert_promises(site, sample=50)
    assert [each["user"] for each in site.json("similar", "fan1999")] == [f"fan{n:04}" for n in range(10)]

    # Ties go by id, so one more at the spot changes nobody's list.
    told = len(site.alerts("topk"))
    site.produce("posts", *posts("fan2000", [(10, 10)], 5))
    site.drain()
    assert [alert["user"] for alert in site.alerts("topk")[told:]] == ["fan2000"] * 2
