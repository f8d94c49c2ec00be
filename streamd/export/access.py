"""Who may ask for what."""

import base64
import hmac
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from streamd.config.export import HttpSettings
from streamd.errors import UserError

PROBES = ("/healthz", "/readyz")
_HEADERS = {
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "no-referrer",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}


class Access:
    """The rules of access, as the table in docs/metrics.md gives them."""

    def __init__(self, settings: HttpSettings, loopback: bool) -> None:
        self._token = _read_token(settings)
        self._open = settings.open
        self._loopback = loopback
        public = urlsplit(settings.public_url or "").hostname
        self._hosts = {"localhost", public, *map(str.lower, settings.hosts)} - {None}

    @property
    def locked(self) -> bool:
        """Whether nobody at all can read the page."""
        return not (self._loopback or self._open or self._token)

    def refusal(self, request: Request) -> Response | None:
        path = request.scope["path"]
        reads = request.method in ("GET", "HEAD")
        if path in PROBES:
            return None
        # Browsers add an Origin to every write, and streamd's own page makes none.
        if not reads and "origin" in request.headers:
            return _refuse(403, "Web pages may not change streamd's state.")
        if self._carries_token(request):
            return None
        if not (self._open and reads and path != "/metrics"):
            if self._token:
                return _ask_for_token()
            if not self._loopback:
                return None if path == "/metrics" else _refuse(403, _LOCKED if reads else _NO_WRITE)
        if not self._knows_host(request.headers.get("host", "")):
            return _refuse(403, "Unknown host name. If it is streamd's, add it to http.hosts.")
        return None

    def _carries_token(self, request: Request) -> bool:
        scheme, _, text = request.headers.get("authorization", "").partition(" ")
        given = text.strip().encode("latin-1")
        if scheme.lower() == "basic":
            try:
                given = base64.b64decode(given).partition(b":")[2]
            except ValueError:
                return False
        return self._token is not None and hmac.compare_digest(given, self._token)

    def _knows_host(self, header: str) -> bool:
        """A page that rebinds its own DNS name to this address still sends that name."""
        try:
            host = urlsplit(f"//{header}").hostname or ""
            if host not in self._hosts:
                ip_address(host)
        except ValueError:
            return False
        return True


class Guard:
    """ASGI middleware that applies `Access` to every request, whatever its route."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app = app
        self._access = access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._access.refusal(Request(scope)) or self._app
        await app(scope, receive, send_with_headers)


_LOCKED = "Off loopback the page and the API need a token. Set http.token_file, or http.open."
_NO_WRITE = "Off loopback a write needs a token. Set http.token_file."


def _refuse(status: int, sentence: str) -> Response:
    return JSONResponse({"detail": sentence}, status)


def _ask_for_token() -> Response:
    response = _refuse(401, "Send the token as a bearer token, or as the password of any user.")
    response.headers["www-authenticate"] = 'Basic realm="streamd", charset="UTF-8"'
    return response


def _read_token(settings: HttpSettings) -> bytes | None:
    if settings.token_file is not None:
        try:
            key, token = "token_file", settings.token_file.read_bytes()
        except OSError as error:
            raise UserError(f"http.token_file: {settings.token_file}: {error.strerror}") from None
    elif settings.token is not None:
        key, token = "token", settings.token.get_secret_value().encode()
    else:
        return None
    if not token.strip():
        raise UserError(f"http.{key}: the token is empty")
    return token.strip()
