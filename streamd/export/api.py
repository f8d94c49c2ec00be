"""The routes under /api/v1."""

from asyncio import CancelledError
from collections.abc import Callable, Iterable
from typing import Annotated, Literal

from anyio import CapacityLimiter, to_thread
from fastapi import APIRouter, Depends, HTTPException, Query, Request
from fastapi.responses import JSONResponse, Response
from pydantic import BaseModel, ConfigDict, Field

from streamd.errors import UserError
from streamd.export import analyses, views
from streamd.export.text import encodable, to_json
from streamd.ingest.times import parse_time
from streamd.snapshot import Board, Snapshot

MAX_WAITING_ANALYSES = 8
_TIME = "Epoch seconds or ISO 8601."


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


def _streams(snapshot: Snapshot, *asked: str | None) -> list[str | None]:
    return [None if name is None else _stream(snapshot, name) for name in asked]


def _period(since: str | float | None, until: str | float | None) -> list[float | None]:
    start, stop = (None if time is None else parse_time(str(time)) for time in (since, until))
    if start is not None and stop is not None and start >= stop:
        raise UserError("since must be before until.")
    return [start, stop]


def _find(what: str, asked: str, names: Iterable[str]) -> str:
    """The name that the documents spell as `asked`."""
    for name in names:
        if encodable(name) == asked:
            return name
    raise HTTPException(404, f"There is no {what} named {asked!r} here.")


class Analyst:
    """Runs one analysis at a time, so that the API cannot take the processor from the daemon."""

    def __init__(self) -> None:
        self._turn = CapacityLimiter(1)
        self._admitted = 0

    async def run(self, work: Callable[[], Response]) -> Response:
        if self._admitted > MAX_WAITING_ANALYSES:
            raise HTTPException(503, "Too many analyses are waiting.", {"retry-after": "5"})
        self._admitted += 1
        try:
            return await to_thread.run_sync(work, limiter=self._turn, abandon_on_cancel=True)
        except CancelledError:
            raise HTTPException(503, "streamd is stopping.") from None
        finally:
            self._admitted -= 1


async def _analyse(request: Request, work: Callable[[], Response]) -> Response:
    analyst: Analyst = request.app.state.analyst
    return await analyst.run(work)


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
    source, target = _streams(snapshot, source, target)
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
    return await _analyse(request, lambda: Document(analyses.why(snapshot.network, *pair)))


@router.get("/gamma")
async def gamma(
    request: Request, snapshot: Chosen, source: str | None = None, target: str | None = None
) -> Response:
    """The plain γ of all pairs, or of those with this source or target, at a lag of one tick."""
    ends = _streams(snapshot, source, target)
    return await _analyse(request, lambda: Document(analyses.gamma(snapshot.network, *ends)))


@router.get("/model")
async def model(
    request: Request,
    snapshot: Chosen,
    target: str,
    source: str | None = None,
    lag: Annotated[int | None, Query(description="Ticks. Default: the strongest.")] = None,
    format: Literal["json", "dot"] = "json",
) -> Response:
    """The target's PFSA or, with a source, the XPFSA from the source to the target."""
    effect, [cause] = _stream(snapshot, target), _streams(snapshot, source)

    def work() -> Response:
        found = analyses.model(snapshot.network, effect, cause, lag)
        if format == "dot":
            return Response(encodable(found.to_dot()), media_type="text/vnd.graphviz")
        return Document(found.document())

    return await _analyse(request, work)


@router.get("/suspects")
async def suspects(
    request: Request,
    snapshot: Chosen,
    since: Annotated[str, Query(description=_TIME)],
    until: Annotated[str | None, Query(description=_TIME)] = None,
) -> Response:
    """Where a disturbance in the period began, best first."""
    period = parse_time(since), _period(since, until)[1]
    return await _analyse(request, lambda: Document(analyses.suspects(snapshot.network, *period)))


@router.get("/incidents")
async def incidents(
    request: Request,
    snapshot: Chosen,
    since: Annotated[str | None, Query(description=_TIME)] = None,
    until: Annotated[str | None, Query(description=_TIME)] = None,
) -> Response:
    """The newest 100 groups of alarms in the period, each with its probable root."""
    period = _period(since, until)
    return await _analyse(request, lambda: Document(analyses.incidents(snapshot.network, *period)))


class Forgetting(BaseModel):
    """A stream, a period, or a stream within a period."""

    model_config = ConfigDict(extra="forbid", strict=True)

    network: str | None = None
    stream: str | None = None
    since: float | str | None = Field(None, description=_TIME)
    until: float | str | None = Field(None, description=_TIME)


@router.post("/forget", status_code=202)
def forget(request: Request, board: CurrentBoard, what: Forgetting) -> Response:
    """Drop events from the window, for good. The next refresh shows the result."""
    name = _network_name(board, what.network)
    [stream] = _streams(board.networks[name], what.stream)
    since, until = _period(what.since, what.until)
    if stream is None and since is None and until is None:
        raise UserError("Name a stream, a period (since, until) or both.")
    request.app.state.forget(name, stream, since, until)
    return Document({"network": name, "stream": stream, "since": since, "until": until}, 202)
