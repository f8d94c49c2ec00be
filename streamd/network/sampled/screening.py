"""Shortlists of sources and lags for one target, from count tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from streamd.arrays import MISSING, Bools, Floats, Ints, Symbols
from streamd.counts.dependence import dependence
from streamd.counts.planes import Counts, Planes, advanced, count, pack, stratified
from streamd.network.sampled.baseline import Profile, Target
from streamd.network.sampled.regression import Matrix, energy
from streamd.network.sampled.series import quantiles, spread
from streamd.network.sampled.trials import Model

SHORTLIST = 6
"""The most sources that one kind of table nominates at a time."""
_NEAR_SHORTLIST = 2
_OUTLIER = 4.5
_SLOW = 0.9
_STEP = 8
_PROMISING = 16.0


@dataclass(frozen=True, order=True)
class Term:
    """A row of the panel, some ticks back."""

    source: int
    lag: int


@dataclass(frozen=True)
class Screen:
    """Every source in `rows` twice as bit planes: the symbols of its level, then of its news.

    Levels show links of any shape, and news shows those whose source has memory or a cycle.
    `steps` holds the level of each of the `slow_rows` before every eighth column.
    """

    rows: Ints
    planes: Planes
    slow_rows: Ints
    steps: Matrix
    columns: int
    max_lag: int

    @classmethod
    def of(cls, profiles: Mapping[int, Profile], columns: int, max_lag: int) -> Self:
        levels, news = [], []
        for profile in profiles.values():
            seen = np.flatnonzero(profile.series.seen)
            values = profile.series.values[seen]
            symbols = values.astype(np.int8) if profile.series.classes else _quarters(values)
            levels.append(_planes(symbols, seen, columns))
            news.append(_planes(_quarters(profile.news[seen]), seen, columns))
        slow = {row: p.series for row, p in profiles.items() if p.series.memory > _SLOW}
        before = np.arange(0, columns, _STEP) - 1
        steps = np.array([series.features(before, 1)[0] for series in slow.values()], np.float32)
        rows, slow_rows = (np.array(list(chosen), np.int64) for chosen in (profiles, slow))
        return cls(rows, np.stack(levels + news), slow_rows, steps, columns, max_lag)

    def near(self, tables: Counts, allowed: Bools) -> list[Term]:
        """Nominations from the running tables of near lags, given the target's last symbol."""
        scores = dependence(tables[: self.max_lag], self.columns)[:, self.rows]
        return self._best(scores, allowed)[:_NEAR_SHORTLIST]

    def far(self, target: Target, model: Model, allowed: Bools) -> list[list[Term]]:
        """Nominations at every lag, by level and by news, for what `model` leaves unexplained."""
        lagged = advanced(self._unexplained(target, model), self.max_lag)
        scores = dependence(count(self.planes, lagged), self.columns)
        return [self._best(half, allowed) for half in np.split(scores, 2, axis=1)]

    def slow(self, target: Target, model: Model, allowed: Bools) -> list[int]:
        """Slow sources that predict the target given its model, by a regression on their steps.

        Tables miss these when the target's own past already holds most of the source's level.
        """
        if not len(self.slow_rows):
            return []
        fit, scores = model.regression, model.responses[0].scores
        rows = np.concatenate([scores, fit.weights[None], fit.basis]) * fit.weights
        steps, starts = np.unique(target.columns // _STEP, return_index=True)
        gains, sizes, spanned = np.split(
            np.add.reduceat(rows, starts, axis=1), [len(scores), len(scores) + 1]
        )
        best = np.zeros(len(self.slow_rows))
        for back in range(0, self.max_lag // _STEP or 1, 2):
            levels = self.steps.take(steps - back, axis=1)
            whole = (levels * levels) @ sizes[0]
            left = np.maximum(whole - energy(levels @ spanned.T), 1e-4 * whole + 1e-9)
            best = np.maximum(best, energy(levels @ gains.T) / left - len(scores))
        best[~allowed[self.slow_rows]] = 0
        top = np.argsort(-best, kind="stable")[:_NEAR_SHORTLIST]
        return [int(self.slow_rows[k]) for k in top if best[k] > _PROMISING]

    def _unexplained(self, target: Target, model: Model) -> Planes:
        """A number's errors as symbols, or a status's symbols split by its last one."""
        series, columns = target.series, target.columns
        if not series.classes:
            return _planes(_quarters(model.errors[0]), columns, self.columns)[None]
        now, last = (
            _planes(series.values[at].astype(np.int8), columns, self.columns)
            for at in (columns, columns - 1)
        )
        return stratified(now, last)[: series.classes]

    def _best(self, scores: Floats, allowed: Bools) -> list[Term]:
        """The top sources at their best lags, if they beat about the best that chance gives."""
        best = np.where(allowed[self.rows], scores.max(axis=0), 0)
        chance = np.sqrt(2 * np.log(len(self.rows) * self.max_lag)) - 0.5
        top = [k for k in np.argsort(-best, kind="stable")[:SHORTLIST] if best[k] > chance]
        return [Term(int(self.rows[k]), int(scores[:, k].argmax()) + 1) for k in top]


def _planes(symbols: Symbols, at: Ints, columns: int) -> Planes:
    row = np.full(columns, MISSING, np.int8)
    row[at] = symbols
    return pack(row)


def _quarters(values: Matrix) -> Symbols:
    """Four symbols that keep the tails apart; rare spikes, if any, have the last to themselves."""
    low, lower, middle, upper, high = quantiles(values, (0.14, 0.27, 0.5, 0.73, 0.86))
    spikes = np.abs(values - middle) > _OUTLIER * spread(values - middle)
    if np.count_nonzero(spikes) > 4:
        return np.where(spikes, 3, (values >= lower).astype(np.int8) + (values > upper))
    return (values >= low).astype(np.int8) + (values > middle) + (values > high)
