"""What the wall clock decides for one network: which partitions are idle, and when to refresh."""

import math
from collections import deque
from collections.abc import Mapping
from dataclasses import dataclass

# How long a record may take from its producer to us, while records on other partitions arrive.
GRACE_SECONDS = 5.0
# After an outage, producers come back one by one, each with what it has buffered.
RECOVERY_SECONDS = 30.0
QUIET_SECONDS = 1.0
STOPPED_TICKS = 3
CAUGHT_UP_RECORDS = 1000
# A feed that is never caught up is still refreshed, this many times less often.
BEHIND_FACTOR = 5
# Refreshes for a feed that is merely sparse take at most one part in this many of the time.
SPARSE_FACTOR = 10


class Idleness:
    """A partition is idle once it is caught up and has brought nothing for a while.

    Even then it only vouches for the event time that the others had reached that while ago.
    """

    def __init__(self, now: float) -> None:
        self._heard: dict[str, float] = {}
        self._marks: deque[tuple[float, float]] = deque([(-math.inf, -math.inf)])
        self._started = self._trusted_from = self.behind_since = now
        self._connected = False
        self.heard_at = self.caught_up_at = -math.inf
        self.drained = False

    def hear(self, partition: str, now: float) -> None:
        self._heard[partition] = self.heard_at = now

    def judge(
        self, lag: Mapping[str, int | None], clock: float, now: float, read: int = 0
    ) -> tuple[list[str], float]:
        """The busy partitions, and the event time that the idle ones vouch for.

        A fast feed is never quite drained: it is caught up if less is left than was just `read`.
        """
        known = [records for records in lag.values() if records is not None]
        answered = len(known) == len(lag) > 0
        self.drained = answered and not any(known)
        if answered:
            self._connected = True
            if sum(known) <= max(CAUGHT_UP_RECORDS, read):
                self.caught_up_at = self.behind_since = now
        elif self._connected or now - self._started > RECOVERY_SECONDS:
            self._trusted_from = now + RECOVERY_SECONDS
        if clock > self._marks[-1][1]:
            self._marks.append((now, clock))
        while len(self._marks) > 1 and self._marks[1][0] <= now - GRACE_SECONDS:
            self._marks.popleft()
        busy = [
            name
            for name, records in lag.items()
            if records != 0
            or now - max(self._heard.get(name, 0), self._trusted_from) < GRACE_SECONDS
        ]
        return busy, math.inf if len(busy) == len(lag) else self._marks[0][1]

    def behind(self, now: float) -> bool:
        return now - self.caught_up_at > GRACE_SECONDS

    def quiet_seconds(self, now: float) -> float:
        """For how long there has been nothing to read."""
        return now - self.heard_at if self.drained else 0.0


@dataclass
class Schedule:
    """When the next refresh is due. `version` counts whatever may change the network."""

    interval_seconds: float
    tick_seconds: float
    started: float
    seconds: float = 0.0
    version: int = 0
    clock: float = -math.inf
    complete: bool = True
    first: bool = True
    backlog: bool = False
    running: bool = False
    urgent: bool = False

    def begin(self, version: int, clock: float, complete: bool, now: float) -> None:
        """Note a refresh. It is `complete` if it reads the open ticks too."""
        self.backlog = not complete and self._has_backlog(clock, now)
        self.version, self.clock, self.complete = version, clock, complete
        self.started, self.running = now, True
        self.first = self.urgent = False

    def end(self, now: float) -> None:
        self.seconds, self.running = now - self.started, False

    def due(self, version: int, clock: float, idleness: Idleness, now: float) -> bool:
        if self.urgent:
            return True
        idle, since = self.feed_is_idle(version, clock, idleness, now), now - self.started
        if version == self.version and (self.complete or not idle):
            return False
        if idleness.behind(now):
            return since >= BEHIND_FACTOR * self.interval_seconds
        if since >= self.interval_seconds or (self.first and since >= GRACE_SECONDS):
            return True
        return idle and (self._has_backlog(clock, now) or since >= SPARSE_FACTOR * self.seconds)

    def feed_is_idle(self, version: int, clock: float, idleness: Idleness, now: float) -> bool:
        """Whether the feed has stopped or a backlog has been read, so that open ticks may be read.

        The pause between two scrapes is neither. The monitor takes each tick in once, so it
        would count open ticks half filled, and never watch them for alerts.
        """
        if version == self.version and self.complete:
            return True
        stopped = max(STOPPED_TICKS * self.tick_seconds, GRACE_SECONDS)
        patience = QUIET_SECONDS if self._has_backlog(clock, now) else stopped
        return idleness.quiet_seconds(now) >= patience

    def _has_backlog(self, clock: float, now: float) -> bool:
        """Whether event time has outrun the wall clock since the last complete refresh."""
        outrun = clock - self.clock > 2 * (now - self.started + self.tick_seconds)
        return self.first or self.backlog or outrun
