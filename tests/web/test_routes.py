"""What the API answers."""

import json
from contextlib import closing

import jsonschema
import pytest

from index_store.redis import results
from index_store.redis.store import PAGE
from stream_app import alerts
from stream_app.settings import Settings
from stream_app.web.api import SCANS, SUGGESTIONS
from stream_app.web.recent import KEPT, Recent
from tests.site import until
from tests.web.served import ODD_IDS, answer, fetch, posts


def suggested(served, prefix):
    return [each["user"] for each in served.get("users", prefix=prefix)["users"]]


def test_a_user_comes_with_her_centre_home_and_stored_lists(served):
    ann = served.get("user", user="ann")
    assert (ann["posts"], ann["unlisted"], ann["home"]["city"]) == (6, False, "Paris")
    assert ann["centre"] == pytest.approx({"lat": 48.852, "lon": 2.352})
    for measure in ("overlap", "mnd"):
        stored = results.neighbours(served.store, served.store.keys.topk(measure), "ann")
        assert [results.Neighbour(**member) for member in ann["lists"][measure]] == stored != []
    assert [match["user"] for match in served.get("user", user="twin-a")["matches"]] == ["twin-b"]


def test_a_user_who_never_posted_still_has_her_home(served):
    dee = served.get("user", user="dee")
    assert (dee["posts"], dee["centre"], dee["lists"]) == (0, None, {"overlap": [], "mnd": []})
    assert (dee["home"]["city"], dee["home"]["source"], dee["home"]["confidence"]) == ("Lyon", "declared", 1)


def test_each_leaf_of_her_tree_counts_the_posts_inside_it(served):
    places, leaves = served.get("places", user="ann"), served.get("tree", user="ann")
    assert places == [
        {"lat": post["lat"], "lon": post["lon"], "posts": 2} for post in posts("", 48.85, 2.35, 3)
    ]
    assert sum(leaf["posts"] for leaf in leaves) == 6
    for leaf in leaves:
        half = 180 / 2 ** leaf["level"]
        inside = [p for p in places if all(abs(p[axis] - leaf[axis]) < half for axis in ("lat", "lon"))]
        assert sum(place["posts"] for place in inside) == leaf["posts"] <= 3


@pytest.mark.parametrize(("measure", "parts", "base"), [("overlap", "cells", 1), ("mnd", "pairs", 0)])
def test_an_explanations_parts_add_up_to_the_listed_distance(served, measure, parts, base):
    nearest = served.get("user", user="ann")["lists"][measure][0]
    why = served.get("explain", user="ann", other=nearest["user"], measure=measure)
    assert why["distance"] == nearest["distance"] > 0
    assert base + sum(part["part"] for part in why[parts]) == pytest.approx(why["distance"], abs=1e-6)


@pytest.mark.parametrize("user", ODD_IDS)
def test_any_id_can_be_found_and_read(served, user):
    assert served.get("user", user=user)["user"] == user
    assert suggested(served, user) == suggested(served, user[:-1]) == [user]


def test_a_prefix_is_text_and_no_pattern(served):
    assert suggested(served, "twin") == ["twin-a", "twin-b"]
    for pattern in ("*", "a?n", "[ab]", "\\"):
        assert served.get("users", prefix=pattern) == {"users": [], "complete": True}


def test_a_search_of_many_users_is_bounded_and_still_finds_a_whole_id(served):
    namespace = f"{served.settings.namespace}-many"
    with closing(Settings(redis_url=served.settings.redis_url, namespace=namespace).store()) as store:
        store.redis.zadd(store.keys.feed, {f"u{i}": i for i in range(5 * SCANS * PAGE)})
        store.ask(*(("HSET", f"{store.keys.user}u{i}", "posts", 1) for i in [*range(1000, 2000), 31416]))
        with served.again(namespace=namespace) as port:
            before = store.redis.info("commandstats").get("cmdstat_zscan", {"calls": 0})["calls"]
            found = answer(port, "/api/users", prefix="u31416")
            assert store.redis.info("commandstats")["cmdstat_zscan"]["calls"] - before == SCANS
            assert found == {"users": [{"user": "u31416", "posts": 1}], "complete": False}
            assert len(answer(port, "/api/users", prefix="u100")["users"]) <= SUGGESTIONS


@pytest.mark.parametrize(
    ("path", "status", "words"),
    [
        ("/api/user?user=nobody", 404, "'nobody'"),
        ("/api/places?user=dee", 404, "'dee'"),
        ("/api/user?user=%ff%00", 404, "whole id"),
        ("/api/user", 400, "`user`"),
        ("/api/user?user=ann&k=3", 400, "`k`"),
        ("/api/user?user=" + "x" * 2000, 400, "length"),
        ("/api/explain?user=ann&other=bob&measure=emd", 400, "overlap or mnd"),
        ("/api/towns?south=nan&west=0&north=1&east=1", 400, "south"),
        ("/static/../server.py", 404, "/openapi.json"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_gets_a_line_that_names_the_cause(served, path, status, words):
    response = fetch(served.port, path)
    assert response.status == status
    assert words in json.loads(response.text)["error"]


def test_towns_are_found_across_the_date_line(served):
    names = [town["name"] for town in served.get("towns", south=-25, west=170, north=-10, east=190)]
    assert {"Suva", "Apia"} <= set(names)


def test_every_route_answers_as_its_openapi_document_says(served):
    document = answer(served.port, "/openapi.json")
    values = {"user": "ann", "other": "bob", "south": 48, "west": 2, "north": 49, "east": 3}
    for path, item in document["paths"].items():
        required = [each["name"] for each in item["get"].get("parameters", []) if each["required"]]
        response = fetch(served.port, path, **{name: values[name] for name in required})
        ((media, content),) = item["get"]["responses"][str(response.status)]["content"].items()
        assert (response.status, response.headers.get_content_type()) == (200, media), path
        body = json.loads(response.text) if path.startswith("/api/") else response.text
        body = body[:100] if isinstance(body, list) else body
        jsonschema.validate(body, content["schema"] | {"components": document["components"]})
        assert fetch(served.port, path, method="POST").status == 405
    assert {"/api/user", "/api/alerts", "/healthz"} < document["paths"].keys()


@pytest.mark.parametrize("event", ["unlisted", "forget"])
def test_a_hidden_user_leaves_every_list_search_and_alert_at_once(served, event):
    user = f"hide-{event}"

    def mentions():
        answers = [served.get("alerts"), served.get("user", user="ann"), served.get("users", prefix="hide")]
        explained = fetch(served.port, "/api/explain", user="ann", other=user).status == 200
        return [user in json.dumps(each) for each in answers] + [explained]

    served.send("posts", *posts(user, 48.85, 2.35))
    assert mentions() == [True] * 4
    served.ingest("users", {"type": event, "user": user})
    assert mentions() == [False] * 4
    served.send("posts")  # The alerts that tell of her leaving name her too.
    until(lambda: user not in str(served.server._recent._kept))
    assert mentions() == [False] * 4
    own = fetch(served.port, "/api/user", user=user)
    assert json.loads(own.text)["unlisted"] if event == "unlisted" else own.status == 404


def record(alert):
    return alerts.topic_of(alert.type), b"", alerts.encode(alert), []


def test_rare_alerts_outlast_common_ones_and_repeats_show_once(served):
    recent = Recent(served.store)
    rare = alerts.PrivacyExposed(seq=1, user="a", other="b", measure="mnd", rank=1)
    common = [
        alerts.TopkChanged(seq=seq, user="a", measure="mnd", entered=[], left=[], top=[])
        for seq in range(2, 99)
    ]
    recent.hear([("dead-letters", b"", b"junk", []), *map(record, [rare, rare, *common])])
    assert recent.screen() == [*common[::-1][:KEPT], rare]


def test_alerts_are_dropped_when_redis_cannot_say_who_is_hidden(tmp_path):
    recent = Recent(Settings(redis_url=f"unix://{tmp_path}/none").store())
    recent.hear([record(alerts.PrivacyExposed(user="a", other="b", measure="mnd", rank=1))])
    assert recent.screen() == []
    assert not any(recent._kept.values())
