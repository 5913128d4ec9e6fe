"""JSON Schema and AsyncAPI, from the types that the worker decodes and encodes."""

from importlib.metadata import version
from typing import Any, get_args

import msgspec

from stream_app import alerts, events

Document = dict[str, Any]

_EVENTS: dict[str, Any] = {"posts": events.Post, "follows": events.Follow, "users": events.UserEvent}
_STAMPS = {  # The types give these defaults for the outbox's sake. On the wire they are always there.
    "id": {"type": "string", "minLength": 1, "description": "The same in a repeat."},
    "seq": {"type": "integer", "minimum": 1, "maximum": 2**53 - 1},
    "time": {"type": "string", "format": "date-time"},
}
_ALERT_HEADERS = ("ce_specversion", "ce_id", "ce_source", "ce_type", "ce_time", "content-type")
_DEAD_LETTER_HEADERS = ("reason", "topic", "partition", "offset", "timestamp")
_KEYED = {"kafka": {"key": {"type": "string", "description": "The user's whole id."}}}


def json_schema(name: str) -> Document:
    """Of `posts`, `follows`, `users` or `alerts`."""
    (schema,), definitions = _schemas([(_EVENTS | {"alerts": alerts.Alert})[name]], "#/$defs/{name}")
    schema.pop("discriminator", None)  # OpenAPI's, which strict validators refuse
    head = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"geokin {name}"}
    return head | schema | {"$defs": definitions}


def asyncapi(namespace: str, bootstrap: str) -> Document:
    """AsyncAPI 3.0, from the worker's side: it receives events and sends alerts."""
    topics = {name: list(get_args(kind) or [kind]) for name, kind in _EVENTS.items()}
    for tag, kind in alerts.TYPES.items():
        topics.setdefault(alerts.topic_of(tag), []).append(kind)
    kinds = [kind for some in topics.values() for kind in some]
    payloads, definitions = _schemas(kinds, "#/components/schemas/{name}")
    messages = {
        kind.__name__: {"contentType": "application/json", "payload": payload, "bindings": _KEYED}
        | ({"headers": _headers(_ALERT_HEADERS)} if issubclass(kind, alerts.BaseAlert) else {})
        for kind, payload in zip(kinds, payloads, strict=True)
    }
    messages["DeadLetter"] = {
        "description": "A record that could not be used, with its own key and value.",
        "contentType": "application/octet-stream",
        "payload": {"type": "string", "format": "binary"},
        "headers": _headers(_DEAD_LETTER_HEADERS, "truncated", "content-type"),
    }
    channels = {topic: [kind.__name__ for kind in some] for topic, some in topics.items()}
    channels["dead-letters"] = ["DeadLetter"]
    ids = {topic: topic.replace(".", "-") for topic in channels}  # some tools refuse a dot
    return {
        "asyncapi": "3.0.0",
        "info": {
            "title": "geokin",
            "version": version("geokin"),
            "description": "Events may also be MessagePack, with `content-type: application/msgpack`.",
        },
        "servers": {"kafka": {"host": bootstrap.split(",")[0].strip(), "protocol": "kafka"}},
        "channels": {
            ids[topic]: {
                "address": f"{namespace}.{topic}",
                "messages": {name: {"$ref": f"#/components/messages/{name}"} for name in names},
            }
            for topic, names in channels.items()
        },
        "operations": {
            ids[topic]: {
                "action": "receive" if topic in _EVENTS else "send",
                "channel": {"$ref": f"#/channels/{ids[topic]}"},
            }
            for topic in channels
        },
        "components": {"messages": messages, "schemas": definitions},
    }


def _schemas(kinds: list[Any], reference: str) -> tuple[tuple[Document, ...], Document]:
    schemas, definitions = msgspec.json.schema_components(kinds, ref_template=reference)
    for kind in alerts.TYPES.values():
        if definition := definitions.get(kind.__name__):
            definition["properties"] |= _STAMPS
            definition["required"] = [*_STAMPS, *definition["required"]]
    return schemas, definitions


def _headers(required: tuple[str, ...], *optional: str) -> Document:
    properties = {name: {"type": "string"} for name in required + optional}
    return {"type": "object", "properties": properties, "required": list(required)}
