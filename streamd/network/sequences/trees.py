"""Context trees, grown for as long as a split shortens the code for the outcomes.

Features are small integers, in a matrix with a row for each feature and a column for each case.
"""

import math
from dataclasses import dataclass

import numpy as np

from streamd.arrays import Codes, Floats, Ids, Ints
from streamd.kernel import kernel

_PRIOR_CASES = 4.0
"""How many cases a node's distribution is worth as the prior of its children."""
_SPLIT_NATS = 3.0
_VALUES = 256
# The columns of the table of nodes. A node holds the cases order[begin:end].
_BEGIN, _END, _VALUE, _FEATURE, _FIRST_CHILD, _CHILDREN = range(6)


@dataclass(frozen=True)
class Fit:
    """Each case's leaf, and the probability of its outcome as the other cases have it.

    `nats` is what all splits saved: the log of a Bayes factor against having none. Splits on
    useless features add more than x to it with a probability under exp(-x).
    """

    outcome: Codes
    leaf: Ints
    probability: Floats
    nats: float

    @classmethod
    def flat(cls, outcome: Codes) -> "Fit":
        shares = np.bincount(outcome) / len(outcome)
        return cls(outcome, np.zeros(len(outcome), np.int64), shares[outcome], 0.0)


class Tree:
    """Further splits of the leaves of `base`. `nats` is as for a `Fit`."""

    def __init__(self, base: Fit, features: Codes) -> None:
        sizes = np.bincount(base.leaf)
        # numpy sorts small integers many times faster.
        order = np.argsort(base.leaf.astype(np.min_scalar_type(len(sizes))), kind="stable")
        nodes = np.empty((len(sizes) + 2 * len(order), 6), np.int64)
        nodes[: len(sizes), _END] = np.cumsum(sizes)
        nodes[: len(sizes), _BEGIN] = np.cumsum(sizes) - sizes
        count, saved = _grow(features, base.outcome, order, nodes, len(sizes), _cells(base.outcome))
        self._base, self._nodes = base, nodes[:count].copy()
        left_alone = np.count_nonzero(sizes) * math.exp(-_SPLIT_NATS)
        self.nats = base.nats + saved - float(left_alone)

    def fit(self, features: Codes) -> Fit:
        """Send the cases down the tree, by the features that it was grown on or by others."""
        base = self._base
        leaf, probability = base.leaf.copy(), base.probability.copy()
        counts = np.zeros((len(self._nodes), int(base.outcome.max()) + 2), np.int32)
        _descend(self._nodes, features, base.outcome, counts, leaf, probability)
        return Fit(base.outcome, leaf, probability, self.nats)


def split_gains(features: Codes, outcome: Codes) -> Floats:
    """The nats that a single split on each feature would save."""
    gains = np.empty(len(features))
    _split_gains(features, outcome, np.arange(len(outcome)), _cells(outcome), gains)
    return gains


def _cells(outcome: Codes) -> Ids:
    return np.zeros((_VALUES, int(outcome.max()) + 1), np.int32)


@kernel
def _split_gains(features: Codes, outcome: Codes, cases: Ints, cells: Ids, gains: Floats) -> None:
    share, outcomes = np.zeros(cells.shape[1]), np.empty(len(cases), np.uint8)
    for index in range(len(cases)):
        outcomes[index] = outcome[cases[index]]
        share[outcomes[index]] += 1 / len(cases)
    cost = 0.0
    for symbol in range(len(share)):
        if share[symbol]:
            cost -= len(cases) * share[symbol] * math.log(share[symbol])
    for feature in range(len(features)):
        # Where no split can pay for itself, none is worth the counting.
        worth = cost > _SPLIT_NATS
        after = _split_cost(features[feature], cases, outcomes, share, cells) if worth else cost
        gains[feature] = cost - after


@kernel
def _grow(
    features: Codes, outcome: Codes, order: Ints, nodes: Ints, count: int, cells: Ids
) -> tuple[int, float]:
    """Split each of the `count` nodes, then their children. Returns the new count and the gain."""
    price = _SPLIT_NATS + math.log(len(features))
    gains = np.empty(len(features))
    node, saved = 0, 0.0
    while node < count:
        cases = order[nodes[node, _BEGIN] : nodes[node, _END]]
        _split_gains(features, outcome, cases, cells, gains)
        best, most = -1, 0.0
        for feature in range(len(features)):
            if gains[feature] - price > most:
                best, most = feature, gains[feature] - price
        nodes[node, _FEATURE], nodes[node, _FIRST_CHILD] = best, count
        if best >= 0:
            saved += most
            count = _partition(features[best], cases, nodes[node, _BEGIN], nodes, count)
        nodes[node, _CHILDREN] = count - nodes[node, _FIRST_CHILD]
        node += 1
    return count, saved


@kernel
def _split_cost(feature: Codes, cases: Ints, outcomes: Codes, share: Floats, cells: Ids) -> float:
    """The cost of the outcomes if each value learns its own shares. Leaves `cells` at zero."""
    highest = np.int64(0)
    for index in range(len(cases)):
        # An unsigned index spares numba the check for a negative one.
        seen = np.int64(feature[np.uint64(cases[index])])
        cells[seen, outcomes[index]] += 1
        highest = max(highest, seen)
    cost = 0.0
    for value in range(highest + 1):
        total = 0
        for symbol in range(len(share)):
            count = cells[value, symbol]
            if count:
                prior = _PRIOR_CASES * share[symbol]
                cost -= math.lgamma(count + prior) - math.lgamma(prior)
                total += count
                cells[value, symbol] = 0
        if total:
            cost += math.lgamma(total + _PRIOR_CASES) - math.lgamma(_PRIOR_CASES)
    return cost


@kernel
def _partition(feature: Codes, cases: Ints, begin: int, nodes: Ints, count: int) -> int:
    """Sort the cases by value and add a node for each value. Returns the new count of nodes."""
    place = np.zeros(_VALUES, np.int64)
    for case in cases:
        place[feature[case]] += 1
    placed = 0
    for value in range(_VALUES):
        size, place[value] = place[value], placed
        if size:
            nodes[count, _BEGIN], nodes[count, _END] = begin + placed, begin + placed + size
            nodes[count, _VALUE] = value
            placed += size
            count += 1
    for case in cases.copy():
        cases[place[feature[case]]] = case
        place[feature[case]] += 1
    return count


@kernel
def _descend(
    nodes: Ints, features: Codes, outcome: Codes, counts: Ids, leaf: Ints, probability: Floats
) -> None:
    """Move all cases down a level at a time. The last column of `counts` holds the totals."""
    moving = np.arange(len(leaf))
    while len(moving):
        moved = 0
        for case in moving:
            feature, first = nodes[leaf[case], _FEATURE], nodes[leaf[case], _FIRST_CHILD]
            for child in range(first, first + nodes[leaf[case], _CHILDREN]):
                if nodes[child, _VALUE] == features[feature, case]:
                    counts[child, outcome[case]] += 1
                    counts[child, -1] += 1
                    leaf[case], moving[moved] = child, case
                    moved += 1
                    break
        moving = moving[:moved]
        for case in moving:
            alike = counts[leaf[case], outcome[case]] - 1 + _PRIOR_CASES * probability[case]
            probability[case] = alike / (counts[leaf[case], -1] - 1 + _PRIOR_CASES)
