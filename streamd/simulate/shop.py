"""The telemetry of a small web shop, whose dependencies change while it runs."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from streamd.arrays import Bools, Floats
from streamd.errors import UserError
from streamd.simulate.checks import affordable, seeded, within
from streamd.simulate.dynamics import Dependency, Process, Signal
from streamd.simulate.result import START, Edges, Simulation

APPEARS = ("payments.latency_ms", "checkout.latency_ms")
"""The link that is absent until the first change."""
VANISHES = ("cache.hit_percent", "db.latency_ms")
"""The link that is present until the first change."""

_SIGNALS = (
    Signal("api.errors_total", "counter", 0.3, 12, 1),
    Signal("api.latency_ms", "gauge", 0.4, 120, 6),
    Signal("api.requests_total", "counter", 0.6, 800, 40),
    Signal("cache.hit_percent", "gauge", 0.6, 85, 1.2),
    Signal("checkout.latency_ms", "gauge", 0.4, 340, 15),
    Signal("db.cpu_percent", "gauge", 0.5, 45, 3),
    Signal("db.latency_ms", "gauge", 0.4, 18, 1),
    Signal("payments.latency_ms", "gauge", 0.5, 210, 12),
    Signal("queue.depth", "gauge", 0.6, 400, 20),
    Signal("workers.state", "status", 0.3),
)
_LINKS = (
    Dependency("api.requests_total", "db.cpu_percent", 1, 0.9),
    Dependency("api.requests_total", "queue.depth", 2, 0.8),
    Dependency("db.cpu_percent", "db.latency_ms", 1, 0.9),
    Dependency("db.latency_ms", "api.latency_ms", 2, 1.0),
    Dependency("api.latency_ms", "api.errors_total", 1, 0.9),
    Dependency("api.latency_ms", "checkout.latency_ms", 1, 0.8),
    Dependency("queue.depth", "workers.state", 1, 1.0),
    Dependency(*VANISHES, 1, -1.1),
    Dependency(*APPEARS, 1, 1.1),
)
_PAIRS = [(link.source, link.target) for link in _LINKS]
_LOAD = {"api.requests_total": 1.5, "payments.latency_ms": 0.7, "cache.hit_percent": -0.5}
_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class Fault:
    """Something outside pushes `stream` up by `size` times its spread, from `tick` on."""

    stream: str
    tick: int
    ticks: int = 60
    size: float = 4.0


class Service:
    """An endless feed of ten streams under a daily load cycle, drawn a chunk at a time.

    At each tick in `changes`, which may be as long a `range` as you like, `APPEARS` and
    `VANISHES` trade places. The events do not depend on the sizes of the chunks.

    >>> feed = Service(changes=[100])
    >>> APPEARS in feed.draw(100).truth, APPEARS in feed.draw(100).truth
    (False, True)
    """

    def __init__(
        self,
        seed: int = 0,
        *,
        start: float = START,
        tick_seconds: float = 10.0,
        changes: Sequence[int] = (1500,),
        faults: Sequence[Fault] = (),
    ) -> None:
        within(0, start=start)
        within(0.001, tick_seconds=tick_seconds)
        self.start, self.tick_seconds, self.tick = start, tick_seconds, 0
        self._changes = changes if isinstance(changes, range) else sorted(changes)
        self._faults = faults
        self._rng = seeded(seed)
        self._process = Process(self._rng, _SIGNALS, _LINKS)
        self.streams = self._process.names
        for fault in faults:
            if fault.stream not in self.streams:
                known = ", ".join(self.streams)
                raise UserError(f"a fault names {fault.stream!r}, but the streams are {known}")

    @property
    def time(self) -> float:
        """When the next sample is due."""
        return self.start + self.tick * self.tick_seconds

    def truth_at(self, tick: int) -> Edges:
        return frozenset(compress(_PAIRS, self._active(tick)))

    def draw(self, ticks: int) -> Simulation:
        """The next `ticks` samples of each stream. Its truth is every link that acted in them."""
        within(1, ticks=ticks)
        affordable(ticks * len(_SIGNALS), "so many ticks")
        first, stop = self.tick, self.tick + ticks
        changes = self._changes
        inside = changes[bisect_right(changes, first) : bisect_right(changes, stop - 1)]
        begins = [first, *inside]
        readings = np.concatenate(list(map(self._readings, begins, [*inside, stop])))
        self.tick = stop
        times = self.start + self.tick_seconds * np.arange(first, stop, dtype=np.float64)
        truth = frozenset().union(*map(self.truth_at, begins))
        lags = {
            pair: link.lag * self.tick_seconds
            for pair, link in zip(_PAIRS, _LINKS, strict=True)
            if pair in truth
        }
        events = self._process.events(times, readings)
        return Simulation(events, truth, self.tick_seconds, lags=lags)

    def _active(self, tick: int) -> Bools:
        absent = VANISHES if bisect_right(self._changes, tick) % 2 else APPEARS
        return np.array([pair != absent for pair in _PAIRS])

    def _readings(self, first: int, stop: int) -> Floats:
        tick = np.arange(first, stop)
        load = np.sin(2 * np.pi * tick * self.tick_seconds / _DAY_SECONDS)
        drive = np.outer(load, [_LOAD.get(name, 0.0) for name in self.streams])
        for fault in self._faults:
            lasting = (fault.tick <= tick) & (tick < fault.tick + fault.ticks)
            drive[lasting, self.streams.index(fault.stream)] += fault.size
        noise = self._rng.standard_normal(drive.shape)
        return self._process.advance(noise, drive, self.tick_seconds, self._active(first))


def service(
    seed: int = 0,
    *,
    ticks: int = 3000,
    start: float = START,
    tick_seconds: float = 10.0,
    changes: Sequence[int] = (1500,),
    faults: Sequence[Fault] = (),
) -> Simulation:
    """The first `ticks` ticks of a `Service`."""
    feed = Service(seed, start=start, tick_seconds=tick_seconds, changes=changes, faults=faults)
    return feed.draw(ticks)
