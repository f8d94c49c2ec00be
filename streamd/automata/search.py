"""The search for a graph: GenESeSS, with evidence pooled over every visit to a state.

The paper extends one word for each state, so its counts halve with every symbol. Here each
round runs the graph so far over the whole row, and regroups all transitions by what followed
them. That one step adds states, splits them, merges them and takes back early mistakes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamd.arrays import Bools, Floats, Ids, Symbols
from streamd.automata.graphs import closed_class, restrict
from streamd.automata.heap import Heap, tree_size
from streamd.automata.merging import count_signatures, group, log_evidence
from streamd.automata.tracking import UNKNOWN, count_run

MAX_ROUNDS = 12
PATIENCE = 3
"""Rounds without a better graph after which a search ends."""
MAX_SIGNATURE_CELLS = 128


@dataclass(frozen=True)
class Candidate:
    """A graph, the target's next symbols in each of its states, and the score of both."""

    table: Ids
    counts: Floats
    score: float


class Search:
    """Finds the graph that describes itself and the target in the fewest nats."""

    def __init__(self, heap: Heap, target: Symbols, crossed: bool) -> None:
        self.heap, self.source, self.target, self.crossed = heap, heap.source, target, crossed
        self.totals = heap.counts[0]
        self.prior = self.totals / self.totals.sum() * np.count_nonzero(self.totals) / 2

    def best(self) -> Candidate:
        single = self._scored(np.zeros((1, self.source.size), np.int32), self.totals[None])
        candidates = [single, self._by_last_symbol()]
        if self.heap.memory > 1:
            blank = np.full((1, self.source.size), UNKNOWN, np.int32)
            candidates.append(self._grown(blank, self.heap.synchronised()))
            candidates.append(self._grown(candidates[1].table, self.source.symbols >= 0))
        return max(candidates, key=lambda candidate: candidate.score)

    def _by_last_symbol(self) -> Candidate:
        after = self.heap.counts[1 : self.source.size + 1]
        destination = self._group(after[:, None]).clip(0)
        states = destination.max() + 1
        return self._scored(np.tile(destination, (states, 1)), _pool(after, destination, states))

    def _grown(self, table: Ids, synchronised: Bools) -> Candidate:
        """The best graph of the rounds that start from `table`, closed and counted afresh."""
        best, flow, stale = None, None, 0
        for candidate, arrivals in self._rounds(table, synchronised):
            stale += 1
            if best is None or candidate.score > best.score:
                best, flow, stale = candidate, arrivals, 0
            if stale == PATIENCE:
                break
        assert best is not None and flow is not None
        return self._run(best, flow)

    def _rounds(self, table: Ids, synchronised: Bools) -> Iterator[tuple[Candidate, Floats]]:
        """Each round's graph, and how often each of its transitions was taken."""
        source, outcomes = self.source, len(self.totals)
        rows = self._signature_rows()
        start, entry, tried = 0, None, set()
        while len(tried) < MAX_ROUNDS and table.tobytes() not in tried:
            tried.add(table.tobytes())
            signatures = np.zeros((table.size + 1, rows, outcomes))
            count_signatures(
                table, start, synchronised, source.symbols, self.target, source.weights, signatures
            )
            leads_to, after = np.append(table, np.int32(start)), signatures[:, 0]
            flow = after.sum(axis=1)
            counts = _pool(after, leads_to, len(table))
            yield self._scored(table, counts), flow[:-1].reshape(table.shape)
            # A complete graph is entered only once, so the first round's evidence is kept.
            entry = signatures[-1].copy() if entry is None else entry
            signatures[-1] = entry
            table, start = _regrouped(table, leads_to, flow, self._group(signatures))

    def _signature_rows(self) -> int:
        """A signature looks as far ahead as the heap remembers, within a budget."""
        rows = [tree_size(self.source.size, ahead) for ahead in range(self.heap.memory)]
        return max(n for n in rows if n == 1 or n * len(self.totals) <= MAX_SIGNATURE_CELLS)

    def _group(self, signatures: Floats) -> Ids:
        visits = signatures[:, 0].sum(axis=1)
        order = np.argsort(-visits, kind="stable")[: np.count_nonzero(visits)]
        price = math.log(len(self.target)) / 2 + math.log(len(signatures))
        return group(signatures / self.heap.dispersion, order, self.source.size, price)

    def _run(self, rough: Candidate, flow: Floats) -> Candidate:
        """Complete a graph, keep a part that cannot be left, and run the source through it."""
        known = rough.table != UNKNOWN
        busiest = np.where(known, flow, -1).argmax(axis=0)
        usual = rough.table[busiest, np.arange(self.source.size)].clip(0)
        table = np.where(known, rough.table, usual)
        states = closed_class(table, start=int(rough.counts.sum(axis=1).argmax()))
        table, guess = restrict(table, states), rough.counts[states] + self.prior
        likelihood = np.ones(table.shape) if self.crossed else guess / guess.sum(1, keepdims=True)
        counts = np.zeros(guess.shape)
        source = self.source
        count_run(table, likelihood, source.symbols, self.target, source.weights, counts)
        return self._scored(table, counts)

    def _scored(self, table: Ids, counts: Floats) -> Candidate:
        """Steps in no known state are charged as one more state, and so gain next to nothing."""
        rows = np.vstack([counts, self.totals - counts.sum(axis=0)]) / self.heap.dispersion
        states, size = table.shape
        known = table != UNKNOWN
        arrivals = np.bincount((table + states * np.arange(size))[known], minlength=table.size)
        graph = log_evidence(arrivals.reshape(size, states) * 1.0, np.full(states, 1 / states))
        return Candidate(table, counts, log_evidence(rows, self.prior) + graph)


def _pool(counts: Floats, destination: Ids, states: int) -> Floats:
    """The sum of the rows that lead to each state."""
    pooled: Floats = (np.arange(states)[:, None] == destination) @ counts
    return pooled


def _regrouped(table: Ids, before: Ids, flow: Floats, after: Ids) -> tuple[Ids, int]:
    """The graph, and its start, in which transitions lead to `after` in place of `before`.

    A new state goes on as the old state did that its busiest transition led to.
    """
    onward = np.vstack([after[:-1].reshape(table.shape), np.full(table.shape[1], UNKNOWN)])
    ancestor = np.full(after.max() + 1, UNKNOWN)
    for transition in np.argsort(flow, kind="stable").tolist():
        if before[transition] != UNKNOWN and after[transition] != UNKNOWN:
            ancestor[after[transition]] = before[transition]
    return onward[ancestor].astype(np.int32), int(after[-1])
