"""Paths to handlers: the probes, which are open, and the API and the page, which are guarded."""

import asyncio
from concurrent.futures import Executor
from functools import partial
from importlib.resources import files
from importlib.resources.abc import Traversable
from typing import Protocol

import msgspec
import prometheus_client
from aiohttp import web
from aiohttp.typedefs import Handler

from index_store.errors import GeokinError
from stream_app import metrics
from stream_app.settings import Settings
from stream_app.web import guard, openapi
from stream_app.web.api import Api, Route
from stream_app.web.guard import Refusal
from stream_app.web.shapes import Problem

_MEDIA = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


class Health(Protocol):
    def is_alive(self) -> bool: ...

    def is_ready(self) -> bool: ...


def application(settings: Settings, health: Health, api: Api, readers: Executor) -> web.Application:
    """Whatever waits for a server runs in `readers`, so the probes answer even when those are all stuck."""
    probes = {"/healthz": partial(_alive, health), "/readyz": partial(_ready, health), "/metrics": _metrics}
    headers = guard.headers(settings)

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            if request.path not in probes:
                guard.admit(settings, request)
            response = await handler(request)
        except Refusal as refusal:
            response = _json(Problem(str(refusal)), refusal.status)
        except GeokinError as error:
            response = _json(Problem(str(error)), 503)
        except web.HTTPException as error:
            response = _json(Problem(f"{error.reason}: GET /openapi.json lists the routes"), error.status)
        if response.status == 401:
            response.headers["WWW-Authenticate"] = 'Basic realm="geokin", charset="UTF-8"'
        response.headers.update(headers)
        return response

    app = web.Application(middlewares=[guarded])
    routes = api.routes()
    app.add_routes(web.get(path, probe) for path, probe in probes.items())  # type: ignore[arg-type]
    app.add_routes(web.get(path, partial(_answer, route, readers)) for path, route in routes.items())
    app.add_routes(web.get(path, partial(_file, file)) for path, file in _page_files().items())
    app.add_routes([web.get("/openapi.json", partial(_describe, routes))])
    return app


async def _alive(health: Health, _: web.Request) -> web.Response:
    return web.Response(text="alive\n") if health.is_alive() else web.Response(text="stuck\n", status=503)


async def _ready(health: Health, _: web.Request) -> web.Response:
    if health.is_ready():
        return web.Response(text="ready\n")
    return web.Response(
        text=f"waiting for {' and '.join(sorted(metrics.outages)) or 'the group'}\n", status=503
    )


async def _metrics(_: web.Request) -> web.Response:
    media = {"Content-Type": prometheus_client.CONTENT_TYPE_LATEST}
    return web.Response(body=prometheus_client.generate_latest(), headers=media)


async def _answer(route: Route, readers: Executor, request: web.Request) -> web.Response:
    try:
        query = msgspec.convert(dict(request.query), openapi.query_type(route), strict=False)
    except ValueError as error:
        raise Refusal(400, f"bad query: {error}") from None
    return _json(await asyncio.get_running_loop().run_in_executor(readers, route, query))


async def _describe(routes: dict[str, Route], _: web.Request) -> web.Response:
    return _json(openapi.document(routes))


def _json(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def _page_files() -> dict[str, Traversable]:
    """A fixed table, so that no request's path is ever looked up on disk."""
    ours, leaflet = files(__package__) / "static", files("js_lib_leaflet") / "static" / "js_lib_leaflet"
    served = [*ours.iterdir(), leaflet / "leaflet.js", leaflet / "leaflet.css"]
    return {"/": ours / "index.html"} | {f"/static/{file.name}": file for file in served}


async def _file(file: Traversable, _: web.Request) -> web.Response:
    media = _MEDIA[file.name.rpartition(".")[2]]
    return web.Response(body=file.read_bytes(), content_type=media, charset="utf-8")
