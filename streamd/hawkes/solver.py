"""Maximum likelihood for a rate that is a sum of known, non-negative terms."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from streamd.arrays import Bools, Floats, Ints
from streamd.kernel import kernel

BACKGROUND = -1
"""The owner of terms that stand for no stream."""
TOLERANCE_NATS = 0.01
MAX_STEPS = 60
NEGLIGIBLE = 1e-6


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

    def silenced(self, dropped: Bools) -> "Mixture":
        """As `minus`, but the terms keep their places, as rows of zeros."""
        return Mixture(self.terms * ~dropped[:, None], self.owner, self._moved(dropped))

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
            counts[used], promised = _newton_step(terms, used, counts)
            if promised < TOLERANCE_NATS and pull.max() < 2:
                break
        return replace(self, counts=counts)

    @cached_property
    def covariance(self) -> Floats:
        """Laplace's approximation to the posterior covariance of the counts above zero."""
        used = self.counts > NEGLIGIBLE
        shares = self.terms[used] / self.rate
        # A faint prior keeps it finite where two terms are the same.
        curvature = shares @ shares.T + np.eye(len(shares)) / len(self.rate) ** 2
        covariance = np.zeros((len(used), len(used)))
        covariance[np.ix_(used, used)] = np.linalg.inv(curvature)
        return covariance

    def worth(self) -> Floats:
        """Roughly the nats that each term adds, when others may stand in for it."""
        used = self.counts > NEGLIGIBLE
        shares = self.terms[used] / self.rate
        parts = np.minimum(self.counts[used, None] * shares, 1 - 1e-9)
        alone = -np.log1p(-parts).sum(axis=1) - self.counts[used]
        inflation = self.covariance.diagonal()[used] * (shares**2).sum(axis=1)
        worth = np.zeros(len(used))
        worth[used] = alone / np.maximum(inflation, 1)
        return worth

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


def _newton_step(terms: Floats, used: Ints, counts: Floats) -> tuple[Floats, float]:
    """Better counts for the used terms, and the gain that a full step promised."""
    shares = _scaled_rows(terms, used, 1 / (counts @ terms))
    slope = shares.sum(axis=1, dtype=float) - 1
    step = _bounded_step((shares @ shares.T).astype(float), slope, counts[used])
    change, promised = step.astype(np.float32) @ shares, float(slope @ step)
    # A rate that falls close to zero takes many steps to climb back.
    length = 0.95 / max(0.95, -float(change.min()))
    while length > 1e-3 and np.log1p(length * change).sum(dtype=float) < length * step.sum():
        length /= 2
    return counts[used] + length * step, promised


@kernel
def _scaled_rows(terms: Floats, rows: Ints, scale: Floats) -> NDArray[np.float32]:
    """`terms[rows] * scale` in single precision, which is enough to choose a direction."""
    out = np.empty((len(rows), len(scale)), np.float32)
    for k in range(len(rows)):
        term = terms[rows[k]]
        for n in range(len(scale)):
            out[k, n] = term[n] * scale[n]
    return out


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
