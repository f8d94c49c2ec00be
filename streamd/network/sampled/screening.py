"""Shortlists of sources and lags for one target, from count tables."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np

from streamd.arrays import MISSING, Bools, Floats, Ints, Symbols
from streamd.counts.dependence import dependence
from streamd.counts.planes import Counts, Planes, advanced, count, pack, stratified
from streamd.network.sampled.baseline import Profile, Target, trailing
from streamd.network.sampled.regression import Matrix
from streamd.network.sampled.series import quantiles, spread
from streamd.network.sampled.trials import Model

SHORTLIST = 6
"""The most sources that one kind of table nominates at a time."""
_NEAR_SHORTLIST = 2
_OUTLIER = 4.5
_SLOW = 0.9
_RECENT = np.array([0, 8])


@dataclass(frozen=True, order=True)
class Term:
    """A row of the panel, some ticks back."""

    source: int
    lag: int


@dataclass(frozen=True)
class Screen:
    """The sources as bit planes, in up to three views, each named by its row in `rows`.

    Levels show links of any shape. News shows those whose source moves slowly or with a cycle,
    and recent moves those in which both streams are slow. `views` bounds the three parts.
    """

    rows: Ints
    planes: Planes
    views: Ints
    columns: int
    max_lag: int

    @classmethod
    def of(cls, profiles: Mapping[int, Profile], runs: Ints, max_lag: int) -> Self:
        views: list[dict[int, Planes]] = [{}, {}, {}]
        for row, profile in profiles.items():
            seen = np.flatnonzero(profile.series.seen)
            for view, symbols in zip(views, _views(profile, seen, runs), strict=False):
                view[row] = _planes(symbols, seen, len(runs))
        rows = np.array([row for view in views for row in view])
        planes = np.stack([planes for view in views for planes in view.values()])
        return cls(rows, planes, np.cumsum([0, *map(len, views)]), len(runs), max_lag)

    def near(self, tables: Counts, allowed: Bools) -> list[Term]:
        """Nominations from the running tables of near lags, given the target's last symbol."""
        rows = self.rows[: self.views[1]]
        scores = dependence(tables[: self.max_lag], self.columns)[:, rows]
        return self._best(scores, rows, allowed)[:_NEAR_SHORTLIST]

    def far(self, target: Target, model: Model, allowed: Bools) -> list[list[Term]]:
        """Nominations at every lag, from each view, for what `model` leaves unexplained."""
        lagged = advanced(self._unexplained(target, model), self.max_lag)
        scores = dependence(count(self.planes, lagged), self.columns)
        views = (slice(*bounds) for bounds in pairwise(self.views))
        return [self._best(scores[:, view], self.rows[view], allowed) for view in views]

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

    def _best(self, scores: Floats, rows: Ints, allowed: Bools) -> list[Term]:
        """The top sources at their best lags, if they beat about the best that chance gives."""
        best = np.where(allowed[rows], scores.max(axis=0), 0)
        chance = np.sqrt(2 * np.log(self.views[1] * self.max_lag)) - 0.8
        top = [k for k in np.argsort(-best, kind="stable")[:SHORTLIST] if best[k] > chance]
        return [Term(int(rows[k]), int(scores[:, k].argmax()) + 1) for k in top]


def _views(profile: Profile, seen: Ints, runs: Ints) -> Iterator[Symbols]:
    values = profile.series.values[seen]
    yield values.astype(np.int8) if profile.series.classes else _quarters(values)
    yield _quarters(profile.news[seen])
    if profile.series.memory > _SLOW:
        yield _quarters(trailing(profile.news[None, seen], runs[seen], _RECENT)[0])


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
