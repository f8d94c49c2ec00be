"""Labelled graphs, as tables in which `next[state, symbol]` is a state."""

from collections.abc import Sequence

import numpy as np

from streamd.arrays import Floats, Ids, Ints
from streamd.errors import UserError

MAX_PAIRS = 4096


def closed_class(table: Ids, allowed: Floats | None = None, start: int = 0) -> Ints:
    """The states, reached from `start`, of a strongly connected part that cannot be left.

    Only the transitions where `allowed` is positive count.
    """
    if allowed is not None:
        table = np.where(allowed > 0, table, np.arange(len(table), dtype=np.int32)[:, None])
    onward: list[list[int]] = table.tolist()
    backward: list[list[int]] = [[] for _ in onward]
    for state, successors in enumerate(onward):
        for successor in set(successors):
            backward[successor].append(state)
    while stranded := (reached := _reach(onward, start)) - _reach(backward, start):
        start = min(stranded)
    return np.array(sorted(reached))


def _reach(successors: Sequence[Sequence[int]], start: int) -> set[int]:
    reached, frontier = {start}, {start}
    while frontier := {after for state in frontier for after in successors[state]} - reached:
        reached |= frontier
    return reached


def restrict(table: Ids, states: Ints) -> Ids:
    """The graph on these states alone, numbered in this order. Ways out lead to the first."""
    number = np.zeros(len(table), np.int32)
    number[states] = np.arange(len(states))
    return number[table[states]]


def stationary(table: Ids, emit: Floats) -> Floats:
    """The long-run share of each state when symbols are drawn from `emit`, starting at state 0."""
    states = closed_class(table, emit)
    size = len(states)
    balance = -np.eye(size)
    np.add.at(balance, (restrict(table, states), np.arange(size)[:, None]), emit[states])
    balance[0] = 1
    shares = np.zeros(len(table))
    shares[states] = np.linalg.solve(balance, np.eye(size)[0]).clip(0)
    return shares


def product(table: Ids, emit: Floats, other: Ids) -> tuple[Ids, Floats]:
    """Both graphs run on the first one's symbols. State `a * len(other) + b` is the pair a, b."""
    if table.shape[1] != other.shape[1]:
        raise UserError("machines can be composed only if they read the same alphabet")
    if len(table) * len(other) > MAX_PAIRS:
        raise UserError(f"a composition may have at most {MAX_PAIRS} pairs of states")
    pairs = table[:, None] * np.int32(len(other)) + other[None]
    return pairs.reshape(-1, table.shape[1]), emit.repeat(len(other), axis=0)


def projected_flow(table: Ids, emit: Floats, other: Ids) -> Floats:
    """The long-run share of each transition of `other` when the first machine drives it."""
    pairs, chances = product(table, emit, other)
    flow = stationary(pairs, chances)[:, None] * chances
    summed: Floats = flow.reshape(len(table), *other.shape).sum(axis=0)
    return summed
