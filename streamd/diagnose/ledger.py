"""Each pair's running total of influence, and its recent timeline."""

from collections.abc import Mapping

import numpy as np

from streamd.diagnose.report import Influence
from streamd.influence.design import ALWAYS
from streamd.influence.study import Measured, Meter, Pair, sum_by_tick

POINTS = 512

Totals = Mapping[Pair, tuple[float, int]]
"""Each pair's bits so far, and the last tick that they include."""


class Ledger:
    """The account of one meter's pairs. A point of the timeline is the mean of `stride` ticks."""

    def __init__(self, meter: Meter, totals: Totals, stride: int = 1) -> None:
        self.meter, self._stride = meter, stride
        self._pairs = [study.pair for study in meter.studies]
        known = [totals.get(pair, (0.0, ALWAYS)) for pair in self._pairs]
        self._total = np.array([bits for bits, _ in known], float)
        self._counted = np.array([tick for _, tick in known], np.int64)
        self._latest = np.zeros(len(known))
        self._timeline = np.zeros((len(known), POINTS))
        self._first, self._last = -ALWAYS, ALWAYS

    def move_to(self, tick: int) -> None:
        """Make this the latest tick. What is then added must not lie beyond it."""
        self._counted = np.maximum(self._counted, self._last)
        fresh = min(tick // self._stride - self._last // self._stride, POINTS)
        self._timeline = np.pad(self._timeline[:, fresh:], ((0, 0), (0, fresh)))
        self._latest[:] = 0
        self._last = tick

    def add(self, measured: Measured) -> None:
        rows, ticks, bits, _ = measured
        if not len(ticks):
            return
        self._total[rows] += bits.sum(axis=1, where=ticks > self._counted[rows, None])
        if ticks[-1] == self._last:
            self._latest[rows] = bits[:, -1]
        points = ticks // self._stride - (self._last // self._stride - POINTS + 1)
        shown = slice(int(np.searchsorted(points, 0)), None)
        points, (sums,) = sum_by_tick(points[shown], bits[:, shown])
        self._timeline[rows, points] += sums / self._stride
        self._first = min(self._first, int(ticks[0]))

    def totals(self) -> Totals:
        counted = np.maximum(self._counted, self._last).tolist()
        return dict(zip(self._pairs, zip(self._total.tolist(), counted, strict=True), strict=True))

    def report(self, tick_seconds: float) -> dict[Pair, Influence]:
        newest = self._last // self._stride
        shown = min(max(newest - self._first // self._stride + 1, 0), POINTS)
        time = np.arange(newest + 1 - shown, newest + 1, dtype=float) * (
            self._stride * tick_seconds
        )
        numbers = (each.tolist() for each in (self._latest, self._total, self.meter.regret))
        rows = zip(self._pairs, *numbers, self._timeline[:, POINTS - shown :], strict=True)
        return {
            pair: Influence(latest, total, regret, time, bits)
            for pair, latest, total, regret, bits in rows
        }
