"""Who is let in, and what a worker's probes say."""

import base64
import json
import re
import socket
from contextlib import ExitStack, suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from prometheus_client import REGISTRY

from index_store.errors import GeokinError
from stream_app.local.process import free_port
from stream_app.settings import Settings
from stream_app.web.server import Server
from tests.site import until
from tests.web.served import HEALTHY, fetch

ROOT = Path(__file__).parents[2]
PROBES = ["/healthz", "/readyz", "/metrics"]
GUARDED = ["/", "/static/page.js", "/openapi.json", "/api/user?user=ann", "/api/alerts"]


def statuses(port, paths, **headers):
    return {fetch(port, path, headers).status for path in paths}


def test_an_unknown_host_name_reaches_only_the_probes(served):
    for host in ("other.example", "localhost.other.example:6066", "127.0.0.1.other.example", "[oops", ""):
        assert statuses(served.port, GUARDED, Host=host) == {421}
    assert statuses(served.port, PROBES, Host="other.example") == {200}
    for host in ("localhost:6066", "LOCALHOST", "127.0.0.1", "[::1]:6066"):
        assert statuses(served.port, GUARDED, Host=host) == {200}


def test_off_loopback_all_but_the_probes_need_the_token(served):
    def basic(secret):
        return "Basic " + base64.b64encode(f"anyone:{secret}".encode()).decode()

    with served.again(http_host="0.0.0.0", http_token="s3:crét", http_names="a.example, geokin") as port:
        assert statuses(port, PROBES, Host="10.1.2.3:6066") == {200}
        for wrong in ("", "Bearer", "Bearer s3", "s3:crét", "Bearer \xff", basic("s3"), "Basic ?é"):
            assert statuses(port, GUARDED, Authorization=wrong) == {401}
        assert fetch(port, "/").headers["WWW-Authenticate"].startswith("Basic")
        for right in ("Bearer s3:crét".encode(), basic("s3:crét")):
            assert statuses(port, GUARDED, Authorization=right, Host="geokin:6066") == {200}
            assert statuses(port, GUARDED, Authorization=right, Host="other.example") == {421}


def test_it_refuses_to_listen_off_loopback_without_a_token():
    with pytest.raises(GeokinError, match="set GEOKIN_HTTP_TOKEN"):
        Server(Settings(http_host="0.0.0.0", http_port=free_port()), HEALTHY)


def test_a_port_that_was_asked_for_and_is_taken_is_an_error(served):
    with pytest.raises(GeokinError, match=f"{served.port}/, as the port is taken"):
        Server(served.settings, HEALTHY)


def test_every_response_has_a_strict_policy_and_is_not_cached(served):
    for path in [*GUARDED, "/none", "/api/user"]:
        headers = fetch(served.port, path).headers
        sources = {
            word for rule in headers["Content-Security-Policy"].split(";") for word in rule.split()[1:]
        }
        assert (sources, headers["Cache-Control"]) == ({"'self'", "'none'"}, "no-store")


def test_tiles_open_the_policy_to_their_server_alone(served):
    with served.again(http_tiles="https://{s}.tiles.example/{z}/{x}/{y}.png") as port:
        assert (
            "img-src 'self' https://*.tiles.example;" in fetch(port, "/").headers["Content-Security-Policy"]
        )
    with pytest.raises(GeokinError, match="GEOKIN_HTTP_TILES"):
        Settings.load({"http_tiles": "https://a.example; script-src */{z}"})


def test_a_stuck_worker_fails_its_probes_and_metrics_name_no_user(served):
    with served.again(SimpleNamespace(is_alive=lambda: False, is_ready=lambda: False)) as port:
        assert [fetch(port, path).status for path in PROBES] == [503, 503, 200]
        assert 'geokin_alerts_total{type="match.raised"}' in (metrics := fetch(port, "/metrics").text)
        assert "twin" not in metrics


def test_workers_that_wait_for_their_servers_are_alive_and_share_the_default_port(sites, tmp_path):
    with ExitStack() as stack:
        deaf = stack.enter_context(socket.socket())
        deaf.bind(("127.0.0.1", 0))
        with suppress(OSError):  # as good, if something has it already
            stack.enter_context(socket.create_server(("127.0.0.1", Settings().http_port)))
        site, port = sites(f"unix://{tmp_path}/none", f"127.0.0.1:{deaf.getsockname()[1]}"), free_port()
        first, second = site.worker(http_port=port), site.worker(http_port=Settings().http_port)
        first.wait_for("serving http")
        until(lambda: "kafka" in fetch(port, "/readyz").text)
        assert [fetch(port, path).status for path in PROBES] == [200, 503, 200]
        status = fetch(port, "/api/status")
        assert status.status == 503
        assert "cannot reach Redis" in json.loads(status.text)["error"]
        second.wait_for("is taken").wait_for("waiting")
        assert second.poll() is None


def deployed(pattern):
    files = [ROOT / "docker-compose.yml", ROOT / "Dockerfile", *(ROOT / "deploy").rglob("*.*")]
    return {name for file in files for name in re.findall(pattern, file.read_text())}


def test_the_deployment_files_name_only_real_settings_metrics_and_probes():
    suffixes = {"counter": ["_total"], "histogram": ["_bucket", "_sum", "_count"]}
    metrics = {each.name + end for each in REGISTRY.collect() for end in suffixes.get(each.type, [""])}
    assert set() < deployed(r"\bgeokin_[a-z_]+") <= metrics
    assert set() < deployed(r"\bGEOKIN_[A-Z_]+") <= Settings().environment().keys()
    assert set() < deployed(r"(?:httpGet: \{path: |:6066)(/\w+)") <= set(PROBES)
