"""The conditional test: do some features predict what a regression leaves unexplained?

A score test gives each shape of link a chi-squared statistic. `Response.confirmed` and
`Surroundings.unimitated` then lower it for the ways in which telemetry breaks that test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from streamd.arrays import Floats
from streamd.network.sampled.chi_squared import squared, surprise
from streamd.network.sampled.imitation import Surroundings
from streamd.network.sampled.regression import Matrix, Regression, energy, whitener
from streamd.network.sampled.series import spread

_OUTLIER = 3.0
_SPIKE = 4.5
_FEWEST_SPIKES = 6
_MOST_MIXTURES = 2
_TILTS = (0.3, 0.5, 0.75, 1.1, 1.6, 2.4, 3.6)
_UNWEIGHTED = np.float32(1)
_EPISODE = 8
"""Samples over which evidence may hang together, as in one burst or after one level shift."""
_WORTH_OF_A_COINCIDENCE = 4.0
"""The most chi-squared that one episode of rare events can give."""
_RESOLUTION = 1e-3
"""Errors under this share of the baseline's variance count as an exact fit."""


@dataclass(frozen=True)
class Response:
    """One aspect of a target that is still unexplained.

    `scores` is `residual` as uncorrelated rows of unit variance. `outcomes` holds the
    indicators of a categorical aspect, whose likelihood is then known. `residual` has been
    multiplied by `weights`.
    """

    residual: Matrix
    scores: Matrix
    outcomes: Matrix | None
    weights: Matrix | np.float32 = _UNWEIGHTED

    @classmethod
    def of(cls, residual: Matrix, freedom: int, floor: float, outcomes: Matrix | None) -> Self:
        # Indicators sum to one, so the first says nothing that the others do not.
        free = residual if outcomes is None else residual[1:]
        covariance = (free @ free.T).astype(np.float64) / max(freedom, 1)
        covariance += floor * np.eye(len(free))
        weights = whitener(covariance, 1e4 * covariance.diagonal()).astype(np.float32)
        return cls(residual, weights @ free, outcomes)

    def confirmed(self, directions: Matrix, freedom: int) -> float:
        """The statistic for orthonormal `directions`, with its variance measured, not assumed.

        Errors vary in size and come in bursts, so the variance is taken from single samples and
        from short episodes. That undervalues rare events, which their likelihood makes up for.
        """
        fitted = (self.scores @ directions.T) @ directions
        gains = np.einsum("kt,kt->t", fitted, self.scores)
        plain = float(gains.sum())
        if plain <= 0:
            return 0.0
        gains -= plain / len(gains)
        episodes = np.add.reduceat(gains, np.arange(0, len(gains), _EPISODE))
        variance = max(float(gains @ gains), float(episodes @ episodes), 1e-12)
        robust = plain * plain / variance * freedom / len(gains)
        if self.outcomes is None:
            return min(plain, robust)
        if robust < plain:
            ratio = 2 * self._log_likelihood_gain(directions, self.outcomes)
            robust = max(robust, min(ratio, _WORTH_OF_A_COINCIDENCE * robust))
        changes = int(np.count_nonzero(np.diff(self.outcomes))) / 2
        return min(plain, robust, _WORTH_OF_A_COINCIDENCE * changes)

    def bits(self, directions: Matrix) -> float:
        """The information a sample that `directions` add, less what chance alone would fit."""
        samples: int = self.scores.shape[1]
        if self.outcomes is not None:
            gain = self._log_likelihood_gain(directions, self.outcomes)
        else:
            explained = float(np.square(self.scores @ directions.T).sum())
            share = explained / max(float(energy(self.scores).sum()), 1e-12)
            gain = -samples / 2 * math.log(max(1 - share, _RESOLUTION))
        return max(gain - len(directions) * len(self.scores) / 2, 0.0) / samples / math.log(2)

    def _log_likelihood_gain(self, directions: Matrix, outcomes: Matrix) -> float:
        """The better of adding the fitted change to the chances, and multiplying them by it."""
        change = (self.residual @ directions.T) @ directions
        chances = _chances(outcomes, self.residual / self.weights)
        before = _log_likelihood(outcomes, chances)
        added = _log_likelihood(
            outcomes, _chances(outcomes, (self.residual - change) / self.weights)
        )
        change *= self.weights
        change /= np.abs(change).max() + np.float32(1e-12)
        multiplied = before
        for size in _TILTS:
            tilted = _log_likelihood(outcomes, chances * np.exp(size * change))
            if tilted < multiplied:
                break
            multiplied = tilted
        return max(added, multiplied) - before


def _chances(outcomes: Matrix, residual: Matrix) -> Matrix:
    # A linear fit can call a symbol impossible; it gets a share of its usual rate of surprises.
    floors = (0.1 * energy(residual) + 0.1) / residual.shape[1]
    return np.asarray(np.maximum(outcomes - residual, floors[:, None].astype(np.float32)))


def _log_likelihood(outcomes: Matrix, chances: Matrix) -> float:
    observed = np.einsum("kt,kt->t", chances, outcomes) / chances.sum(axis=0)
    return float(np.log(observed).sum(dtype=np.float64))


@dataclass(frozen=True)
class Shape:
    """A slice of features to test together. The `handicap` is taken off its surprise."""

    features: slice
    handicap: float = 0.0


@dataclass(frozen=True)
class Trial:
    """The best shape tried. `surprise` is minus the log of its p-value, less its handicap."""

    surprise: float
    shape: int


class _Option(NamedTuple):
    """One shape on one aspect. `weights` make `left` orthonormal; no test can beat `bound`."""

    bound: Trial
    handicap: float
    response: Response
    weights: Floats
    left: Matrix

    def directions(self) -> Matrix:
        return self.weights.astype(np.float32) @ self.left

    def better(self, best: Trial, statistic: float) -> Trial:
        found = surprise(statistic, len(self.weights) * len(self.response.scores)) - self.handicap
        return Trial(found, self.bound.shape) if found > best.surprise else best


@dataclass(frozen=True)
class Model:
    """A regression of one target, ready to test features against.

    `outcomes` is None for a number. `scale` is the variance of the baseline's errors.
    """

    regression: Regression
    outcomes: Matrix | None
    scale: float

    def extended(self, features: Matrix) -> Self:
        return type(self)(self.regression.extended(features), self.outcomes, self.scale)

    @cached_property
    def errors(self) -> Matrix:
        """The residuals of a number, in units of their spread."""
        residual = self.regression.residual
        return residual / np.float32(
            math.hypot(spread(residual), (_RESOLUTION * self.scale) ** 0.5)
        )

    @cached_property
    def responses(self) -> list[Response]:
        """A symbol has one aspect. A number has its level, its spread and perhaps its spikes."""
        fit = self.regression
        if self.outcomes is not None:
            symbol = Response.of(fit.residual, fit.freedom, _RESOLUTION * self.scale, self.outcomes)
            return [replace(symbol, weights=fit.weights)]
        level = np.clip(self.errors, -_OUTLIER, _OUTLIER)
        spikes = (np.abs(self.errors) > _SPIKE).astype(np.float32)
        left = fit.orthogonal(np.concatenate([level, np.abs(level), spikes]))
        floor = _RESOLUTION * self.scale / (self.variance + _RESOLUTION * self.scale)
        responses = [Response.of(left[k : k + 1], fit.freedom, floor, None) for k in range(2)]
        if spikes.sum() >= _FEWEST_SPIKES:
            residual, outcomes = np.vstack([-left[2], left[2]]), np.vstack([1 - spikes, spikes])
            responses.append(Response.of(residual, fit.freedom, 1e-6, outcomes))
        return responses

    @cached_property
    def variance(self) -> float:
        return float(np.mean(np.square(self.regression.residual)))

    def trial(self, features: Matrix, shapes: Sequence[Shape], enough: float = 0.0) -> Trial:
        """Test each shape on each aspect. A surprise under `enough` is only an upper bound."""
        options = self._options(features, shapes)
        if options[0].bound.surprise < enough:
            return options[0].bound
        best = Trial(0.0, 0)
        for option in options:
            if option.bound.surprise <= best.surprise:
                break
            statistic = option.response.confirmed(option.directions(), self.regression.freedom)
            best = option.better(best, statistic)
        return best

    def strict_trials(
        self, features: Matrix, shapes: Sequence[Shape], surroundings: Surroundings
    ) -> tuple[Trial, Trial]:
        """Trials less what a common cause could imitate: if one shows, and in any case."""
        shown = suspected = Trial(0.0, 0)
        for option in self._options(features, shapes):
            if option.bound.surprise <= suspected.surprise:
                break
            directions = option.directions()
            statistic = option.response.confirmed(directions, self.regression.freedom)
            if_shown, if_suspected = surroundings.unimitated(directions, option.response.scores)
            shown = option.better(shown, statistic * if_shown)
            suspected = option.better(suspected, statistic * if_suspected)
        return shown, suspected

    def _options(self, features: Matrix, shapes: Sequence[Shape]) -> list[_Option]:
        """Each shape on each aspect, the most promising first."""
        left = self.regression.leftover(features)
        exact = left.astype(np.float64)
        gram, energies = exact @ exact.T, energy(features * self.regression.weights)
        overlaps = [left @ response.scores.T for response in self.responses]
        options = []
        for number, shape in enumerate(shapes):
            part = shape.features
            weights = whitener(gram[part, part], energies[part])
            for response, overlap in zip(self.responses, overlaps, strict=True):
                scores = weights @ overlap[part]
                bound = Trial(surprise(squared(scores), scores.size) - shape.handicap, number)
                options.append(_Option(bound, shape.handicap, response, weights, left[part]))
        return sorted(options, key=lambda option: -option.bound.surprise)

    def coefficients(self, features: Matrix) -> Matrix:
        """The few mixtures of `features` that best predict the aspect that they tell most of."""
        left = self.regression.leftover(features).astype(np.float64)
        weights = whitener(left @ left.T, energy(features * self.regression.weights))
        fit = max((r.scores @ left.T @ weights.T for r in self.responses), key=squared)
        mixtures = np.linalg.svd(fit, full_matrices=False).Vh[:_MOST_MIXTURES]
        return np.asarray(mixtures @ weights * np.sqrt(left.shape[1]), np.float32)

    def bits(self, features: Matrix) -> float:
        """The information that `features` add about the aspect that they tell most of."""
        directions = self.regression.directions(features)
        return max(response.bits(directions) for response in self.responses)
