"""The board as Prometheus metrics.

Each scrape is made afresh from one immutable board, so an edge that is gone leaves no series.
"""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from importlib.metadata import version
from operator import itemgetter
from typing import NamedTuple

import prometheus_client
from prometheus_client.registry import Collector, CollectorRegistry

from streamd.config.export import MetricsSettings
from streamd.diagnose.report import AlertKind
from streamd.export import catalogue as m
from streamd.export.text import encodable
from streamd.snapshot import Board, Snapshot
from streamd.symbols.evidence import Status

# OpenMetrics forbids a gauge and a counter that differ only in `_total`.
CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


class Series(NamedTuple):
    metric: m.Metric
    value: float | None
    labels: tuple[str, ...] = ()


Bundle = list[Series]
"""The series of one edge, alert or stream: all are exported, or none."""


class BoardCollector(Collector):
    def __init__(
        self,
        settings: MetricsSettings,
        board: Callable[[], Board],
        page_url: str,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self._info = Series(m.INFO, 1, (version("streamd"), page_url))
        self._limit = settings.max_series
        self._board = board
        self._clock = clock

    def collect(self) -> Iterator[prometheus_client.Metric]:
        families = {
            metric: prometheus_client.Metric(
                metric.name.removesuffix("_total"), metric.meaning, metric.type
            )
            for metric in m.CATALOGUE
        }
        for network, (metric, value, values) in self._series():
            if value is not None:
                labels = dict(zip(metric.labels, map(encodable, values), strict=True))
                if network:
                    labels["network"] = encodable(network)
                families[metric].add_sample(metric.name, labels, float(value))
        return (family for family in families.values() if family.samples)

    def _series(self) -> Iterator[tuple[str, Series]]:
        board, now = self._board(), self._clock()
        for name, snapshot in board.networks.items():
            yield from ((name, series) for series in _network_health(snapshot, now))
        wanted = exported = 0
        for name, bundle in _by_priority(board):
            wanted += len(bundle)
            if wanted <= self._limit:
                exported = wanted
                yield from ((name, series) for series in bundle)
        cap = Series(m.SERIES_LIMIT, self._limit), Series(m.SERIES_OMITTED, wanted - exported)
        yield from (("", series) for series in (self._info, *_process_health(board, now), *cap))


def registry_of(collector: BoardCollector) -> CollectorRegistry:
    """streamd's metrics, and the usual ones of the process."""
    registry = CollectorRegistry()
    registry.register(collector)
    prometheus_client.ProcessCollector(registry=registry)
    return registry


def _by_priority(board: Board) -> Iterator[tuple[str, Bundle]]:
    """Networks take turns, so that a large one cannot crowd the others out."""
    for bundles_of in (_alerts, _pairs, _couplings, _incidents, _forecasts):
        turns = [
            (turn, name, bundle)
            for name, snapshot in board.networks.items()
            for turn, bundle in enumerate(bundles_of(snapshot))
        ]
        yield from ((name, bundle) for _, name, bundle in sorted(turns, key=itemgetter(0)))


def _alerts(snapshot: Snapshot) -> Iterator[Bundle]:
    for alert in snapshot.report.alerts:
        yield [Series(m.ALERT, 1, (alert.kind, alert.source, alert.target, alert.group))]


def _pairs(snapshot: Snapshot) -> Iterator[Bundle]:
    """Edges, strongest first, and then the watched pairs that are not edges."""
    bundles = {
        edge.pair: [
            Series(m.EDGE_GAMMA, edge.gamma, edge.pair),
            Series(m.EDGE_BITS, edge.link.bits, edge.pair),
            Series(m.EDGE_LAG, edge.link.lag_seconds, edge.pair),
        ]
        for edge in sorted(snapshot.network.edges, key=lambda edge: -edge.link.bits)
    }
    for pair, influence in snapshot.report.influence.items():
        bundles.setdefault(pair, []).extend(
            [
                Series(m.INFLUENCE, influence.latest_bits, pair),
                Series(m.INFLUENCE_TOTAL, influence.total_bits, pair),
                Series(m.REGRET, influence.regret_bits, pair),
            ]
        )
    return iter(bundles.values())


def _couplings(snapshot: Snapshot) -> Iterator[Bundle]:
    for pair in sorted(snapshot.network.coupled, key=lambda pair: -pair.coupling.bits):
        yield [Series(m.COUPLING, pair.coupling.bits, pair.coupling.streams)]


def _incidents(snapshot: Snapshot) -> Iterator[Bundle]:
    alarms: Counter[tuple[str, str]] = Counter()
    for incident in snapshot.incidents:
        alarms[incident.root.stream, incident.root.entity] += incident.size
    return ([Series(m.ALARM_INCIDENT_SIZE, size, root)] for root, size in alarms.most_common())


def _forecasts(snapshot: Snapshot) -> Iterator[Bundle]:
    for stream, forecast in snapshot.report.forecasts.items():
        yield [
            Series(m.SURPRISE, forecast.surprise_bits, (stream,)),
            Series(m.SKILL, forecast.skill_bits, (stream,)),
            *(Series(m.FORECAST, p, (stream, s)) for s, p in forecast.probabilities.items()),
        ]


def _network_health(snapshot: Snapshot, now: float) -> Iterator[Series]:
    yield Series(m.EVENTS, snapshot.accepted, ("accepted",))
    for reason, rejection in snapshot.rejected.items():
        yield Series(m.EVENTS, rejection.count, (reason,))
    statuses = Counter(stream.status for stream in snapshot.network.evidence.streams.values())
    for status in Status:
        yield Series(m.STREAMS, statuses[status], (status,))
    kinds = Counter(alert.kind for alert in snapshot.report.alerts)
    for kind in AlertKind:
        if kind is not AlertKind.BLIND:
            yield Series(m.ALERTS, kinds[kind], (kind,))
    yield Series(m.EDGES, len(snapshot.network.edges))
    yield Series(m.ALARM_INCIDENTS, len(snapshot.incidents))
    yield Series(m.PENDING, snapshot.pending_events)
    yield Series(m.WATERMARK_DELAY, _age(snapshot.watermark, now))
    yield Series(m.REFRESHES, snapshot.refreshes)
    yield Series(m.REFRESH_AGE, _age(snapshot.refreshed_at, now))
    yield Series(m.REFRESH_DURATION, snapshot.refresh_seconds)


def _process_health(board: Board, now: float) -> Iterator[Series]:
    yield Series(m.NETWORKS, len(board.networks))
    yield Series(m.HEALTHY, not board.faults)
    yield Series(m.READY, not board.obstacles)
    yield Series(m.CONNECTED, board.connected)
    yield Series(m.CHECKPOINT_AGE, _age(board.checkpointed_at, now))
    yield from (Series(m.BLIND, 1, (alert.source,)) for alert in board.blind)
    yield from (Series(m.CONSUMER_LAG, lag, (name,)) for name, lag in board.lag.items())
    yield from (Series(m.INCIDENTS, count, (kind,)) for kind, count in board.incidents.items())
    yield from (Series(m.NOTIFICATIONS, count, key) for key, count in board.deliveries.items())


def _age(moment: float | None, now: float) -> float | None:
    return None if moment is None else now - moment
