"""Alerts as receivers see them, and the changes between one board and the next."""

import hashlib
import socket
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from streamd.diagnose.report import Alert, AlertKind
from streamd.export.text import encodable, to_json
from streamd.snapshot import Board


@dataclass(frozen=True)
class Notice:
    """One spell of one alert. Its times are on the wall clock, as receivers expect.

    `network` is None for an alert about streamd itself.
    """

    id: str
    network: str | None
    alert: Alert
    labels: Mapping[str, str]
    url: str
    started_at: float
    resolved_at: float | None = None

    @property
    def firing(self) -> bool:
        return self.resolved_at is None

    def document(self) -> dict[str, Any]:
        """What webhooks and Kafka are sent."""
        return {
            "id": self.id,
            "status": "firing" if self.firing else "resolved",
            "labels": self.labels,
            "summary": self.alert.summary,
            "evidence": self.alert.evidence,
            "url": self.url,
            "since": self.alert.since,
            "started_at": rfc3339(self.started_at),
            "resolved_at": None if self.resolved_at is None else rfc3339(self.resolved_at),
        }


def rfc3339(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds")


class Tracker:
    """Remembers what is firing, so that it can tell what a new board changes."""

    def __init__(self, page_url: str, labels: Mapping[str, str]) -> None:
        self._page_url = page_url.rstrip("/")
        self._labels = labels
        self.firing: dict[str, Notice] = {}

    def update(self, board: Board, now: float) -> list[Notice]:
        """The alerts that began or ended.

        Those of a network that has left, or is not inferred yet, are let go without being
        resolved: its next owner knows whether they still hold.
        """
        current: dict[str, Notice] = {}
        changes = []
        for network, alert in _alerts_of(board):
            notice = self._notice(network, alert, now)
            if known := self.firing.get(notice.id):
                notice = replace(known, alert=alert)
            else:
                changes.append(notice)
            current[notice.id] = notice
        for notice in self.firing.values():
            if notice.id not in current and _speaks_for(board, notice.network):
                changes.append(replace(notice, resolved_at=max(now, notice.started_at)))
        self.firing = current
        return changes

    def _notice(self, network: str | None, alert: Alert, now: float) -> Notice:
        if alert.kind is AlertKind.BLIND:
            # Each replica is blind on its own, whereas a network's alerts follow the network.
            defaults = {"severity": "critical", "instance": socket.gethostname()}
            subject = {"cause": alert.source}
            place = {"tab": "status"}
        else:
            defaults = {"severity": "warning"}
            subject = place = {"source": alert.source, "target": alert.target}
        if network:
            subject, place = {**subject, "network": network}, {**place, "network": network}
        name = "Streamd" + alert.kind.title().replace("_", "")
        labels = {**defaults, **self._labels, **subject, "alertname": name, "kind": alert.kind}
        identity = hashlib.sha256(to_json(sorted(labels.items())).encode()).hexdigest()[:16]
        if alert.kind is not AlertKind.BLIND:
            labels["group"] = alert.group
        fragment = urlencode({key: encodable(value) for key, value in place.items()})
        return Notice(identity, network, alert, labels, f"{self._page_url}/#{fragment}", now)


def _speaks_for(board: Board, network: str | None) -> bool:
    if network is None:
        return True
    return network in board.networks and board.networks[network].refreshed_at is not None


def _alerts_of(board: Board) -> Iterator[tuple[str | None, Alert]]:
    yield from ((None, alert) for alert in board.blind)
    for name, snapshot in board.networks.items():
        if _speaks_for(board, name):
            yield from ((name, alert) for alert in snapshot.report.alerts)
