import psutil

from tests.site import until

HOMES = {"p": ("Paris", "FR"), "t1": ("Tokyo", "JP"), "t2": ("Tokyo", "JP")}


def test_a_follow_moves_a_home_with_one_alert_the_unfollow_moves_it_back_and_a_killed_run_is_repeated(sites):
    site = sites(homes_interval=0.2)
    site.produce(
        "users", *({"type": "home", "user": u, "city": c, "country": n} for u, (c, n) in HOMES.items())
    )
    site.produce("follows", {"follower": "x", "followee": "p"}, {"follower": "t1", "followee": "t2"})
    worker = site.worker().wait_for("working on")
    until(psutil.Process(worker.pid).children)[0].kill()
    worker.wait_for("will be tried again")

    def moves():
        site.drain()
        until(lambda: len(set(site.redis.hmget(site.prefix + "meta", "edited", "homes-at"))) == 1)
        site.drain()
        return [alert["city"] for alert in site.alerts("home") if alert["user"] == "x"]

    assert moves() == ["Paris"]
    assert site.json("home", "p") == site.json("home", "x") | {"source": "declared", "confidence": 1}
    mutual = [{"follower": "x", "followee": "t1"}, {"follower": "t1", "followee": "x"}]
    site.produce("follows", *mutual, key=b"x")
    assert moves() == ["Paris", "Tokyo"]
    site.produce("follows", *(follow | {"deleted": True} for follow in mutual), key=b"x")
    assert moves() == ["Paris", "Tokyo", "Paris"]
    site.produce("follows", {"follower": "x", "followee": "p", "deleted": True})
    assert moves() == ["Paris", "Tokyo", "Paris", None]
    assert "home:x" not in site.state()
    assert len(site.alerts("home")) == 4 + len(HOMES)
    assert site.json("propagate") == {"homes": 3, "changed": 0}


def test_a_run_imports_nothing_from_the_worker_s_folder(sites, tmp_path, monkeypatch):
    (tmp_path / "redis.py").write_text("raise SystemExit('imported')")
    monkeypatch.chdir(tmp_path)
    site = sites(homes_interval=0.2)
    site.produce("users", {"type": "home", "user": "ann", "lat": 1.29, "lon": 103.85})
    worker = site.worker(("-P", "-m", "stream_app")).wait_for("1 users have one")
    assert "imported" not in worker.log
    assert site.run("home", "ann") == "Singapore, SG (declared, confidence 1.00)\n"
