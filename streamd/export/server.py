"""The HTTP server, on a thread of its own."""

import logging
import socket
import ssl
import threading
from collections.abc import Callable
from ipaddress import ip_address

import uvicorn

from streamd.config.export import HttpSettings, MetricsSettings, split_address
from streamd.errors import UserError
from streamd.export.access import Access, Guard
from streamd.export.metrics import BoardCollector
from streamd.export.routes import Forget, build_app
from streamd.snapshot import Board

log = logging.getLogger(__name__)


class HttpServer:
    """Serves the page, the API, the metrics and the probes.

    `board` must return at once. `forget(network, stream, since, until)` runs on a worker thread,
    and may raise `UserError`.
    """

    def __init__(
        self,
        settings: HttpSettings,
        metrics: MetricsSettings,
        board: Callable[[], Board],
        forget: Forget,
    ) -> None:
        self._settings = settings
        self._metrics = metrics
        self._board = board
        self._forget = forget
        self._running: tuple[uvicorn.Server, threading.Thread] | None = None
        self.url = ""
        """Where this machine reaches the server, once it has started."""

    def start(self) -> None:
        """Bind at once. Raises `UserError` for a taken port, or a bad token or TLS file."""
        tls = _tls_context(self._settings)
        listener = _listen(self._settings.listen)
        host, port = listener.getsockname()[:2]
        try:
            access = Access(self._settings, ip_address(host).is_loopback)
        except UserError:
            listener.close()
            raise
        if access.locked:
            log.warning("Only /metrics and probes are served: set http.token_file or http.open.")
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.url = f"{'https' if tls else 'http'}://{f'[{host}]' if ':' in host else host}:{port}"
        collector = BoardCollector(self._metrics, self._board, self.page_url)
        config = uvicorn.Config(
            Guard(build_app(collector, self._board, self._forget), access),
            ssl_context_factory=(lambda *_: tls) if tls else None,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=1,
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        self._running = server, thread

    @property
    def page_url(self) -> str:
        """Where people reach the page."""
        return (self._settings.public_url or self.url).rstrip("/")

    @property
    def alive(self) -> bool:
        return self._running is not None and self._running[1].is_alive()

    def stop(self) -> None:
        """Close the port. Requests in progress get a second to finish."""
        if self._running:
            server, thread = self._running
            server.should_exit = True
            thread.join(2)


def _listen(address: str) -> socket.socket:
    host, port = split_address(address)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise UserError(f"http.listen: cannot listen on {address}: {error.strerror}") from None
    # Accepted sockets inherit this. Without it each small answer waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _tls_context(settings: HttpSettings) -> ssl.SSLContext | None:
    if settings.tls_cert is None:
        return None
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    try:
        # Without a password, OpenSSL would ask for one on the terminal.
        context.load_cert_chain(settings.tls_cert, settings.tls_key, password="")
    except OSError as error:
        files = " and ".join(str(path) for path in (settings.tls_cert, settings.tls_key) if path)
        raise UserError(
            f"http.tls_cert: cannot load a PEM certificate and its unencrypted key from {files}: "
            f"{error.strerror}"
        ) from None
    return context
