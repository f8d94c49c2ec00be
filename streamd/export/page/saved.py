"""The page as one file, with the API's answers worked out beforehand."""

import time
from collections.abc import Iterator
from itertools import chain, islice, permutations
from pathlib import Path

from streamd.errors import UserError
from streamd.export import analyses, views
from streamd.export.page.assemble import assemble
from streamd.network.result import Network
from streamd.snapshot import Board, Snapshot

SUSPECT_TICKS = (30, 100, 300, 1000)
"""The periods that the page offers."""
MOST_VERDICTS = 1000
VERDICT_SECONDS = 2.0
MOST_POINTS = 400_000

Answer = tuple[str, dict[str, object], views.Json]


def save_html(snapshot: Snapshot, path: str | Path) -> None:
    """Write a page that needs no server. Raises `UserError` if the file cannot be written."""
    answers: list[dict[str, object]] = [
        {"path": name, "query": query, "body": body} for name, query, body in _answers(snapshot)
    ]
    try:
        Path(path).write_text(assemble(answers), "utf-8", newline="\n")
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def _answers(snapshot: Snapshot) -> Iterator[Answer]:
    board, network, timelines = Board({"": snapshot}), snapshot.network, snapshot.report.influence
    yield "networks", {}, views.networks(board)
    yield "network", {}, snapshot.document()
    yield "status", {}, views.status(board, snapshot)
    yield "alerts", {}, views.alerts(snapshot.report.alerts)
    yield "forecasts", {}, views.forecasts(snapshot)
    yield "incidents", {}, analyses.incidents(network)
    for ticks in SUSPECT_TICKS:
        since = network.evidence.end_time - ticks * network.evidence.tick_seconds
        yield "suspects", {"since": since}, _suspects(network, since)
    for pair, recent in timelines.items():
        points = min(1000, max(1, MOST_POINTS // len(timelines)))
        yield "influence", _about(pair), {"influence": [views.influence(pair, recent, points)]}
    for source, target in network.by_pair:
        yield "model", _about((source, target)), analyses.model(network, target, source).document()
    deadline = time.process_time() + VERDICT_SECONDS
    for pair in islice(_likely_questions(network), MOST_VERDICTS):
        yield "why", _about(pair), analyses.why(network, *pair)
        if time.process_time() > deadline:
            break


def _suspects(network: Network, since: float) -> views.Json:
    try:
        return analyses.suspects(network, since, None)
    except UserError as error:
        return {"detail": str(error)}


def _likely_questions(network: Network) -> Iterator[tuple[str, str]]:
    """The pairs that are no edge, starting with the reverses of the strongest edges."""
    strongest = sorted(network.edges, key=lambda edge: -edge.link.bits)
    reverses = dict.fromkeys((edge.link.target, edge.link.source) for edge in strongest)
    others = (pair for pair in permutations(network.evidence.streams, 2) if pair not in reverses)
    return (pair for pair in chain(reverses, others) if pair not in network.by_pair)


def _about(pair: tuple[str, str]) -> dict[str, object]:
    return {"source": pair[0], "target": pair[1]}
