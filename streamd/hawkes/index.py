"""Alarms as sorted integer keys, so that counting those at some delay is one merge."""

from dataclasses import dataclass

import numpy as np

from streamd.arrays import Bools, Floats, Ids, Ints
from streamd.errors import UserError
from streamd.hawkes.log import AlarmLog, Neighbours
from streamd.kernel import kernel

OWN, LINKED = 0, 1
"""The two sides from which an alarm acts: its own entity, and a linked one."""
UNITS = 1000
"""Key units in the shortest delay bin. Times closer than one unit are ties."""
FARTHEST = 2**16 * UNITS
MAX_ECHOES = 10_000_000
"""How many times in all alarms may be counted on a neighbour."""


@dataclass(frozen=True)
class Keyed:
    """Alarms sorted by the entity on which they act, then by time, with their rows in the log."""

    keys: Ints
    rows: Ids

    def take(self, chosen: Ints | Bools) -> "Keyed":
        return Keyed(self.keys[chosen], self.rows[chosen])


class AlarmIndex:
    """A log, arranged to count the alarms of a stream in bins of delay before any moment.

    Bin k holds the delays above `edges[k]` and up to `edges[k + 1]`, so ties are in none.
    The stream number `any` stands for all streams together.
    """

    def __init__(self, log: AlarmLog, edges: Floats) -> None:
        self.log, self.edges = log, edges
        self.any = len(log.names)
        self.unit = edges[1] / UNITS
        self.origin = float(log.time.min()) if len(log) else 0.0
        self.offsets = self.in_units(edges)
        length = (float(log.time.max(initial=self.origin)) - self.origin) / self.unit
        # Entities lie so far apart that no window of delays reaches from one to the next.
        self.stride = round(length) + 4 * int(self.offsets[-1]) + FARTHEST
        if self.stride * len(log.entities) >= 2**62:
            raise UserError(f"the alarms span too long a time for bins of {edges[1]:g} s")
        self.moments = self.in_units(log.time - self.origin)
        self.totals = np.bincount(log.entity, minlength=len(log.entities))
        self.neighbours = _affordable_neighbours(log)
        rows = np.arange(len(log))
        self._sides = [self._arrange(rows, log.entity)]
        if self.neighbours.degree.any():
            self._sides.append(self._arrange(*self.neighbours.spread(log.entity)))

    @property
    def sides(self) -> int:
        return len(self._sides)

    def in_units(self, seconds: Floats) -> Ints:
        return np.asarray(np.rint(seconds / self.unit), np.int64)

    def of(self, stream: int, side: int = OWN) -> Keyed:
        return self._sides[side][stream]

    def onsets(self, stream: int) -> Keyed:
        """The stream's watched alarms. Those that share an entity and a time stamp are one."""
        own = self.of(stream)
        kept = (np.diff(own.keys, prepend=-1) > 0) & self.log.covers(self.log.time[own.rows])
        return own.take(kept)

    def counts(self, stream: int, keys: Ints, offsets: Ints) -> Floats:
        """The stream's alarms in each bin before each sorted key: a row for each side and bin."""
        return np.vstack([count_between(side[stream].keys, keys, offsets) for side in self._sides])

    def _arrange(self, rows: Ints, entity: Ids | Ints) -> list[Keyed]:
        keys = entity.astype(np.int64) * self.stride + self.moments[rows]
        order = np.argsort(keys, kind="stable")
        together = Keyed(keys[order], rows[order].astype(np.int32))
        stream = self.log.stream[together.rows]
        order = np.argsort(stream, kind="stable")
        cuts = np.cumsum(np.bincount(stream, minlength=self.any))
        return [*map(together.take, np.split(order, cuts)[:-1]), together]


def delay_edges(step_seconds: float, tick_seconds: float, max_delay_seconds: float) -> Floats:
    """Bins that double in width, from a second (or a shorter tick) to the longest delay.

    Coarse time stamps widen the first bin to their step: bins that held unequal shares of the
    possible delays would show peaks that are not there.
    """
    first = max(min(tick_seconds, 1.0), step_seconds)
    doublings = max(1, int(np.ceil(np.log2(max_delay_seconds / first))))
    return np.concatenate([[0.0], first * 2.0 ** np.arange(doublings + 1)])


def resolution(log: AlarmLog, tick_seconds: float) -> float:
    """The longest step of which all differences between time stamps are multiples."""
    unit = min(tick_seconds, 1.0) / UNITS
    steps = np.rint((log.time - log.time[:1]) / unit).clip(-(2**62), 2**62)
    return max(1, int(np.gcd.reduce(steps.astype(np.int64)))) * unit


def _affordable_neighbours(log: AlarmLog) -> Neighbours:
    """The links, without those of the largest hubs if alarms would echo along too many."""
    links = log.links
    while True:
        neighbours = Neighbours(links, len(log.entities))
        degree = neighbours.degree
        if degree[log.entity].sum() <= MAX_ECHOES:
            return neighbours
        links = links[degree[links].max(axis=1) < 0.8 * degree.max()]


@kernel
def count_between(keys: Ints, queries: Ints, offsets: Ints) -> Floats:
    """`out[k, n]` counts the keys with `offsets[k] < queries[n] - key <= offsets[k + 1]`.

    All three are sorted.
    """
    bins = len(offsets) - 1
    out = np.zeros((bins, len(queries)))
    older = np.zeros(bins + 2, np.int64)
    for n in range(len(queries)):
        for k in range(bins, -1, -1):
            at = max(older[k], older[k + 1])
            while at < len(keys) and keys[at] < queries[n] - offsets[k]:
                at += 1
            older[k] = at
            if k < bins:
                out[k, n] = at - older[k + 1]
            if at == len(keys) or keys[at] >= queries[n] - offsets[0]:
                break
    return out
