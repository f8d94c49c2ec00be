"""Least squares that grows a block of columns at a time. Every matrix has a column a sample."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from streamd.arrays import Floats, Ints
from streamd.kernel import kernel

Matrix = NDArray[np.float32]

_DEPENDENT = 1e-9
"""A feature that keeps less than this share of its energy is spanned by those before it."""


@dataclass(frozen=True)
class Regression:
    """`residual` is what the orthonormal `basis` and the mean of each group leave unexplained.

    Each of `groupings` numbers the samples by a group, such as an entity or a phase of a cycle.
    `freedom` is the number of samples less the number of fitted values.
    """

    basis: Matrix
    residual: Matrix
    groupings: tuple[Ints, ...]
    freedom: int

    @classmethod
    def of(cls, outcomes: Matrix, groupings: tuple[Ints, ...]) -> Self:
        samples = outcomes.shape[1]
        means = sum(np.count_nonzero(np.bincount(groups)) for groups in groupings)
        empty = cls(np.zeros((0, samples), np.float32), outcomes, groupings, samples - int(means))
        return replace(empty, residual=empty.leftover(outcomes))

    def leftover(self, features: Matrix) -> Matrix:
        """The part of each feature that the regression does not already span."""
        left = features.copy()
        for groups in self.groupings:
            subtract_means(left, groups)
        left -= (left @ self.basis.T) @ self.basis
        return left

    def directions(self, features: Matrix) -> Matrix:
        """Orthonormal directions that `features` add to the basis."""
        left = self.leftover(features).astype(np.float64)
        return (whitener(left @ left.T, energy(features)) @ left).astype(np.float32)

    def extended(self, features: Matrix) -> Self:
        added = self.directions(features)
        return replace(
            self,
            basis=np.concatenate([self.basis, added]),
            residual=self.residual - (self.residual @ added.T) @ added,
            freedom=self.freedom - len(added),
        )


def energy(features: Matrix) -> Floats:
    return np.asarray(np.vecdot(features, features), np.float64)


def whitener(gram: Floats, energies: Floats) -> Floats:
    """Weights that make features with this Gram matrix orthonormal, less the dependent ones."""
    weights = np.zeros(gram.shape)
    rank = _orthonormalise(np.ascontiguousarray(gram), _DEPENDENT * energies, weights)
    return weights[:rank]


@kernel
def _orthonormalise(gram: Floats, floors: Floats, weights: Floats) -> int:
    rank = 0
    for new in range(len(gram)):
        for i in range(new):
            weights[rank, i] = 0.0
        weights[rank, new] = 1.0
        left = gram[new, new]
        for old in range(rank):
            overlap = 0.0
            for i in range(new):
                overlap += weights[old, i] * gram[new, i]
            left -= overlap * overlap
            for i in range(new):
                weights[rank, i] -= overlap * weights[old, i]
        if left > floors[new] + 1e-12:
            for i in range(new + 1):
                weights[rank, i] /= np.sqrt(left)
            rank += 1
    return rank


def subtract_means(features: Matrix, groups: Ints) -> None:
    """Centre every feature within each group, in place."""
    sizes = np.bincount(groups)
    if len(sizes) == 1:
        features -= features.mean(axis=1, keepdims=True)
    else:
        _subtract_means(features, groups, 1 / np.maximum(sizes, 1))


@kernel
def _subtract_means(features: Matrix, groups: Ints, shares: Floats) -> None:
    for feature in range(len(features)):
        sums = np.zeros(len(shares))
        for t in range(len(groups)):
            sums[groups[t]] += features[feature, t]
        for t in range(len(groups)):
            features[feature, t] -= sums[groups[t]] * shares[groups[t]]
