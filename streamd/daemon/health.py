"""Watching the daemon itself: is it blind, and what should the log say?"""

import logging
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from streamd.daemon.live import LiveNetwork
from streamd.diagnose.report import Alert, AlertKind
from streamd.timeline.intake import Tally

log = logging.getLogger(__name__)

PATIENCE_SECONDS = 300.0
STALE_STEPS = 10
LOG_SECONDS = 60.0
LEAST_RECORDS = 10


class Health:
    """`blind` and `obstacles` are as of the last check."""

    def __init__(self) -> None:
        self.blind: tuple[Alert, ...] = ()
        self.obstacles: tuple[str, ...] = ()
        self._started = self._connected_at = time.monotonic()
        self._counted: dict[LiveNetwork, Tally] = {}
        self._recent: deque[tuple[float, Counter[str]]] = deque()
        self._examples: dict[str, str] = {}
        self._unlogged: Counter[str] = Counter()
        self._logged_at: dict[str, float] = {}
        self._firing: dict[tuple[str, ...], Alert] = {}

    def check(
        self, networks: Sequence[LiveNetwork], connected: bool, faults: Sequence[str]
    ) -> None:
        now = time.monotonic()
        if connected:
            self._connected_at = now
        outcomes = self._outcomes(networks, now)
        self._log_rejections(now)
        refusing = self._refusing(outcomes, share=0.9)
        if refusing and not self.obstacles:
            log.error("%s", refusing)
        self.obstacles = (refusing,) if refusing else ()
        causes = {
            "stale": " ".join(faults) or self._stale(networks, now),
            "lagging": self._lagging(networks, now) if connected else "",
            "rejecting": self._refusing(outcomes, share=0.5),
        }
        since = {alert.source: alert.since for alert in self.blind}
        self.blind = tuple(
            Alert(
                AlertKind.BLIND,
                source=cause,
                target="",
                group="blind",
                since=since.get(cause, time.time()),
                summary=f"streamd is {cause}, so its network may be out of date.",
                evidence=evidence,
            )
            for cause, evidence in causes.items()
            if evidence
        )
        self._log_alerts(networks)

    def _outcomes(self, networks: Sequence[LiveNetwork], now: float) -> Counter[str]:
        """What became of the latest events. Old ones stop counting as new ones come."""
        new: Counter[str] = Counter()
        counted = {}
        for network in networks:
            counted[network] = tally = replace(network.timeline.tally)
            before = self._counted.get(network, network.restored)
            new["accepted"] += tally.accepted - before.accepted
            for reason, case in tally.rejected.items():
                if more := case.count - before.count(reason):
                    new[reason] += more
                    self._unlogged[reason] += more
                    self._examples[reason] = case.example
        self._counted = counted
        if new.total():
            self._recent.append((now, new))
        while self._recent and self._recent[0][0] < now - PATIENCE_SECONDS:
            self._recent.popleft()
        outcomes: Counter[str] = Counter()
        for at, counts in reversed(self._recent):
            if outcomes.total() >= LEAST_RECORDS and at < self._recent[-1][0] - LOG_SECONDS:
                break
            outcomes += counts
        return outcomes

    def _refusing(self, outcomes: Counter[str], share: float) -> str:
        total = outcomes.total()
        refused = total - outcomes["accepted"]
        if total < LEAST_RECORDS or refused <= share * total:
            return ""
        reason = max(outcomes.keys() - {"accepted"}, key=outcomes.__getitem__)
        return (
            f"{refused:,} of the last {total:,} records were rejected, most as {reason}: "
            f"{self._examples[reason]}. `streamd inspect` suggests settings for a topic."
        )

    def _stale(self, networks: Sequence[LiveNetwork], now: float) -> str:
        if now - self._connected_at > LOG_SECONDS:
            return f"Kafka has been out of reach for {now - self._connected_at:.0f} s."
        for schedule in (network.schedule for network in networks if network.schedule.running):
            if now - schedule.started > max(PATIENCE_SECONDS, 5 * schedule.interval_seconds):
                return f"A refresh has been running for {now - schedule.started:.0f} s."
        # Silence is normal for alarms, and a fault only for streams that are sampled.
        sampled = [n for n in networks if n.snapshot().network.evidence.panel.names]
        if not sampled:
            return ""
        silence = now - max(self._started, *(n.idleness.heard_at for n in sampled))
        patience = max(PATIENCE_SECONDS, STALE_STEPS * sampled[0].pipeline.settings.tick)
        return f"No event has been accepted for {silence:.0f} s." if silence > patience else ""

    def _lagging(self, networks: Sequence[LiveNetwork], now: float) -> str:
        behind = max((now - n.idleness.behind_since for n in networks), default=0.0)
        return (
            f"The consumer has not caught up for {behind:.0f} s."
            if behind > PATIENCE_SECONDS
            else ""
        )

    def _log_rejections(self, now: float) -> None:
        for reason, count in list(self._unlogged.items()):
            if now - self._logged_at.get(reason, -LOG_SECONDS) >= LOG_SECONDS:
                log.warning("Rejected %d as %s, such as: %r", count, reason, self._examples[reason])
                self._logged_at[reason] = now
                del self._unlogged[reason]

    def _log_alerts(self, networks: Sequence[LiveNetwork]) -> None:
        alerts = [("", alert) for alert in self.blind]
        alerts += [(n.name, alert) for n in networks for alert in n.snapshot().report.alerts]
        firing: dict[tuple[str, ...], Alert] = {
            (name, alert.kind, alert.source, alert.target): alert for name, alert in alerts
        }
        ours = {"", *(network.name for network in networks)}
        for key in sorted(firing.keys() ^ self._firing.keys()):
            place = f" in {key[0]!r}" if key[0] else ""
            if alert := firing.get(key):
                log.warning(
                    "Alert %s%s: %r", alert.kind, place, f"{alert.summary} {alert.evidence}"
                )
            elif key[0] in ours:
                log.info("Resolved %s%s: %r", key[1], place, self._firing[key].summary)
        self._firing = firing
