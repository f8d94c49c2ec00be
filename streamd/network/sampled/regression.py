"""Least squares that grows a block of columns at a time. Every matrix has a column a sample."""

from collections.abc import Sequence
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
    Outcomes and features are multiplied by `weights`. `freedom` is the number of samples less the
    number of fitted values.
    """

    basis: Matrix
    residual: Matrix
    groupings: tuple[Ints, ...]
    weights: Matrix
    freedom: int

    @classmethod
    def of(cls, outcomes: Matrix, groupings: Sequence[Ints], weights: Matrix) -> Self:
        samples = outcomes.shape[1]
        several = tuple(groups for groups in groupings if np.ptp(groups))
        # Any grouping removes the constant. Without one, the basis does.
        basis = (weights / np.sqrt(weights @ weights))[None][: not several]
        fitted = len(basis) + sum(int(np.count_nonzero(np.bincount(groups))) for groups in several)
        empty = cls(basis, outcomes, several, weights, samples - fitted)
        return replace(empty, residual=empty.leftover(outcomes))

    def leftover(self, features: Matrix) -> Matrix:
        """The part of each feature that the regression does not already span."""
        return self.orthogonal(features * self.weights)

    def orthogonal(self, rows: Matrix) -> Matrix:
        """The same for rows that are already weighted. It overwrites them."""
        for groups in self.groupings:
            _subtract_means(rows, groups, self.weights, int(groups.max()) + 1)
        rows -= (rows @ self.basis.T) @ self.basis
        return rows

    def directions(self, features: Matrix) -> Matrix:
        """Orthonormal directions that `features` add to the basis."""
        left = self.leftover(features).astype(np.float64)
        return (whitener(left @ left.T, energy(features * self.weights)) @ left).astype(np.float32)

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


@kernel
def _subtract_means(rows: Matrix, groups: Ints, weights: Matrix, count: int) -> None:
    sizes = np.zeros(count)
    for t in range(len(groups)):
        sizes[groups[t]] += weights[t] * weights[t]
    for row in range(len(rows)):
        means = np.zeros(count)
        for t in range(len(groups)):
            means[groups[t]] += rows[row, t] * weights[t]
        for group in range(count):
            means[group] /= sizes[group]
        for t in range(len(groups)):
            rows[row, t] -= means[groups[t]] * weights[t]
