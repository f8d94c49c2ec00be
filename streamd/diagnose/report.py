"""What the monitor knows at one moment: influence, forecasts and alerts."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from streamd.arrays import Floats


@dataclass(frozen=True)
class Influence:
    """One pair's per-step influence. `time` and `bits` are its recent, bounded timeline."""

    latest_bits: float
    total_bits: float
    regret_bits: float
    time: Floats
    bits: Floats


@dataclass(frozen=True)
class Forecast:
    """A stream's next symbol, the surprise at its last one, and the bits a tick that the
    forecast saves over the stream's own model."""

    probabilities: Mapping[str, float]
    surprise_bits: float
    skill_bits: float


class AlertKind(StrEnum):
    EDGE_APPEARED = "edge_appeared"
    EDGE_VANISHED = "edge_vanished"
    INFLUENCE_SURGED = "influence_surged"
    BLIND = "blind"


@dataclass(frozen=True)
class Alert:
    """A firing alert. Kind, source and target are its identity, across restarts too.

    A `blind` alert has its cause as `source` (stale, lagging or rejecting) and no target.
    Alerts from one disturbance share a `group`. `since` is in event time.
    """

    kind: AlertKind
    source: str
    target: str
    group: str
    since: float
    summary: str
    evidence: str


@dataclass(frozen=True)
class Report:
    """`influence` covers edges and watched pairs, by (source, target)."""

    influence: Mapping[tuple[str, str], Influence] = field(default_factory=dict)
    forecasts: Mapping[str, Forecast] = field(default_factory=dict)
    alerts: tuple[Alert, ...] = ()
