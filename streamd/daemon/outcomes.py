"""What has lately become of the events, with rejections logged at a limited rate."""

import logging
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import replace

from streamd.daemon.live import LiveNetwork
from streamd.timeline.intake import Tally

log = logging.getLogger(__name__)

ACCEPTED = "accepted"
LOG_SECONDS = 60.0
# Shares are taken over the last minute of events, or further back if that holds too few.
RECENT_SECONDS = 60.0
LEAST_RECORDS = 10
FORGET_SECONDS = 300.0


class Outcomes:
    def __init__(self) -> None:
        self._counted: dict[LiveNetwork, Tally] = {}
        self._history: deque[tuple[float, Counter[str]]] = deque()
        self._recent: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._unlogged: Counter[str] = Counter()
        self._logged_at: dict[str, float] = {}

    def update(self, networks: Sequence[LiveNetwork], now: float) -> None:
        if new := self._since_last_update(networks):
            self._history.append((now, new))
        while self._history and self._history[0][0] < now - FORGET_SECONDS:
            self._history.popleft()
        self._recent = Counter()
        for at, counts in reversed(self._history):
            if self._recent.total() >= LEAST_RECORDS and at < self._history[-1][0] - RECENT_SECONDS:
                break
            self._recent += counts
        self._log_rejections(now)

    def refusing(self, share: float) -> str:
        """A sentence if more than this share of the recent records was rejected, or ""."""
        total = self._recent.total()
        refused = total - self._recent[ACCEPTED]
        if total < LEAST_RECORDS or refused <= share * total:
            return ""
        reason = max(self._recent.keys() - {ACCEPTED}, key=self._recent.__getitem__)
        return (
            f"{refused:,} of the last {total:,} records were rejected, most as {reason}: "
            f"{self._examples[reason]}. `streamd inspect` suggests settings for a topic."
        )

    def _since_last_update(self, networks: Sequence[LiveNetwork]) -> Counter[str]:
        new: Counter[str] = Counter()
        counted = {network: replace(network.timeline.tally) for network in networks}
        for network, tally in counted.items():
            before = self._counted.get(network, network.restored)
            new[ACCEPTED] += tally.accepted - before.accepted
            for reason, case in tally.rejected.items():
                if more := case.count - before.count(reason):
                    new[reason] += more
                    self._unlogged[reason] += more
                    self._examples[reason] = case.example
        self._counted = counted
        return +new

    def _log_rejections(self, now: float) -> None:
        for reason, count in list(self._unlogged.items()):
            if now - self._logged_at.get(reason, -LOG_SECONDS) >= LOG_SECONDS:
                log.warning("Rejected %d as %s, such as: %r", count, reason, self._examples[reason])
                self._logged_at[reason] = now
                del self._unlogged[reason]
