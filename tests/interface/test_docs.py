"""The manual says what is so.

A block of `sh` or `python` on any page runs on real servers if its fence says `run`, as in "```sh run".
A "```text output" block after it is what it prints, where `...` stands for anything. Blocks find a worker at
work on the users of town.py, in the namespace `geokin`. Those that are not run are at least parsed.
"""

import ast
import doctest
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import click
import pytest
from kafka import KafkaAdminClient, KafkaProducer

from index_store.redis.keys import Keys
from stream_app import alerts, limits
from stream_app.cli import COMMANDS, geokin
from stream_app.local import programs
from stream_app.local.process import run
from stream_app.settings import Settings
from tests.interface.town import settle
from tests.site import Site

ROOT = Path(__file__).parents[2]
PAGES = {page.name: page.read_text() for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
FENCED = re.compile(r"^```(\w+)( run)?\n(.*?)^```\n(?:\n```text output\n(.*?)^```\n)?", re.M | re.S)


class Block(NamedTuple):
    page: str
    line: int
    language: str
    runs: str | None
    code: str
    output: str | None


BLOCKS = [
    Block(name, text.count("\n", 0, found.start()) + 1, *found.groups())
    for name, text in PAGES.items()
    for found in FENCED.finditer(text)
]


def each(blocks):
    return pytest.mark.parametrize("block", blocks, ids=lambda block: f"{block.page}:{block.line}")


def kafka_tools(java):
    """The folder of the jar that holds Kafka's console tools."""

    def copy(folder, log):
        maven = shutil.which("mvn") or programs._from_conda("maven", "=3", "", "--alone") / "bin/mvn"
        artifact = f"-Dartifact=org.apache.kafka:kafka-tools:{programs.KAFKA_VERSION}"
        goal = [f"{programs.COPY_PLUGIN}:copy", artifact, f"-DoutputDirectory={folder}"]
        return run([maven, "--batch-mode", "--quiet", *goal], log, {"JAVA_HOME": str(java)})

    return programs.fetched(f"kafka-tools-{programs.KAFKA_VERSION}", copy, "check Maven's settings")


@pytest.fixture(scope="module")
def reader(redis_url, kafka_bootstrap, tmp_path_factory):
    """A reader's site, with the stock tools in its folder."""
    folder, home = tmp_path_factory.mktemp("docs"), programs.java_home()
    jars = f"{programs.kafka_jars(home)}/*:{kafka_tools(home)}/*"
    java = [home / "bin/java", "-XX:TieredStopAtLevel=1", "-cp", jars]
    server = programs.redis_server()
    tools = {
        "redis-cli": [server.with_name(server.name.replace("server", "cli")), "-u", redis_url],
        "kafka-console-producer.sh": [*java, "org.apache.kafka.tools.ConsoleProducer"],
        "kafka-console-consumer.sh": [*java, "org.apache.kafka.tools.consumer.ConsoleConsumer"],
        "geokin": [sys.executable, "-m", "stream_app"],
    }
    for name, command in tools.items():
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (folder / name).chmod(0o755)
    with closing(KafkaAdminClient(bootstrap_servers=kafka_bootstrap)) as admin:
        admin.create_topics({"checkins": {"num_partitions": 1}})
    (checkin,) = (block.code for block in BLOCKS if (block.page, block.language) == ("events.md", "json"))
    with closing(KafkaProducer(bootstrap_servers=kafka_bootstrap)) as producer:
        producer.send("checkins", checkin.encode()).get(30)
    with closing(Site(redis_url, kafka_bootstrap, folder, namespace="geokin", partitions=1)) as site:
        settle(site)
        yield site


@each([block for block in BLOCKS if block.runs])
def test_an_example_prints_what_its_page_says(block, reader):
    code = block.code.replace(Settings().kafka_bootstrap, reader.settings.kafka_bootstrap)
    program = {"sh": ["bash", "-eo", "pipefail"], "python": [sys.executable]}[block.language]
    env = reader.env() | {"PATH": f"{reader.folder}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run([*program, "-c", code], env=env, cwd=reader.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    expected = "..." if block.output is None else block.output
    assert doctest.OutputChecker().check_output(expected, done.stdout, doctest.ELLIPSIS), done.stdout


def test_every_example_names_only_commands_and_options_that_exist():
    checked = 0
    for block in BLOCKS:
        if block.language == "python":
            ast.parse(block.code)
        lines = block.code.replace("\\\n", " ") if block.language in ("sh", "bash", "console") else ""
        for line in re.findall(r"^(?:\$ )?(?:\w+=\S+ )*geokin ([^#|>&;\n]*)", lines, re.M):
            words, command, context = line.split(), geokin, click.Context(geokin)
            while isinstance(command, click.Group) and words and not words[0].startswith("-"):
                command = command.get_command(context, words.pop(0))
                assert command, (block.page, line)
            options = {name for parameter in command.get_params(context) for name in parameter.opts}
            assert {word.partition("=")[0] for word in words if word.startswith("--")} <= options, line
            checked += 1
    assert checked > 10


def test_every_setting_is_listed_with_its_default():
    listed = re.findall(r"^\| `(GEOKIN_\w+)` \| (?:`(.*?)` )?\|", PAGES["settings.md"], re.M)
    defaults = Settings().environment()
    del defaults["GEOKIN_CONFIG"]
    assert sorted(listed) == sorted(defaults.items())


def test_every_command_is_listed():
    assert set(re.findall(r"^\| `([a-z-]+)", PAGES["commands.md"], re.M)) >= set(COMMANDS)


def test_every_limit_is_listed():
    numbers = [value for name, value in vars(limits).items() if name.startswith(("MAX_", "EPOCH_"))]
    assert [number for number in numbers if f" {number:,}" not in PAGES["events.md"]] == []


def test_every_alert_and_field_is_listed(town):
    fields = {field for kind in alerts.TYPES.values() for field in kind.__struct_fields__} - {"evidence"}
    fields |= {f"evidence.{name}" for name in town.alerts("match")[0]["evidence"]}
    assert [name for name in [*alerts.TYPES, *fields] if f"`{name}`" not in PAGES["alerts.md"]] == []


def test_every_key_is_listed(town):
    keys = Keys(town.namespace)
    names = {key.removeprefix(keys.prefix) for key in vars(keys).values()} | town.state().keys()
    listed = set(re.findall(r"`([a-z-]+)[:`]", PAGES["redis.md"]))
    assert {name.partition(":")[0] for name in names} - {""} <= listed
