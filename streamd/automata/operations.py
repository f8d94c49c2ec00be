"""Composing and comparing machines."""

import numpy as np

from streamd.arrays import Floats
from streamd.automata import graphs
from streamd.automata.machines import PFSA, Machine
from streamd.errors import UserError

MAX_BELIEF_CELLS = 2**22


def synchronous(driver: PFSA, other: Machine) -> PFSA:
    """G⊗H: the driver's process, on states that are pairs of its state and the other's."""
    pairs, emit = graphs.product(driver.next, driver.emit, other.next)
    states = graphs.closed_class(pairs, emit)
    return PFSA.of(graphs.restrict(pairs, states), emit[states])


def projective(driver: PFSA, other: Machine) -> PFSA:
    """The driver's process as seen on the other's graph. Its weights are the projected ones.

    A state that the driver never leads to emits the driver's overall frequencies.

    >>> even = PFSA.of(next=[[0, 1], [0, 0]], emit=[[0.5, 0.5], [0, 1]])
    >>> last_symbol = PFSA.of(next=[[0, 1], [0, 1]], emit=[[0.5, 0.5], [0.5, 0.5]])
    >>> projective(even, last_symbol).emit.round(2).tolist()
    [[0.5, 0.5], [0.25, 0.75]]
    """
    flow = graphs.projected_flow(driver.next, driver.emit, other.next)
    weight = flow.sum(axis=1)
    flow[weight == 0] = flow.sum(axis=0)
    return PFSA(other.next, flow / flow.sum(axis=1, keepdims=True), weight)


def distance(first: Machine, second: Machine, length: int = 8) -> float:
    """The largest difference between two machines' derivatives, over words up to a length.

    Words that either machine cannot produce have no derivative, and are left out.

    >>> fair, bent = (PFSA.of([[0, 0]], [[p, 1 - p]]) for p in (0.5, 0.75))
    >>> distance(fair, bent)
    0.25
    """
    if (first.next.shape[1], first.emit.shape[1]) != (second.next.shape[1], second.emit.shape[1]):
        raise UserError("machines can be compared only if they have the same alphabets")
    beliefs, largest = np.append(first.weight, second.weight)[None], 0.0
    for letters in range(length + 1):
        one, other = np.hsplit(beliefs, [first.size])
        largest = float(np.abs(one @ first.emit - other @ second.emit).max(initial=largest))
        if letters == length:
            break
        if beliefs.size * first.next.shape[1] > MAX_BELIEF_CELLS:
            raise UserError(f"these machines can be compared on words of up to {letters} symbols")
        beliefs = np.hstack([_extended(first, one), _extended(second, other)])
        # Words that lead to the same beliefs have the same futures.
        beliefs = np.unique(beliefs[np.isfinite(beliefs).all(axis=1)], axis=0)
    return largest


def _extended(machine: Machine, beliefs: Floats) -> Floats:
    """The belief after each word and each further symbol, or NaN where that is impossible."""
    arrivals = np.eye(machine.size)
    moved = np.vstack(
        [
            (beliefs * likelihood) @ arrivals[successors]
            for likelihood, successors in zip(machine.likelihood.T, machine.next.T, strict=True)
        ]
    )
    with np.errstate(invalid="ignore"):
        moved /= moved.sum(axis=1, keepdims=True)
    return moved
