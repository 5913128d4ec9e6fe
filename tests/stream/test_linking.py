import pytest

from tests.stream.people import crowd, haunts, posts

HERS, ELSEWHERE = haunts(100), [(35.68, 139.7), (35.7, 139.72)]


def told(site, kind):
    return [(alert["type"], alert["user"], alert["other"], alert["measure"]) for alert in site.alerts(kind)]


def test_a_second_account_raises_one_match_which_a_follow_or_unlisting_clears(site):
    site.worker()
    site.produce("posts", *crowd(), *posts("first", HERS), *posts("second", HERS, start=1_600_000_000))
    site.drain()
    both = [("first", "second", "overlap"), ("second", "first", "overlap")]
    assert sorted(told(site, "match")) == [("match.raised", *pair) for pair in both]
    assert site.alerts("match")[0]["evidence"]["shared_cells"] == 4
    assert site.state("matches:*") == {"matches:first": [(b"second", 0)], "matches:second": [(b"first", 0)]}

    for topic, event in [
        ("follows", {"follower": "first", "followee": "second"}),
        ("users", {"type": "unlisted", "user": "second"}),
    ]:
        for deleted, kind in ((False, "match.cleared"), (True, "match.raised")):
            site.produce(topic, event | {"deleted": deleted})
            site.drain()
            assert sorted(told(site, "match")[-2:]) == [(kind, *pair) for pair in both]
            assert len(site.state("matches:*")) == 2 * deleted
            listed = any("second" in members for members in site.members().values())
            assert listed == (deleted or topic == "follows")
    assert len(told(site, "match")) == 10


@pytest.mark.parametrize("unlisted", [False, True])
def test_check_predicts_the_ranks_at_which_a_watched_pair_is_exposed_and_deleting_clears_it(sites, unlisted):
    site = sites(k=5)
    site.worker()
    site.produce("posts", *crowd(network="work"), *crowd(network="fun"), *posts("me", HERS, network="work"))
    site.produce(
        "posts",
        *posts("alias", ELSEWHERE, 3, network="fun"),
        *(p for n in range(6) for p in posts(n, ELSEWHERE, network="work")),
    )
    site.produce("users", {"type": "watch", "network": "fun", "user": "alias", "other": "work:me"})
    site.produce("users", {"type": "unlisted", "user": "fun:alias", "deleted": not unlisted})
    site.drain()

    def check(points, *options):
        at = [part for lat, lon in points for part in ("--at", f"{lat},{lon}")]
        return site.json("check", "fun:alias", "--other", "work:me", *at, *options)

    before, planned = site.state(), (HERS[:2] + haunts(3)[:2] + haunts(4)[:1]) * 12
    assert check([])["verdict"] == "insufficient"
    assert check(ELSEWHERE)["verdict"] == "safe"
    outlook = check(planned)
    assert outlook["verdict"] == "exposed"
    assert site.state() == before
    assert told(site, "privacy") == []

    made = posts("fun:alias", planned, len(planned), start=1_750_000_000)
    site.produce("posts", *made, key=b"alias")
    site.drain()
    now = check([])["measures"]
    assert {name: ranks["before"] for name, ranks in now.items()} == {
        name: ranks["after"] for name, ranks in outlook["measures"].items()
    }
    predicted = {
        name: min(filter(None, ranks["after"].values()), default=None)
        for name, ranks in outlook["measures"].items()
    }
    exposed = {name: rank for name, rank in predicted.items() if rank}
    assert {link["measure"]: link["rank"] for link in site.json("export", "exposures")} == exposed
    in_work = [found["user"] for found in site.json("similar", "fun:alias", "--in", "work")]
    assert in_work.index("work:me") + 1 == now["overlap"]["before"]["other"]

    site.produce("posts", *(post | {"deleted": True} for post in made))
    site.drain()
    for measure in exposed:
        assert [kind for kind, *_, name in told(site, "privacy") if name == measure] == [
            "privacy.exposed",
            "privacy.cleared",
        ]


def test_a_forgotten_user_leaves_no_trace_and_a_replay_does_not_bring_her_back(sites):
    site, never = sites(), sites()
    worker = site.worker()
    secret = "who-was-here"
    site.produce("posts", *crowd(), *posts("twin", HERS, start=10**9))
    site.produce(
        "posts",
        *posts(secret, HERS, text="my street", visual_words=[1]),
        {"user": secret, "id": "x", "deleted": True},
    )
    site.produce(
        "follows", {"follower": secret, "followee": "user1"}, {"follower": "user2", "followee": secret}
    )
    site.produce("follows", {"follower": "user3", "followee": secret, "deleted": True})
    site.produce(
        "users",
        {"type": "home", "user": secret, "city": "Paris", "country": "FR"},
        {"type": "unlisted", "user": secret, "deleted": True},
        {"type": "watch", "user": secret, "other": "twin"},
        {"type": "watch", "user": "twin", "other": secret},
    )
    site.drain()
    site.run("propagate")
    assert {f"{key}:{secret}" for key in ("home", "matches", "topk:mnd", "words")} <= site.state().keys()

    site.produce("users", {"type": "forget", "user": secret})
    site.drain()
    assert secret not in repr(site.state(bookkeeping=True))
    assert site.heard() == site.members()
    never.produce("posts", *crowd(), *posts("twin", HERS, start=10**9))
    never.worker()
    never.drain()
    assert site.state("topk:*") == never.state("topk:*")

    worker.stop()
    site.run("rewind")
    site.worker()
    site.drain()
    assert secret not in repr(site.state(bookkeeping=True))
    assert site.state("topk:*") == never.state("topk:*")
