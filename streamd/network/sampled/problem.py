"""Everything that the search for one target's parents reads, and the features it tests."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamd.arrays import Ints
from streamd.network.findings import Rules
from streamd.network.sampled.baseline import Profile, Target, trailing
from streamd.network.sampled.cycles import Cycles
from streamd.network.sampled.imitation import Surroundings, bends, wanders
from streamd.network.sampled.regression import Matrix, Regression, energy
from streamd.network.sampled.screening import Term
from streamd.network.sampled.series import run_numbers
from streamd.network.sampled.trials import Model, Shape, Trial
from streamd.symbols.evidence import GAP, Panel

INTERACTION = 3
"""The last of the shapes: news, level, curve, and a curve for each last value of the target."""
_SHAPE_SHARES = np.array([0.1, 0.55, 0.25, 0.1])
_ROUNDING = 1e-7
"""Keeps rounding errors from passing for news where the baseline predicts exactly."""
_PAST_SPANS = np.array([1, 5, 20])
_FUTURE_SPANS = np.array([0, 3, 8, 24])
_ALARM_SPANS = np.array([0, 1, 2, 4, 8, 16, 48, 192])


@dataclass(frozen=True)
class Problem:
    """`profiles` holds the rows of the panel that have enough data to be tested.

    `segments` numbers the columns by stretches that each have their own level.
    """

    panel: Panel
    profiles: Mapping[int, Profile]
    rules: Rules
    segments: Ints

    @property
    def max_lag(self) -> int:
        return min(self.rules.max_lag_ticks, GAP - 1)

    @property
    def lags(self) -> range:
        return range(1, self.max_lag + 1)

    @property
    def threshold(self) -> float:
        """The p-value that Benjamini-Hochberg would ask of a network with an edge a stream."""
        pairs = max(self.rules.pairs, 1)
        return self.rules.false_discovery_rate / math.sqrt(pairs)


class Examiner:
    """Builds models of one target, and tests terms against them."""

    def __init__(self, problem: Problem, row: int) -> None:
        self.problem = problem
        self.row = row
        self.target = Target.of(problem.panel, problem.profiles[row].series, problem.segments)
        nearness = 1 / (np.array(problem.lags) + 3)
        self._lag_shares = nearness / nearness.sum()
        aspects = 1 if self.target.series.classes else 3
        self._log_tries = math.log(problem.max_lag * (INTERACTION + 1) * aspects)
        self.enough = self._log_tries - math.log(problem.threshold)

    def p_value(self, trial: Trial) -> float:
        """Allowing for every lag, shape and aspect that could have been tried on the pair."""
        return math.exp(min(self._log_tries - trial.surprise, 0.0))

    @cached_property
    def least_bits(self) -> float:
        """The smallest effect, scaled down for a target that holds less than a bit."""
        if not self.target.series.classes:
            return self.problem.rules.min_bits
        shares = self.target.outcomes.mean(axis=1)
        entropy = -float(shares @ np.log2(np.maximum(shares, 1e-12)))
        return self.problem.rules.min_bits * min(entropy, 1.0)

    def model(self, regression: Regression) -> Model:
        outcomes = self.target.outcomes if self.target.series.classes else None
        return Model(
            regression, outcomes, float(np.mean(np.square(regression.residual))) + _ROUNDING
        )

    def baseline(self, cycles: Cycles) -> Model:
        return self.model(self.target.baseline(cycles))

    def trial(self, model: Model, term: Term, enough: float = 0.0) -> Trial:
        return model.trial(*self._shaped(term), enough)

    def strict_p_values(self, model: Model, term: Term) -> tuple[float, float]:
        """Less what an unmeasured slow cause could imitate: if one shows, and in any case."""
        profile, columns = self.problem.profiles[term.source], self.target.columns
        series, runs = profile.series, run_numbers(self.problem.panel)
        levels = series.features(np.arange(len(runs)), series.coarse)
        level = model.coefficients(levels.take(columns - term.lag, axis=1)) @ levels
        if not series.classes:
            level = np.vstack([level, np.abs(profile.news)])
        past = trailing(level, runs, _PAST_SPANS).take(columns - term.lag, axis=1)
        future = trailing(level[:, ::-1].copy(), runs[::-1], _FUTURE_SPANS)[:, ::-1]
        past, future = map(model.regression.leftover, (past, future.take(columns, axis=1)))
        shaped = self._shaped(term)
        shown, suspected = map(
            self.p_value, model.strict_trials(*shaped, Surroundings(past, future))
        )
        ticks = self.target.ticks
        if shown <= self.problem.threshold and wanders(levels[0].take(columns - term.lag), ticks):
            unbent = self.p_value(model.extended(bends(ticks)).trial(*shaped))
            return max(shown, unbent), max(suspected, unbent)
        return shown, suspected

    def best_lag(self, model: Model, source: int, lags: Iterable[int]) -> tuple[Term, Trial]:
        best = Term(source, 1), Trial(-math.inf, 0)
        for term in (Term(source, lag) for lag in lags):
            trial = self.trial(model, term, enough=best[1].surprise)
            if trial.surprise > best[1].surprise:
                best = term, trial
        return best

    def bits(self, model: Model, term: Term, shape: int) -> float:
        """The information in just the features that were tested."""
        features, shapes = self._shaped(term)
        return model.bits(features[shapes[shape].features])

    def linear_lag(self, model: Model, source: int) -> Term:
        """The lag at which a source's level tells most given `model`, which tables cannot say."""
        series = self.problem.profiles[source].series
        level = series.features(np.arange(len(series.values)), 1)[0]
        lags = np.array(self.problem.lags)
        left = model.regression.leftover(level.take(self.target.columns - lags[:, None]))
        scores = energy(left @ model.responses[0].scores.T) / (energy(left) + 1e-9)
        return Term(source, int(lags[scores.argmax()]))

    def features(self, term: Term, shape: int) -> Matrix:
        """What a model takes in for a term: finer than what was tested, so that little leaks."""
        return self._features(term, fine=True, interacting=shape == INTERACTION)

    def history(self, source: int) -> Matrix:
        """An irregular source in this tick and over ever longer spans before it."""
        series = self.problem.profiles[source].series
        present = series.features(np.arange(len(series.values)), series.coarse)
        past = trailing(present, run_numbers(self.problem.panel), _ALARM_SPANS)
        return np.concatenate([present, past]).take(self.target.columns, axis=1)

    def _shaped(self, term: Term) -> tuple[Matrix, list[Shape]]:
        """Short lags and straight lines are commonest, so they get more of the error budget."""
        curve = 1 + self.problem.profiles[term.source].series.coarse
        parts = (slice(0, 1), slice(1, 2), slice(1, curve), slice(1, None))
        shares = self._lag_shares[term.lag - 1] * _SHAPE_SHARES
        handicaps = -np.log(shares * self.problem.max_lag * len(parts))
        shapes = list(map(Shape, parts, handicaps.tolist()))
        return self._features(term, fine=False, interacting=True), shapes

    def _features(self, term: Term, *, fine: bool, interacting: bool) -> Matrix:
        profile = self.problem.profiles[term.source]
        series, columns = profile.series, self.target.columns - term.lag
        levels = series.features(columns, None if fine else series.coarse)
        parts = [profile.news.take(columns)[None], levels]
        if interacting:
            both_numbers = not (series.classes or self.target.series.classes)
            varying = levels[: 1 if both_numbers else series.coarse]
            parts += [varying * modifier for modifier in self.target.modifiers]
        return np.concatenate(parts)
