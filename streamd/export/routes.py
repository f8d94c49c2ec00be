"""The application: probes, metrics, the page and the API."""

from collections.abc import Callable
from importlib.metadata import version

from anyio import CapacityLimiter, to_thread
from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.gzip import GZipMiddleware
from fastapi.responses import HTMLResponse, PlainTextResponse, Response
from prometheus_client import generate_latest

from streamd.errors import UserError
from streamd.export import api
from streamd.export.metrics import CONTENT_TYPE, BoardCollector, registry_of
from streamd.export.page import live_html
from streamd.export.text import encodable
from streamd.snapshot import Board

Forget = Callable[[str, str | None, float | None, float | None], None]


def build_app(metrics: BoardCollector, board: Callable[[], Board], forget: Forget) -> FastAPI:
    """Probes answer on the event loop and scrapes have their own threads, so neither waits
    behind a slow API request."""
    app = FastAPI(
        title="streamd",
        version=version("streamd"),
        openapi_url="/api/v1/openapi.json",
        # These two pages would load their scripts from another site.
        docs_url=None,
        redoc_url=None,
        max_body_size=2**16,
    )
    app.state.board = board
    app.state.forget = forget
    app.state.analyst = api.Analyst()
    app.add_middleware(GZipMiddleware, compresslevel=1)
    app.include_router(api.router)
    registry = registry_of(metrics)
    scrapes = CapacityLimiter(2)

    @app.exception_handler(UserError)
    async def explain(_: Request, error: UserError) -> Response:
        return api.Document({"detail": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    async def name_the_field(_: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors())
        return api.Document({"detail": "; ".join(problems)}, 422)

    @app.get("/", response_class=HTMLResponse)
    def page() -> str:
        """The page."""
        return live_html()

    @app.get("/healthz", response_class=PlainTextResponse)
    async def healthz() -> Response:
        """503, with the reasons, if the daemon needs a restart."""
        return _probe(board().faults)

    @app.get("/readyz", response_class=PlainTextResponse)
    async def readyz() -> Response:
        """503, with the reasons, until the daemon can serve a network."""
        return _probe(board().obstacles)

    @app.get("/metrics", response_class=PlainTextResponse)
    async def scrape() -> Response:
        """Metrics in Prometheus's text format."""
        text = await to_thread.run_sync(generate_latest, registry, limiter=scrapes)
        return Response(text, media_type=CONTENT_TYPE)

    return app


def _probe(reasons: tuple[str, ...]) -> Response:
    return PlainTextResponse(encodable("\n".join(reasons) or "ok") + "\n", 503 if reasons else 200)
