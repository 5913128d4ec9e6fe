"""The deployment files agree with each other and with the code."""

import json
import re
from pathlib import Path

import yaml

from index_store.rules import SHARDS
from tests.servers import KAFKA_IMAGE, REDIS_IMAGE

ROOT = Path(__file__).parents[2]


def text(name):
    return (ROOT / name).read_text()


DOCKERFILE = text("Dockerfile")
SERVICES = yaml.safe_load(text("docker-compose.yml"))["services"]
WORKERS = [service for service in SERVICES.values() if "build" in service]
POD = yaml.safe_load(text("deploy/kubernetes/deployment.yaml"))["spec"]["template"]
CONTAINER = POD["spec"]["containers"][0]
KUSTOMIZATION = yaml.safe_load(text("deploy/kubernetes/kustomization.yaml"))
RULES = yaml.safe_load(text("deploy/prometheus/alerts.yml"))["groups"][0]["rules"]
PANELS = json.loads(text("deploy/grafana/dashboard.json"))["panels"]


def metrics(queries):
    return {name for query in queries for name in re.findall(r"\bgeokin_\w+", query["expr"])}


def test_workers_run_as_the_images_normal_user():
    (user,) = re.findall(r"^USER (\d+)", DOCKERFILE, re.MULTILINE)
    assert f"useradd --uid {user} " in DOCKERFILE
    assert POD["spec"]["securityContext"]["runAsUser"] == int(user) > 0


def test_the_kernel_cache_is_writable_under_a_read_only_root():
    (cache,) = re.findall(r"NUMBA_CACHE_DIR=(\S+)", DOCKERFILE)
    assert f"-o geokin -g geokin {cache}" in DOCKERFILE
    assert [worker["volumes"] for worker in WORKERS] == [[f"kernels:{cache}"]] * 2
    assert {"name": "kernels", "mountPath": cache} in CONTAINER["volumeMounts"]


def test_the_build_sees_exactly_what_it_copies():
    copied = {name for line in re.findall(r"^COPY (\w.*) \S+$", DOCKERFILE, re.M) for name in line.split()}
    assert copied == set(re.findall(r"^!(.+)", text(".dockerignore"), re.M))
    assert all((ROOT / name).exists() for name in copied)


def test_compose_publishes_on_loopback_only():
    ports = {port for service in SERVICES.values() for port in service.get("ports", [])}
    assert ports == {f"127.0.0.1:{port}:{port}" for port in (6066, 6379, 9092)}


def test_compose_runs_the_servers_that_the_tests_do_and_keeps_their_data():
    redis, kafka = SERVICES["redis"], SERVICES["kafka"]
    assert (redis["image"], kafka["image"]) == (REDIS_IMAGE, KAFKA_IMAGE)
    assert "--appendonly yes --maxmemory-policy noeviction" in " ".join(redis["command"])
    assert redis["volumes"] == ["redis:/data"]
    assert kafka["volumes"] == [f"kafka:{kafka['environment']['KAFKA_LOG_DIRS']}"]


def test_workers_dial_the_address_that_kafka_advertises_to_containers():
    advertised = SERVICES["kafka"]["environment"]["KAFKA_ADVERTISED_LISTENERS"].split(",")
    for worker in WORKERS:
        assert f"INTERNAL://{worker['environment']['GEOKIN_KAFKA_BOOTSTRAP']}" in advertised


def test_a_token_is_required_and_none_is_shipped():
    for worker in WORKERS:
        assert worker["environment"]["GEOKIN_HTTP_TOKEN"].startswith("${GEOKIN_HTTP_TOKEN:?")
    (token,) = [variable for variable in CONTAINER["env"] if variable["name"] == "GEOKIN_HTTP_TOKEN"]
    assert token["valueFrom"] == {"secretKeyRef": {"name": "geokin", "key": "GEOKIN_HTTP_TOKEN"}}
    assert "TOKEN" not in DOCKERFILE + str(KUSTOMIZATION)


def test_every_manifest_is_applied_and_selects_the_workers():
    files = {file.name for file in (ROOT / "deploy/kubernetes").iterdir()} - {"kustomization.yaml"}
    assert set(KUSTOMIZATION["resources"]) == files
    for file in files:
        selector = yaml.safe_load(text(f"deploy/kubernetes/{file}"))["spec"]["selector"]
        assert selector.get("matchLabels", selector) == POD["metadata"]["labels"]


def test_every_alert_fires_in_a_rule_test_and_its_metrics_are_on_the_dashboard():
    tested = set(re.findall(r'alertname="(\w+)"', text("deploy/prometheus/alerts.test.yml")))
    assert tested == {rule["alert"] for rule in RULES}
    assert metrics(RULES) <= metrics(query for panel in PANELS for query in panel["targets"])


def test_the_alert_on_shards_counts_them_all():
    assert f"sum by (job) (geokin_shards) < {SHARDS}" in [rule["expr"] for rule in RULES]
