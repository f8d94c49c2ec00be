"""Boards with known contents, so that these tests do not depend on what inference finds."""

from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import pairwise

import httpx
import numpy as np

from streamd.automata.labelled import pair_machine
from streamd.config.export import HttpSettings, MetricsSettings
from streamd.diagnose.report import Alert, AlertKind, Forecast, Influence, Report
from streamd.events import Events, Rejection
from streamd.export.server import HttpServer
from streamd.network.findings import Coupling, Link, Reason, Verdict
from streamd.network.result import Coupled, Edge, Network
from streamd.snapshot import Board, Snapshot
from streamd.symbols.build import evidence_of

START = 1_767_225_600.0
TICKS = 400
MARKUP = '<img src=x onerror="window.ran=1"></script><b>'
HOSTILE = (
    MARKUP,
    'say "hi"\\',
    "two\nlines",
    "lone\ud800",
    "lone\\ud800",
    "a.b",
    "a_b",
    "__proto__",
)


def snapshot_of(pairs=(("db", "api"), ("api", "web")), alerts=(), others=(), coupled=()):
    """Each pair is an edge, and weaker than the one before it. All streams hold one signal."""
    names = list(dict.fromkeys([*(name for pair in pairs for name in pair), *others]))
    signal = np.random.default_rng(0).normal(size=TICKS + len(names))
    columns = {name: signal[len(names) - i :][:TICKS] for i, name in enumerate(names)}
    evidence = evidence_of(Events.from_columns(columns, 10.0, START), 10.0)
    edges = tuple(
        Edge(
            Link(*pair, 20.0, 0.5 / (1 + rank), 1e-12),
            1e-9,
            pair_machine(evidence, *pair, 10.0),
            0.25,
            (0.2, 0.3),
        )
        for rank, pair in enumerate(pairs)
    )
    couplings = tuple(Coupled(Coupling(pair, 0.4), None) for pair in coupled)
    verdict = Verdict(Reason.OTHER_STREAMS, tuple(names[1:2]), 0.4, 0.001)
    times = START + 10.0 * np.arange(TICKS)
    report = Report(
        {pair: Influence(0.125, 50.0, 3.0, times, np.abs(signal[:TICKS])) for pair in pairs},
        {target: Forecast({"low": 0.75, "high": 0.25}, 2.0, 0.5) for _, target in pairs},
        tuple(alerts),
    )
    network = Network(evidence, edges, couplings, lambda source, target: verdict)
    rejected = {"late": Rejection(3, f"{names[0]} came 90 s late")}
    return Snapshot(network, report, 1000, rejected, START + 4000, 7, START + 4010, 0.5, 2)


def alert(source="db", target="api", kind=AlertKind.EDGE_APPEARED):
    summary = f"{source} has begun to drive {target}."
    return Alert(kind, source, target, "one", START + 3000, summary, "40 bits of evidence.")


def with_alerts(snapshot, *alerts):
    return replace(snapshot, report=replace(snapshot.report, alerts=alerts))


def hostile_snapshot():
    pairs = list(pairwise(HOSTILE))
    return snapshot_of(pairs, [alert(*pairs[0])], coupled=[(HOSTILE[0], HOSTILE[3])])


@dataclass
class Served:
    """A running server. Assign to `board` to change what it serves."""

    board: Board
    forgotten: list = field(default_factory=list)
    url: str = ""
    client: httpx.Client = None


@contextmanager
def serve(board, max_series=10_000, verify=False, **settings):
    served = Served(board if isinstance(board, Board) else Board({"": board}))
    server = HttpServer(
        HttpSettings(**{"listen": "127.0.0.1:0", **settings}),
        MetricsSettings(max_series=max_series),
        lambda: served.board,
        lambda *what: served.forgotten.append(what),
    )
    server.start()
    try:
        with httpx.Client(
            base_url=server.url, trust_env=False, verify=verify, timeout=60
        ) as client:
            served.url, served.client = server.url, client
            yield served
    finally:
        server.stop()
