"""A line in the log for each alert that fires or is resolved."""

import logging
from collections.abc import Sequence

from streamd.daemon.live import LiveNetwork
from streamd.diagnose.report import Alert

log = logging.getLogger(__name__)


class AlertLog:
    def __init__(self) -> None:
        self._firing: dict[tuple[str, ...], Alert] = {}

    def update(self, networks: Sequence[LiveNetwork], blind: Sequence[Alert]) -> None:
        alerts = [("", alert) for alert in blind]
        alerts += [(n.name, alert) for n in networks for alert in n.result.report.alerts]
        firing: dict[tuple[str, ...], Alert] = {
            (name, alert.kind, alert.source, alert.target): alert for name, alert in alerts
        }
        # The alerts of a network that was handed over are not resolved.
        ours = {"", *(network.name for network in networks)}
        for key in sorted(firing.keys() ^ self._firing.keys()):
            place = f" in {key[0]!r}" if key[0] else ""
            if alert := firing.get(key):
                words = f"{alert.summary} {alert.evidence}"
                log.warning("Alert %s%s: %r", alert.kind, place, words)
            elif key[0] in ours:
                log.info("Resolved %s%s: %r", key[1], place, self._firing[key].summary)
        self._firing = firing
