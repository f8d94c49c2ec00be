"""Every metric that streamd exports. The table in docs/metrics.md is made from this one."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Metric:
    """Metrics of one network also carry the label `network`, if that network has a name."""

    name: str
    type: Literal["counter", "gauge"]
    labels: tuple[str, ...]
    meaning: str


CATALOGUE: list[Metric] = []


def _define(name: str, meaning: str, *labels: str) -> Metric:
    kind: Literal["counter", "gauge"] = "counter" if name.endswith("_total") else "gauge"
    CATALOGUE.append(Metric(f"streamd_{name}", kind, labels, meaning))
    return CATALOGUE[-1]


_PAIR = ("source", "target")

EDGE_GAMMA = _define("edge_gamma", "Coefficient of causal dependence of each edge.", *_PAIR)
EDGE_BITS = _define(
    "edge_bits", "Mean influence a tick, given the target's past and other parents.", *_PAIR
)
EDGE_LAG = _define("edge_lag_seconds", "Delay from the source to the target.", *_PAIR)
INFLUENCE = _define("influence_bits", "Influence at the latest tick.", *_PAIR)
INFLUENCE_TOTAL = _define("influence_bits_total", "Influence summed over ticks.", *_PAIR)
REGRET = _define("influence_regret_bits", "Regret of the predictors behind the influence.", *_PAIR)
COUPLING = _define("coupling_bits", "Dependence of two streams inside one tick.", "stream", "other")
FORECAST = _define(
    "forecast_probability", "Probability of a stream's next symbol.", "stream", "symbol"
)
SURPRISE = _define("surprise_bits", "Surprise at a stream's latest symbol.", "stream")
SKILL = _define(
    "forecast_skill_bits", "Bits a tick that the forecast saves over the stream's own model.",
    "stream",
)  # fmt: skip
ALERT = _define("alert", "1 for each firing alert about a pair.", "kind", *_PAIR, "group")
ALERTS = _define("alerts", "Firing alerts, including those past the cap on series.", "kind")
BLIND = _define("blind", "1 for each reason why streamd cannot see the present.", "cause")
ALARM_INCIDENTS = _define("alarm_incidents", "Groups of alarms in the last 15 minutes.")
ALARM_INCIDENT_SIZE = _define(
    "alarm_incident_alarms", "Alarms in those groups, by their probable root.", "stream", "entity"
)

EVENTS = _define("events_total", "Events, as accepted or by the reason for rejection.", "outcome")
STREAMS = _define("streams", "Streams by status.", "status")
EDGES = _define("edges", "Edges, including those past the cap on series.")
PENDING = _define("pending_events", "Accepted events whose tick is still open.")
WATERMARK_DELAY = _define("watermark_delay_seconds", "How far event time is behind the clock.")
REFRESHES = _define("refreshes_total", "Inferences of the network.")
REFRESH_AGE = _define("refresh_age_seconds", "Time since the last inference ended.")
REFRESH_DURATION = _define("refresh_duration_seconds", "How long the last inference took.")

INFO = _define("info", "1, with the address of the page for links.", "version", "page")
NETWORKS = _define("networks", "Networks that this process serves.")
HEALTHY = _define("healthy", "1 while /healthz passes.")
READY = _define("ready", "1 while /readyz passes.")
CONNECTED = _define("source_connected", "1 while the brokers answer.")
CONSUMER_LAG = _define("consumer_lag_records", "Records that are not read yet.", "partition")
CHECKPOINT_AGE = _define("checkpoint_age_seconds", "Time since the last good checkpoint.")
INCIDENTS = _define(
    "incidents_total", "Troubles around the daemon, such as a failed checkpoint.", "kind"
)
NOTIFICATIONS = _define(
    "notifications_total", "Alerts sent, failed (and tried again) or dropped.",
    "receiver", "outcome",
)  # fmt: skip
SERIES_LIMIT = _define("series_limit", "The cap on series that carry stream names.")
SERIES_OMITTED = _define("series_omitted", "Series that the cap left out of this scrape.")
