import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from click.testing import CliRunner
from jsonschema import Draft7Validator, Draft202012Validator

from stream_app import alerts
from stream_app.cli import geokin
from stream_app.cli.schema import NAMES
from stream_app.settings import Settings
from stream_app.topics import INPUTS, OUTPUTS

FOLDER = Path(__file__).parents[2] / "docs" / "schemas"


def committed(name):
    return json.loads((FOLDER / f"{name}.json").read_text())


@pytest.mark.parametrize("name", NAMES)
def test_the_committed_copy_is_current(name):
    printed = CliRunner().invoke(geokin, ["schema", name], env=Settings().environment()).stdout
    assert json.loads(printed) == committed(name), f"run: geokin schema {name} > docs/schemas/{name}.json"


@pytest.mark.filterwarnings("ignore:Field name .* shadows an attribute")  # within asyncapi3
def test_the_documents_are_valid():
    from asyncapi3 import AsyncAPI3

    for name in set(NAMES) - {"asyncapi"}:
        Draft202012Validator.check_schema(committed(name))
    document = committed("asyncapi")
    AsyncAPI3.model_validate(document)
    assert {channel["address"] for channel in document["channels"].values()} == set(
        map(Settings().topic, INPUTS + OUTPUTS)
    )
    for schema in document["components"]["schemas"].values():
        Draft7Validator.check_schema(schema)
    for reference in re.findall(r'"#/(.*?)"', json.dumps(document)):
        assert reduce(getitem, reference.split("/"), document)


@pytest.mark.parametrize("topic", [*INPUTS, *(f"alerts.{name}" for name in alerts.TOPICS)])
def test_real_records_fit_both_documents(town, topic):
    document, records = committed("asyncapi"), town.records(topic)
    channel = document["channels"][topic.replace(".", "-")]
    messages = [document["components"]["messages"][name] for name in channel["messages"]]
    choices = [
        {"properties": {"payload": message["payload"], "headers": message.get("headers", True)}}
        for message in messages
    ]
    by_asyncapi = Draft7Validator({"oneOf": choices, "components": document["components"]})
    by_schema = Draft202012Validator(committed(topic.partition(".")[0]))
    assert records
    for record in records[:50]:
        payload, headers = json.loads(record.value), {name: value.decode() for name, value in record.headers}
        by_schema.validate(payload)
        by_asyncapi.validate({"payload": payload, "headers": headers})


def test_the_schemas_refuse_what_is_wrong(town):
    alert, validator = town.alerts("topk")[0], Draft202012Validator(committed("alerts"))
    for field in alert:
        assert not validator.is_valid({name: value for name, value in alert.items() if name != field})
    assert not Draft202012Validator(committed("posts")).is_valid({"user": "a", "lat": 91, "lon": 0})
    assert not Draft202012Validator(committed("users")).is_valid({"type": "watch", "user": "a"})
