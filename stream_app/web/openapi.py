"""The OpenAPI document, generated from the routes' own signatures and docstrings."""

import inspect
from importlib.metadata import version
from typing import Any, get_type_hints

import msgspec

from stream_app.web.api import Route
from stream_app.web.shapes import Problem

_PROBLEMS = {
    "400": "The query is not valid.",
    "401": "The token is missing or wrong.",
    "404": "Nothing is known of the user.",
    "421": "The Host header has an unknown name.",
    "503": "Redis is down, or holds no store yet.",
}
_PROBES = {
    "/healthz": {"200": "The worker is alive, if perhaps waiting for a server.", "503": "It is stuck."},
    "/readyz": {"200": "The worker is in its group and reaches both servers.", "503": "It is not."},
    "/metrics": {"200": "Prometheus metrics."},
}


def query_type(route: Route) -> Any:
    return get_type_hints(route)["query"]


def document(routes: dict[str, Route]) -> dict[str, Any]:
    returned = [get_type_hints(route)["return"] for route in routes.values()]
    (problem, *answers), schemas = msgspec.json.schema_components(
        [Problem, *returned], ref_template="#/components/schemas/{name}"
    )
    problems = {status: _response(about, problem) for status, about in _PROBLEMS.items()}
    paths = {
        path: {"get": _operation(route, {"200": _response("The answer.", answer), **problems})}
        for (path, route), answer in zip(routes.items(), answers, strict=True)
    }
    for path, outcomes in _PROBES.items():
        responses = {
            status: _response(about, {"type": "string"}, "text/plain") for status, about in outcomes.items()
        }
        paths[path] = {"get": {"operationId": path[1:], "security": [], "responses": responses}}
    schemes = {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")}
    return {
        "openapi": "3.1.0",
        "info": {"title": "geokin", "version": version("geokin")},
        "security": [{scheme: []} for scheme in schemes],
        "paths": paths,
        "components": {"schemas": schemas, "securitySchemes": schemes},
    }


def _operation(route: Route, responses: dict[str, Any]) -> dict[str, Any]:
    (query,) = msgspec.json.schema(query_type(route))["$defs"].values()
    return {
        "operationId": route.__name__,
        "description": inspect.getdoc(route),
        "parameters": [
            {"name": name, "in": "query", "required": name in query["required"], "schema": schema}
            for name, schema in query["properties"].items()
        ],
        "responses": responses,
    }


def _response(about: str, schema: dict[str, Any], media: str = "application/json") -> dict[str, Any]:
    return {"description": about, "content": {media: {"schema": schema}}}
