"""The routes under /api/v1."""

from collections.abc import Callable, Iterable
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field, FiniteFloat

from streamd.errors import UserError
from streamd.export import views
from streamd.export.text import encodable, to_json
from streamd.snapshot import Board, Snapshot

MAX_WAITING_ANALYSES = 8
T = TypeVar("T")


class Document(JSONResponse):
    def render(self, content: object) -> bytes:
        return to_json(content).encode()


router = APIRouter(prefix="/api/v1", default_response_class=Document)


async def _board(request: Request) -> Board:
    board: Board = request.app.state.board()
    return board


CurrentBoard = Annotated[Board, Depends(_board)]


async def _snapshot(
    board: CurrentBoard,
    network: Annotated[str | None, Query(description="Needed if there are several.")] = None,
) -> Snapshot:
    return board.networks[_network_name(board, network)]


Chosen = Annotated[Snapshot, Depends(_snapshot)]


def _network_name(board: Board, asked: str | None) -> str:
    if asked is not None:
        return _find("network", asked, board.networks)
    if not board.networks:
        raise HTTPException(503, "This process serves no network yet.")
    if len(board.networks) > 1:
        raise UserError("There are several networks: name one. /api/v1/networks lists them.")
    return next(iter(board.networks))


def _stream(snapshot: Snapshot, asked: str) -> str:
    return _find("stream", asked, snapshot.network.evidence.streams)


def _find(what: str, asked: str, names: Iterable[str]) -> str:
    """The name that the documents spell as `asked`."""
    for name in names:
        if encodable(name) == asked:
            return name
    raise HTTPException(404, f"There is no {what} named {asked!r} here.")


async def _analyse(request: Request, work: Callable[[], T]) -> T:
    """Run one analysis at a time, so that the API cannot take the processor from the daemon."""
    limiter: CapacityLimiter = request.app.state.analyses
    if limiter.statistics().tasks_waiting >= MAX_WAITING_ANALYSES:
        raise HTTPException(503, "Too many analyses are waiting.", {"retry-after": "5"})
    return await to_thread.run_sync(work, limiter=limiter, abandon_on_cancel=True)


@router.get("/networks")
def networks(board: CurrentBoard) -> Response:
    """The networks that this process serves. A lone network has the empty name."""
    return Document(views.networks(board))


@router.get("/network")
def network(snapshot: Chosen) -> Response:
    """Streams, edges and couplings, in networkx's node-link form."""
    return Document(snapshot.document())


@router.get("/status")
def status(board: CurrentBoard, snapshot: Chosen) -> Response:
    """Streams, rejections and the state of the process: why a graph is empty."""
    return Document(views.status(board, snapshot))


@router.get("/alerts")
def alerts(board: CurrentBoard, snapshot: Chosen) -> Response:
    """Firing alerts, with those about streamd itself."""
    return Document(views.alerts((*board.blind, *snapshot.report.alerts)))


@router.get("/forecasts")
def forecasts(snapshot: Chosen) -> Response:
    """Each stream's next symbol, its surprise and the forecast's skill."""
    return Document(views.forecasts(snapshot))


@router.get("/influence")
def influence(
    snapshot: Chosen,
    source: str | None = None,
    target: str | None = None,
    points: Annotated[int, Query(ge=1, le=100_000, description="Most points of a pair.")] = 1000,
) -> Response:
    """Influence of edges and watched pairs. Name both streams to get the recent timeline."""
    source, target = (None if s is None else _stream(snapshot, s) for s in (source, target))
    points = 0 if source is None or target is None else points
    pairs = [
        views.influence(pair, recent, points)
        for pair, recent in snapshot.report.influence.items()
        if source in (None, pair[0]) and target in (None, pair[1])
    ]
    return Document({"influence": pairs})


@router.get("/why")
async def why(request: Request, snapshot: Chosen, source: str, target: str) -> Response:
    """Why a pair is or is not an edge."""
    pair = _stream(snapshot, source), _stream(snapshot, target)
    if source == target:
        raise UserError("The source and the target are the same stream.")
    return Document(await _analyse(request, lambda: views.why(snapshot.network, *pair)))


class Forgetting(BaseModel):
    """A stream, a period, or a stream within a period."""

    model_config = ConfigDict(extra="forbid")

    network: str | None = None
    stream: str | None = None
    since: FiniteFloat | None = Field(None, description="Epoch seconds.")
    until: FiniteFloat | None = Field(None, description="Epoch seconds.")


@router.post("/forget", status_code=202)
def forget(request: Request, board: CurrentBoard, what: Forgetting) -> Response:
    """Drop events from the window, for good. The next refresh shows the result."""
    name = _network_name(board, what.network)
    stream = None if what.stream is None else _stream(board.networks[name], what.stream)
    if stream is None and what.since is None and what.until is None:
        raise UserError("Name a stream, a period (since, until) or both.")
    if what.since is not None and what.until is not None and what.since >= what.until:
        raise UserError("since must be before until.")
    request.app.state.forget(name, stream, what.since, what.until)
    return Document({**what.model_dump(), "network": name}, 202)
