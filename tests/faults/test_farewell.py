from tests.stream.people import crowd


def test_subscribers_hear_that_a_forgotten_user_s_list_is_gone_though_redis_lost_it_first(sites):
    site = sites(partitions=1, measures="overlap")
    worker = site.worker()
    site.produce("posts", *crowd(5))
    site.drain()
    worker.stop()
    assert ("overlap", "user0") in site.heard()

    site.produce("users", {"type": "forget", "user": "user0"})
    site.redis.delete(*site.redis.scan_iter(site.prefix + "*"))
    site.worker()
    site.drain()
    assert site.heard() == site.members() != {}
    assert ("overlap", "user0") not in site.heard()
