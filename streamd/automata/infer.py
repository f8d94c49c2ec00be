"""GenESeSS and xGenESeSS: machines from rows of symbols.

In a row, -1 is a missed sample or a gap: the state is unknown after it until the symbols
synchronise it again. `weights` says how many steps each position stands for. States are kept
apart only where the data shows a difference beyond sampling error, so there is no ε to choose,
and the same rows always give the same machine. States are numbered from the most visited.
"""

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import Floats, Ids, Symbols
from streamd.automata.graphs import restrict
from streamd.automata.heap import Heap, Source
from streamd.automata.machines import PFSA, XPFSA
from streamd.automata.rows import as_symbols, as_weights
from streamd.automata.search import Candidate, Search
from streamd.errors import UserError


def infer_pfsa(symbols: ArrayLike, size: int, weights: ArrayLike | None = None) -> PFSA:
    """The model of a stream of `size` symbols.

    >>> even = PFSA.of(next=[[0, 1], [0, 0]], emit=[[0.5, 0.5], [0, 1]])
    >>> found = infer_pfsa(even.sample(20_000, seed=1), size=2)
    >>> found.size, round(found.entropy_rate, 2)
    (2, 0.67)
    """
    row = as_symbols(symbols, size)
    source = Source(row, size, as_weights(weights, len(row)))
    return PFSA(*_learn(Heap.of(source, row, size, crossed=False), row, crossed=False))


def infer_xpfsa(
    source: ArrayLike,
    target: ArrayLike,
    source_size: int,
    target_size: int,
    weights: ArrayLike | None = None,
) -> XPFSA:
    """The crossed model in which the source's word that ends at t predicts `target[t + 1]`.

    >>> rng = np.random.default_rng(0)
    >>> coin = rng.integers(2, size=50_000)
    >>> copy = np.roll(coin, 1) ^ (rng.random(50_000) < 0.2)
    >>> forward, backward = infer_xpfsa(coin, copy, 2, 2), infer_xpfsa(copy, coin, 2, 2)
    >>> forward.size, round(forward.gamma, 2), backward.size, backward.gamma
    (2, 0.28, 1, 0.0)
    """
    cause = as_symbols(source, source_size, "source")
    effect = as_symbols(target, target_size, "target")
    if len(cause) != len(effect):
        raise UserError(f"the source has {len(cause)} symbols, but the target has {len(effect)}")
    prepared = Source(cause, source_size, as_weights(weights, len(cause)))
    return crossed_machine(Heap.of(prepared, effect, target_size, crossed=True), effect)


def crossed_machine(heap: Heap, target: Symbols) -> XPFSA:
    """The crossed model of a heap and the target that it was counted from."""
    return XPFSA(*_learn(heap, target, crossed=True))


def _learn(heap: Heap, target: Symbols, crossed: bool) -> tuple[Ids, Floats, Floats, float]:
    best = Candidate(np.zeros((1, heap.source.size), np.int32), heap.counts[:1], 0.0)
    if heap.memory:
        best = Search(heap, target, crossed).best()
    counted = best.counts.sum(axis=1)
    if not counted.any():
        return best.table, np.full(best.counts.shape, 1 / best.counts.shape[1]), np.ones(1), 0.0
    states = np.argsort(-best.visits, kind="stable")
    states = states[counted[states] > 0]
    emit, visits = best.counts[states] / counted[states, None], best.visits[states]
    samples = float(counted.sum()) / heap.steps_a_sample
    return restrict(best.table, states), emit, visits / visits.sum(), samples
