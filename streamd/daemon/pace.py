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
        self._trusted_from = self.behind_since = now
        self.connected = False
        self.heard_at = self.caught_up_at = -math.inf
        self.drained = False

    def hear(self, partition: str, now: float) -> None:
        self._heard[partition] = self.heard_at = now

    def judge(
        self, lag: Mapping[str, int | None], clock: float, now: float
    ) -> tuple[list[str], float]:
        """The busy partitions, and the event time that the idle ones vouch for."""
        known = [records for records in lag.values() if records is not None]
        if len(known) == len(lag) > 0:
            self.connected = True
            if sum(known) <= CAUGHT_UP_RECORDS:
                self.caught_up_at = self.behind_since = now
        elif self.connected:
            self._trusted_from = now + RECOVERY_SECONDS
        self.drained = len(known) == len(lag) > 0 and not any(known)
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
        return busy, math.inf if len(busy) == len(lag) > 0 else self._marks[0][1]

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
    running: bool = False
    urgent: bool = False

    def begin(self, version: int, clock: float, complete: bool, now: float) -> None:
        """Note a refresh. It is `complete` if it reads the open ticks too."""
        self.version, self.clock, self.complete = version, clock, complete
        self.started, self.running = now, True
        self.first = self.urgent = False

    def end(self, now: float) -> None:
        self.seconds, self.running = now - self.started, False

    def due(self, version: int, clock: float, idleness: Idleness, now: float) -> bool:
        quiet, since = idleness.quiet_seconds(now), now - self.started
        if self.urgent:
            return True
        if version == self.version and (self.complete or quiet < QUIET_SECONDS):
            return False
        if idleness.behind(now):
            return since >= BEHIND_FACTOR * self.interval_seconds
        if since >= self.interval_seconds or (self.first and since >= GRACE_SECONDS):
            return True
        backlog = (
            self.first or not self.complete or clock - self.clock > 2 * (since + self.tick_seconds)
        )
        if backlog:
            return quiet >= QUIET_SECONDS
        stopped = quiet >= max(3 * self.tick_seconds, GRACE_SECONDS)
        return stopped and since >= SPARSE_FACTOR * self.seconds
