"""The conditional test: do some features predict what a regression leaves unexplained?

A score test gives each shape of link a chi-squared statistic. `Response.confirmed` and
`Surroundings.unimitated` then lower it for the ways in which telemetry breaks that test.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from streamd.arrays import Floats
from streamd.network.sampled.regression import Matrix, Regression, energy, whitener
from streamd.network.sampled.series import spread

_OUTLIER = 3.0
_SPIKE = 4.5
_FEWEST_SPIKES = 6
_EPISODE = 8
"""Samples over which evidence may hang together, as in one burst or after one level shift."""
_WORTH_OF_A_COINCIDENCE = 6.0
"""The most chi-squared that one episode of rare events can give."""
_FORESIGHT = 5.0
"""The surprise at which a source's future is held to predict the target."""
_RESOLUTION = 1e-3
"""Errors under this share of the baseline's variance count as an exact fit."""


def surprise(statistic: float, freedom: int) -> float:
    """Minus the log of a chi-squared tail, by a saddle-point form that cannot underflow.

    >>> round(surprise(30.0, 1), 1), round(surprise(4000.0, 3))
    (16.7, 1996)
    """
    if not statistic > freedom > 0:
        return 0.0
    excess = statistic - freedom
    deviance = excess - freedom * math.log(statistic / freedom)
    return max(deviance / 2 + math.log(excess * math.sqrt(math.pi / freedom)), 0.0)


@dataclass(frozen=True)
class Response:
    """One aspect of a target that is still unexplained.

    `scores` is `residual` as uncorrelated rows of unit variance. `outcomes` holds the
    indicators of a categorical aspect, whose likelihood is then known.
    """

    residual: Matrix
    scores: Matrix
    outcomes: Matrix | None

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
        if self.outcomes is not None and robust < plain:
            ratio = 2 * self._log_likelihood_gain(directions, self.outcomes)
            robust = max(robust, min(ratio, _WORTH_OF_A_COINCIDENCE * robust))
        return min(plain, robust)

    def bits(self, directions: Matrix) -> float:
        """The information a sample that `directions` add, less what chance alone would fit."""
        samples = self.scores.shape[1]
        if self.outcomes is not None:
            gain = self._log_likelihood_gain(directions, self.outcomes)
        else:
            explained = float(np.square(self.scores @ directions.T).sum())
            share = explained / max(float(energy(self.scores).sum()), 1e-12)
            gain = -samples / 2 * math.log(max(1 - share, _RESOLUTION))
        return max(gain - len(directions) * len(self.scores) / 2, 0.0) / samples / math.log(2)

    def _log_likelihood_gain(self, directions: Matrix, outcomes: Matrix) -> float:
        after = self.residual - (self.residual @ directions.T) @ directions
        return _log_likelihood(outcomes, after) - _log_likelihood(outcomes, self.residual)


def _log_likelihood(outcomes: Matrix, residual: Matrix) -> float:
    # A linear fit can call a symbol impossible; it gets a share of its usual rate of surprises.
    floors = (0.1 * energy(residual) + 0.1) / residual.shape[1]
    chances = np.maximum(outcomes - residual, floors[:, None].astype(np.float32))
    observed = np.einsum("kt,kt->t", chances, outcomes) / chances.sum(axis=0)
    return float(np.log(observed).sum(dtype=np.float64))


@dataclass(frozen=True)
class Surroundings:
    """A source's values before a link's lag and after the target's tick, less what a model spans.

    A common cause is `suspected` once one has shown itself in another source of the same target.
    """

    past: Matrix
    future: Matrix
    suspected: bool

    def unimitated(self, directions: Matrix, scores: Matrix) -> float:
        """The share of the statistic that a cause common to source and target cannot explain.

        A true source's `future` says nothing more of the target, once its `past` is known (Sims's
        test). If it does, only what the link adds to both counts, in the direction first found.
        """
        around = np.concatenate([directions, self.past, self.future]).astype(np.float64)
        gram, overlap = around @ around.T, around @ scores.T
        link, causal = len(directions), len(around) - len(self.future)

        def explained(part: slice, overlap: Floats) -> Floats:
            return whitener(gram[part, part], 1e3 * gram.diagonal()[part]) @ overlap[part]

        whole, before = explained(slice(None), overlap), explained(slice(causal), overlap)
        foresight = whole[len(before) :]
        foreseen = surprise(float(np.vdot(foresight, foresight)), foresight.size) > _FORESIGHT
        if not (foreseen or self.suspected):
            return 1.0
        plain = float(np.vdot(overlap[:link], overlap[:link]))
        shown = explained(slice(link, None), overlap)
        fitted = explained(slice(link, None), gram[:, :link] @ overlap[:link])
        gain = max(plain - float(np.vdot(fitted, shown)), 0.0)
        size = max(plain - float(np.vdot(fitted, fitted)), 1e-6 * plain)
        return min(gain * gain / (size * plain + 1e-12), 1.0)


@dataclass(frozen=True)
class Trial:
    """The best of the shapes tried. `surprise` is minus the log of its p-value, taken alone."""

    surprise: float
    shape: int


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
            return [Response.of(fit.residual, fit.freedom, _RESOLUTION * self.scale, self.outcomes)]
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

    def trial(
        self,
        features: Matrix,
        shapes: Sequence[slice],
        enough: float = 0.0,
        surroundings: Surroundings | None = None,
    ) -> Trial:
        """Test each slice of `features`. A surprise under `enough` is only an upper bound."""
        left = self.regression.leftover(features)
        exact = left.astype(np.float64)
        gram, energies = exact @ exact.T, energy(features * self.regression.weights)
        overlaps = [left @ response.scores.T for response in self.responses]
        options: list[tuple[float, int, Floats, Response]] = []
        for number, shape in enumerate(shapes):
            weights = whitener(gram[shape, shape], energies[shape])
            for response, overlap in zip(self.responses, overlaps, strict=True):
                scores = weights @ overlap[shape]
                bound = surprise(float(np.vdot(scores, scores)), scores.size)
                options.append((bound, number, weights, response))
        options.sort(key=lambda option: -option[0])
        if options[0][0] < enough:
            return Trial(*options[0][:2])
        best = Trial(0.0, 0)
        for bound, number, weights, response in options:
            if bound <= best.surprise:
                break
            directions = weights.astype(np.float32) @ left[shapes[number]]
            statistic = response.confirmed(directions, self.regression.freedom)
            if surroundings:
                statistic *= surroundings.unimitated(directions, response.scores)
            found = surprise(statistic, len(weights) * len(response.scores))
            if found > best.surprise:
                best = Trial(found, number)
        return best

    def bits(self, features: Matrix) -> float:
        """The information that `features` add about the aspect that they tell most of."""
        directions = self.regression.directions(features)
        return max(response.bits(directions) for response in self.responses)
