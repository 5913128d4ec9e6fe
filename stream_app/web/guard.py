"""Who may read. Locations are sensitive, so all but the probes pass through here."""

import base64
import hmac
import ipaddress
from urllib.parse import urlsplit

from aiohttp import web

from stream_app.settings import Settings


class Refusal(Exception):
    """A request that gets this status, and a line that says what to do."""

    def __init__(self, status: int, reason: str) -> None:
        super().__init__(reason)
        self.status = status


def admit(settings: Settings, request: web.Request) -> None:
    if not _is_ours(settings, request.headers.get("Host", "")):
        raise Refusal(421, "this host name is not known here: add it to GEOKIN_HTTP_NAMES")
    if settings.http_token and not hmac.compare_digest(_token_of(request), settings.http_token.encode()):
        raise Refusal(401, "give GEOKIN_HTTP_TOKEN as a bearer token, or as the password with any user name")


def _is_ours(settings: Settings, host: str) -> bool:
    """Another site can point its own name at this address, and then read as us. It cannot use an address."""
    names = f"localhost,{settings.http_host},{settings.http_names or ''}".lower().replace(",", " ").split()
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in names or bool(ipaddress.ip_address(name))
    except ValueError:
        return False


def _token_of(request: web.Request) -> bytes:
    scheme, _, credentials = request.headers.get("Authorization", "").partition(" ")
    try:
        if scheme.lower() == "basic":
            return base64.b64decode(credentials).partition(b":")[2]
        return credentials.strip().encode() if scheme.lower() == "bearer" else b""
    except ValueError:
        return b""


def headers(settings: Settings) -> dict[str, str]:
    """For every response. The page may load only our own files, and the tiles if there are any."""
    images = "'self'"
    if settings.http_tiles:
        tiles = urlsplit(settings.http_tiles)
        images += f" {tiles.scheme}://{tiles.netloc.replace('{s}', '*')}"
    return {
        "Content-Security-Policy": (
            f"default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src {images}; "
            "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
        ),
        "Cache-Control": "no-store",
        "Cross-Origin-Opener-Policy": "same-origin",
        "Cross-Origin-Resource-Policy": "same-origin",
        "Referrer-Policy": "strict-origin",
        "X-Content-Type-Options": "nosniff",
    }
