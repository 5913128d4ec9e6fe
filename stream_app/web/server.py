"""The HTTP server. It has a thread and an event loop of its own, so it never holds up the stream."""

import asyncio
import errno
import ipaddress
import socket
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from aiohttp import web

from index_store.errors import GeokinError
from stream_app.metrics import log
from stream_app.publish import Outgoing
from stream_app.settings import Settings
from stream_app.topics import Broker
from stream_app.web.api import Api
from stream_app.web.recent import Recent
from stream_app.web.routes import Health, application

_READERS = 4
_SCREEN_SECONDS = 1.0  # the longest that a forgotten user stays among the recent alerts, unshown


class Server:
    """Listens from its creation until `close`, unless the port is 0, or is the default one and taken."""

    def __init__(self, settings: Settings, health: Health, kafka: bool = True) -> None:
        self._settings, self._health, self._store = settings, health, settings.store()
        self._broker = Broker(settings) if kafka else None
        self._recent = Recent(self._store)
        self._closing = threading.Event()
        self._threads: list[threading.Thread] = []
        if listener := _listen(settings):
            self._threads = [
                threading.Thread(target=lambda: asyncio.run(self._serve(listener)), name="http", daemon=True),
                threading.Thread(target=self._screen, name="http-screen", daemon=True),
            ]
            for thread in self._threads:
                thread.start()

    def hear(self, records: Sequence[Outgoing]) -> None:
        """Note what was published. With no server, nothing would screen it, so nothing is kept."""
        if self._threads:
            self._recent.hear(records)

    def close(self) -> None:
        self._closing.set()
        for thread in self._threads:
            thread.join()

    def _screen(self) -> None:
        while not self._closing.wait(_SCREEN_SECONDS):
            self._recent.screen()

    async def _serve(self, listener: socket.socket) -> None:
        with closing(self._store), ThreadPoolExecutor(_READERS, "http-read") as readers:
            api = Api(self._settings, self._store, self._broker, self._recent)
            app = application(self._settings, self._health, api, readers)
            # Queries hold ids, so they are not logged.
            runner = web.AppRunner(app, access_log=None, handler_cancellation=True, shutdown_timeout=1)
            await runner.setup()
            await web.SockSite(runner, listener).start()
            while not self._closing.is_set():
                await asyncio.sleep(0.2)
            await runner.cleanup()
        if self._broker:
            self._broker.close()


def address(settings: Settings) -> str:
    host = f"[{settings.http_host}]" if ":" in settings.http_host else settings.http_host
    return f"http://{host}:{settings.http_port}/"


def _listen(settings: Settings) -> socket.socket | None:
    if not settings.http_port:
        return None
    where = address(settings)
    try:
        family, *_, bound = socket.getaddrinfo(
            settings.http_host, settings.http_port, type=socket.SOCK_STREAM
        )[0]
        if not settings.http_token and not ipaddress.ip_address(bound[0]).is_loopback:
            raise GeokinError(
                f"{where} would show users' locations to other machines: set GEOKIN_HTTP_TOKEN to a secret, "
                "such as the output of `openssl rand -hex 32`"
            )
        listener = socket.create_server(bound, family=family)
    except (OSError, UnicodeError) as error:
        remedy = "set GEOKIN_HTTP_HOST and GEOKIN_HTTP_PORT, where 0 is off"
        if getattr(error, "errno", 0) != errno.EADDRINUSE:
            raise GeokinError(f"cannot serve {where} ({error}): {remedy}") from None
        if settings.http_port != Settings().http_port:
            raise GeokinError(f"cannot serve {where}, as the port is taken: {remedy}") from None
        log.warning("serving no HTTP, as %s is taken, perhaps by another worker: %s", where, remedy)
        return None
    log.info("serving %s", where)
    return listener
