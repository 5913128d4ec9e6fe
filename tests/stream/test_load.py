import os
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from index_store.errors import GeokinError
from index_store.rules import Rules
from stream_app.cli import geokin
from stream_app.client import Client
from stream_app.generate import generate
from tests.interface.town import settle
from tests.site import until
from tests.stream.people import crowd, write_csv


def test_a_load_is_announced_once_by_the_next_worker_and_refused_beside_it(site, tmp_path):
    posts = write_csv(tmp_path / "posts.csv", crowd())
    assert site.run("load", posts) == "loaded 360 posts\n"
    assert site.json("verify") == {"checked": 60, "wrong": []}
    assert site.json("status", "--no-kafka")["pending"] == ["announce"]
    worker = site.worker()
    site.drain()
    assert site.heard() == site.members()
    assert set(Counter((alert["measure"], alert["user"]) for alert in site.alerts("topk")).values()) == {1}
    with pytest.raises(GeokinError, match="a worker is running"):
        site.run("load", posts)
    worker.stop()
    site.run("load", posts)


def test_rebuild_changes_the_rules_and_leaves_what_a_fresh_load_would(sites, tmp_path):
    posts, new = (
        write_csv(tmp_path / "posts.csv", crowd()[5:]),
        {"k": 3, "min_posts": 8, "measures": "qtd,mnd"},
    )
    changed, fresh = sites(), sites(**new)
    changed.run("load", posts)
    with pytest.raises(GeokinError, match=r"GEOKIN_K is 3 but the store has 10.*geokin rebuild"):
        changed.run("load", posts, **new)
    with pytest.raises(GeokinError, match="MAX_POSTS cannot change"):
        changed.run("rebuild", max_posts=50)
    for rules in (new, new | {"k": 20, "min_posts": 2}, new):
        changed.run("rebuild", **rules)
        assert changed.json("verify")["wrong"] == []
    fresh.run("load", posts)
    assert changed.state("[^o]*") == fresh.state("[^o]*")


def test_verify_notices_a_wrong_list(site, tmp_path):
    site.run("load", write_csv(tmp_path / "posts.csv", crowd()))
    site.redis.zpopmin(site.prefix + "topk:mnd:user3")
    with pytest.raises(GeokinError, match="1 lists are wrong"):
        site.run("verify")
    site.run("rebuild")
    assert site.run("verify") == "60 of 60 lists are exact\n"


def test_similar_and_distance_agree_for_live_and_other_measures(site, tmp_path):
    site.run("load", write_csv(tmp_path / "posts.csv", crowd(12, network="x") + crowd(12, network="y")))
    for measure in ("overlap", "mnd", "emd"):
        nearest = site.json("similar", "x:user1", "--measure", measure, "-k", 15)
        assert nearest[0] == {"user": "y:user1", "distance": 0}
        assert nearest[:10] == site.json("similar", "x:user1", "--measure", measure)
        assert site.json("distance", nearest[5]["user"], "x:user1", "--measure", measure) == {
            "distance": nearest[5]["distance"]
        }
        in_x = [found for found in nearest if found["user"].startswith("x:")]
        assert site.json("similar", "x:user1", "--measure", measure, "--in", "x", "-k", len(in_x)) == in_x
    assert site.json("distance", "x:user1", "x:user2", "--measure", "mnd", "--explain")["explanation"]
    with pytest.raises(GeokinError, match="no user 'user1'"):
        site.run("similar", "user1")


def test_after_sigkill_in_mid_stream_the_state_is_that_of_an_undisturbed_run(sites, tmp_path):
    generate(1500, 40, seed=1).write_csv(tmp_path)
    killed, calm = sites(), sites()
    killed.run("send", tmp_path / "posts.csv")
    worker = killed.worker()
    until(lambda: killed.redis.hexists(killed.prefix + "positions", "mnd:0"))
    worker.kill()
    assert killed.json("status")["pending"]
    killed.worker()
    calm.run("load", tmp_path / "posts.csv")
    killed.drain()
    assert killed.state("[^h]*") == calm.state("[^h]*")
    assert killed.heard() == killed.members()


def test_a_rebuild_keeps_the_rules_that_it_is_not_given(sites, tmp_path):
    site = sites(k=20, max_posts=2000, measures="overlap")
    site.run("load", write_csv(tmp_path / "posts.csv", crowd()))
    servers = ["--redis-url", site.settings.redis_url, "--namespace", site.namespace]
    assert CliRunner().invoke(geokin, ["rebuild", "--k", "7", "--min-posts", "1500", *servers]).exit_code == 0
    assert site.settings.store().rules() == Rules(("overlap",), 7, 1500, 2000)


def test_subscribers_and_clients_learn_that_a_measure_was_dropped(site):
    settle(site).stop()
    with Client(site.settings) as client:
        assert client.similar("ann", "overlap")
        site.run("rebuild", measures="mnd")
        until(lambda: client.similar("ann") == client.similar("ann", "mnd") != [])
    site.worker(measures="mnd", homes_interval=3600)
    site.drain()
    assert site.heard() == site.members()
    links = {
        (link["user"], link["measure"], link["type"][0]): link["type"]
        for link in site.alerts("match") + site.alerts("privacy")
    }
    assert links == {
        ("ann", "overlap", "m"): "match.cleared",
        ("photos:ann", "overlap", "m"): "match.cleared",
        ("ann", "overlap", "p"): "privacy.cleared",
        ("ann", "mnd", "p"): "privacy.exposed",
    }
    assert site.state("matches:*") == site.state("links:overlap:*") == {}


def test_expired_posts_are_not_counted_as_loaded(site, tmp_path):
    rows = [{"user": "ann", "time": int(time.time()) - days * 86_400, "lat": 1, "lon": 1} for days in (1, 9)]
    assert site.json("load", write_csv(tmp_path / "posts.csv", rows), max_age_days=5)["posts"] == 1
    assert site.redis.hget(site.prefix + "user:ann", "posts") == b"1"


def test_a_mistyped_measure_or_namespace_is_refused_and_stores_nothing(site, tmp_path):
    with pytest.raises(GeokinError, match="check GEOKIN_NAMESPACE"):
        site.run("rewind")
    assert site.state(bookkeeping=True) == {}
    site.run("load", write_csv(tmp_path / "posts.csv", crowd()[:2]))
    with pytest.raises(GeokinError, match="no measure 'typo'"):
        site.run("similar", crowd()[0]["user"], "--measure", "typo")


def test_files_with_no_times_add_up_and_a_corrected_home_wins(site, tmp_path):
    parts = [
        write_csv(tmp_path / name, [{"user": "ann", "lat": 1, "lon": 1}] * 3) for name in ("1.csv", "2.csv")
    ]
    for saved, (city, country) in enumerate([("Oslo", "NO"), ("Rome", "IT")], 1):
        homes = write_csv(tmp_path / "homes.csv", [{"user": "ann", "city": city, "country": country}])
        os.utime(homes, (saved, saved))
        site.run("load", *parts, parts[0], "--homes", homes)
        assert site.json("home", "ann")["city"] == city
        assert site.redis.hget(site.prefix + "user:ann", "posts") == b"6"


def test_status_wait_returns_while_producers_go_on(site):
    site.worker()
    site.produce("posts", *crowd())
    done = threading.Event()

    def keep_producing():
        while not done.is_set():
            site.produce("posts", {"user": "user1", "lat": 48.8, "lon": 2.3})

    with ThreadPoolExecutor() as pool:
        producing = pool.submit(keep_producing)
        try:
            site.drain(100)
        finally:
            done.set()
    producing.result()
    assert len(site.heard()) == 60
    seqs = [alert["seq"] for alert in site.alerts("topk")]
    assert len(set(seqs)) == len(seqs)
