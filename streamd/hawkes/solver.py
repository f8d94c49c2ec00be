"""Maximum likelihood for a rate that is a sum of known, non-negative terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamd.arrays import Bools, Floats, Ints
from streamd.kernel import kernel

BACKGROUND = -1
"""The owner of terms that stand for no stream."""
TOLERANCE_NATS = 0.01
MAX_STEPS = 60


@dataclass(frozen=True)
class Mixture:
    """Terms of a rate, and how many events each accounts for.

    `terms[k, n]` is term k at event n, scaled to integrate to one over entities and time.
    `owner[k]` says what the term stands for. The first term is positive at every event.
    """

    terms: Floats
    owner: Ints
    counts: Floats

    @classmethod
    def of(cls, terms: Floats) -> "Mixture":
        """Background terms, at an even start for `fitted`."""
        size, events = terms.shape
        return cls(terms, np.full(size, BACKGROUND), np.full(size, events / size))

    @cached_property
    def rate(self) -> Floats:
        return self.counts @ self.terms

    @cached_property
    def log_likelihood(self) -> float:
        return float(np.log(self.rate).sum() - self.counts.sum())

    def plus(self, blocks: Mapping[int, Floats]) -> "Mixture":
        """With more terms, by owner, each starting small."""
        owner = np.repeat(list(blocks), [len(block) for block in blocks.values()])
        return Mixture(
            np.vstack([self.terms, *blocks.values()]),
            np.append(self.owner, owner),
            np.append(self.counts, np.full(len(owner), 0.1)),
        )

    def minus(self, dropped: Bools) -> "Mixture":
        """Without these terms. The first term takes over their events."""
        return Mixture(self.terms[~dropped], self.owner[~dropped], self._moved(dropped)[~dropped])

    def most_lost(self, dropped: Bools) -> float:
        """A quick upper bound on the nats that the best fit without these terms would lose."""
        return self.log_likelihood - replace(self, counts=self._moved(dropped)).log_likelihood

    def fitted(self) -> "Mixture":
        """The counts of the greatest likelihood.

        Steps of EM, which finds the scale of a term at once, alternate with steps of Newton's
        method, which untangles terms that look alike.
        """
        terms, counts = self.terms, self.counts.copy()
        for _ in range(MAX_STEPS):
            pull = terms @ (1 / (counts @ terms))
            counts *= pull
            used = np.flatnonzero((counts > 0) | (pull > 1))
            counts[used], promised = _newton_step(terms[used], counts[used])
            if promised < TOLERANCE_NATS and pull.max() < 2:
                break
        return replace(self, counts=counts)

    def variance(self, weights: Floats) -> float:
        """Laplace's approximation to the posterior variance of `weights @ counts`."""
        used = self.counts > 1e-6
        shares = self.terms[used] / self.rate
        # A faint prior keeps the variance finite where two terms are the same.
        curvature = shares @ shares.T + np.eye(used.sum()) / len(self.rate) ** 2
        return float(weights[used] @ np.linalg.solve(curvature, weights[used]))

    def _moved(self, dropped: Bools) -> Floats:
        counts = np.where(dropped, 0.0, self.counts)
        counts[0] += self.counts[dropped].sum()
        return counts


def p_value(null: Mixture, candidates: Floats) -> tuple[float, int]:
    """The likelihood-ratio test of adding the best of some terms, and which one that is."""
    best = _most_promising(null, candidates) if len(candidates) > 1 else 0
    gain = null.plus({BACKGROUND: candidates[[best]]}).fitted().log_likelihood - null.log_likelihood
    tail = 0.5 * math.erfc(math.sqrt(max(gain, 0.0)))
    # The candidates overlap, so they count for less than one try each.
    return min(1.0, max(tail * max(1.0, 0.7 * len(candidates)), 1e-300)), best


def _most_promising(null: Mixture, candidates: Floats) -> int:
    """The term that gains most when it is blended with the whole of a fitted rate."""
    excess = candidates * (len(null.rate) / null.rate) - 1
    blend = np.full((len(candidates), 1), 0.01)
    for _ in range(8):
        blend = 1 - (1 - blend) * np.mean(1 / (1 + blend * excess), axis=1, keepdims=True)
        blend = np.minimum(blend, 1 - 1e-9)
    return int(np.log1p(blend * excess).sum(axis=1).argmax())


def _newton_step(terms: Floats, counts: Floats) -> tuple[Floats, float]:
    """Better counts, and the gain that a full step promised. Overwrites `terms`."""
    terms /= counts @ terms
    slope = terms.sum(axis=1) - 1
    step = _bounded_step(terms @ terms.T, slope, counts)
    change, promised = step @ terms, float(slope @ step)
    # A rate that falls close to zero takes many steps to climb back.
    length = 0.95 / max(0.95, -change.min())
    while length > 1e-6 and np.log1p(length * change).sum() < length * step.sum():
        length /= 2
    return counts + length * step, promised


@kernel
def _bounded_step(curvature: Floats, slope: Floats, counts: Floats) -> Floats:
    """The peak of a quadratic where `counts + step >= 0`, by coordinate ascent."""
    step, left = np.zeros(len(counts)), slope.copy()
    for _ in range(500):
        gain = 0.0
        for k in range(len(counts)):
            wanted = max(step[k] + left[k] / (curvature[k, k] + 1e-300), -counts[k])
            move = wanted - step[k]
            if move != 0:
                gain += move * left[k]
                step[k] = wanted
                for other in range(len(counts)):
                    left[other] -= move * curvature[k, other]
        if gain < 1e-5:
            break
    return step
