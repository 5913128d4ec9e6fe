import base64

import pytest
from click.testing import CliRunner

from index_store.errors import GeokinError
from stream_app.cli import geokin


def test_dead_letters_are_listed_once_and_resent_as_they_came_unless_truncated(sites):
    site = sites(partitions=1, measures="overlap")
    assert site.json("dead-letters", "list") == []
    packed = {"key": b"\xffkey", "headers": [("content-type", b"application/msgpack")], "timestamp_ms": 1234}
    site.produce("posts", b"\xc1\x1b[2J", **packed)
    site.produce("follows", b"{}", b"x" * 950_000)
    worker = site.worker()
    site.drain()
    worker.stop()
    # A crash can repeat a letter, and anyone with access can write to the topic.
    repeat = next(each for each in site.records("dead-letters") if each.value == b"{}")
    site.produce("dead-letters", repeat.value, headers=repeat.headers)
    site.produce("dead-letters", b"{}", headers=[*repeat.headers, ("topic", b"other.posts")])
    site.produce("dead-letters", b"no headers")

    letters = site.json("dead-letters", "list")
    foreign, small, large, post = sorted(letters, key=lambda letter: (letter["topic"], letter["offset"]))
    assert base64.b64decode(post["value"]) == b"\xc1\x1b[2J"
    assert "follower" in small["reason"]
    assert [small["truncated"], large["truncated"]] == [False, True]
    table = site.run("dead-letters", "list")
    assert f"{site.namespace}.posts:0:0" in table
    assert "\x1b" not in table
    assert len(site.json("dead-letters", "list", "--limit", 2)) == 2

    for name, refusal in (
        (large["id"], "truncated"),
        (foreign["id"], "other.posts"),
        ("0:99", "no dead letter"),
    ):
        with pytest.raises(GeokinError, match=refusal):
            site.run("dead-letters", "resend", post["id"], name)
    assert CliRunner().invoke(geokin, ["dead-letters", "resend"], env=site.env()).exit_code == 2
    assert site.json("dead-letters", "resend", post["id"]) == {"resent": 1, "refused": 0}
    first, again = ((each.key, each.value, each.headers, each.timestamp) for each in site.records("posts"))
    assert first == again

    with pytest.raises(GeokinError, match="2 were not resent"):
        site.run("dead-letters", "resend", "--all")
    assert [each.value[:2] for each in site.records("follows")] == [b"{}", b"xx", b"{}"]
    assert len(site.records("posts")) == 3


def test_resending_all_does_not_multiply_those_that_fail_again(sites):
    site = sites(partitions=1, measures="overlap")
    site.produce("posts", b"one", b"two")
    site.worker()
    for _ in range(3):
        site.drain()
        assert site.json("dead-letters", "resend", "--all") == {"resent": 2, "refused": 0}
