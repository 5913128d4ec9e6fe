"""`geokin demo`, run as a person would run it."""

import os
import re
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from stream_app import alerts
from stream_app.generate import generate
from stream_app.jobs.demo import USERS, Ticker
from tests.site import until
from tests.web.served import answer, fetch

DEMO = [sys.executable, "-m", "stream_app", "demo"]


@pytest.fixture
def env(tmp_path):
    """That of someone who has real servers. The test fails if they are called, or a file is left."""
    (temporary := tmp_path / "tmp").mkdir()
    with socket.create_server(("127.0.0.1", 0)) as real:
        address = f"127.0.0.1:{real.getsockname()[1]}"
        (config := tmp_path / "geokin.toml").write_text(f'kafka_bootstrap = "{address}"')
        yield os.environ | {
            "TMPDIR": str(temporary),
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "GEOKIN_REDIS_URL": f"redis://{address}",
            "GEOKIN_KAFKA_BOOTSTRAP": address,
            "GEOKIN_KAFKA_SECURITY_PROTOCOL": "SSL",
            "GEOKIN_NAMESPACE": "production",
            "GEOKIN_POSTS_TOPIC": "check-ins",
            "GEOKIN_CONFIG": str(config),
            "GEOKIN_K": "3",
        }
        assert select.select([real], [], [], 0)[0] == []
    assert list(temporary.iterdir()) == []


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_on_kafka_it_streams_generated_users_until_ctrl_c_and_leaves_nothing(env, tmp_path):
    log = tmp_path / "output"
    with log.open("w") as output:
        demo = subprocess.Popen(DEMO, env=env, stdout=output, stderr=subprocess.PIPE, process_group=0)
    try:
        until(lambda: demo.poll() is not None or "until Ctrl-C" in log.read_text(), 250)
        assert demo.poll() is None, demo.stderr.read()
        said = log.read_text()
        assert f"{USERS:,} generated users" in said
        for kind in ("topk.changed", "match.raised", "home.changed"):
            assert re.search(rf"^  {kind} +sim-\d+ ", said, re.M)
            assert re.search(rf"^Alerts: .*\d {kind}", said, re.M)

        page = urlsplit(re.search(r"The map: (\S+)", said)[1])
        user = page.fragment.removeprefix("user=")
        assert len(answer(page.port, "/api/user", user=user)["lists"]["mnd"]) == 3
        assert fetch(page.port, "/readyz").status == 200
        until(lambda: answer(page.port, "/api/status")["status"]["lag"])
        assert answer(page.port, "/api/alerts")

        advice = re.findall(r"^  ((?:unset|export|geokin (?!alerts)).*)", said, re.M)
        tried = subprocess.run(["sh", "-ec", "\n".join(advice)], env=env, capture_output=True, text=True)
        assert (tried.returncode, tried.stderr, len(advice)) == (0, "", 6)
        until(lambda: "topk.changed" in log.read_text().partition("until Ctrl-C")[2])

        children = psutil.Process(demo.pid).children(recursive=True)
        assert {"java", "redis-server"} <= {child.name() for child in children if not is_gone(child)}
        os.killpg(demo.pid, signal.SIGINT)
        assert (demo.communicate(timeout=60)[1], demo.returncode) == (b"", 0)
        until(lambda: all(map(is_gone, children)), 20)
    finally:
        demo.kill()
        demo.wait()


def test_without_kafka_it_streams_files_and_can_exit_when_they_are_done(env, tmp_path):
    world = generate(40, 30)
    world.write_csv(tmp_path)
    arguments = ["posts.csv", "--follows", "follows.csv", "--homes", "homes.csv", "--no-kafka", "--exit"]
    done = subprocess.run([*DEMO, *arguments], env=env, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"Sent 1,200 posts, {len(world.follower)} follows, {world.declared.sum()} homes" in done.stdout
    assert "40 users have posted, and 40 have a home city" in done.stdout
    assert re.search(r"^Alerts: .*\b40 home.changed", done.stdout, re.M)
    assert "generated" not in done.stdout


def test_a_missing_file_is_said_before_anything_starts(env):
    done = subprocess.run([*DEMO, "none.csv"], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (1, "")
    assert re.fullmatch(r"geokin: .*none\.csv.*\n", done.stderr)


def test_the_ticker_counts_every_alert_and_shows_the_newest_of_each_type_in_turn():
    ticker, rare = Ticker(), alerts.PrivacyExposed(user="a", other="b", measure="mnd", rank=1)
    common = [alerts.TopkChanged(user=user, measure="mnd", entered=[], left=[], top=[]) for user in "abc"]
    for alert in (common[0], rare, common[1]):
        ticker.hear(alert)
    assert ticker.take() == common[1]
    ticker.hear(common[2])
    assert [ticker.take() for _ in range(3)] == [rare, common[2], None]
    assert ticker.counts == {"topk.changed": 3, "privacy.exposed": 1}
