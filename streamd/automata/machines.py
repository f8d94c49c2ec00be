"""Probabilistic automata, as in Chattopadhyay's "Causality Networks".

In both kinds `next[state, symbol]` is the state after a symbol of the source, `emit[state]` is
the distribution of the symbol that comes next, and `weight` is each state's share of the time.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import MISSING, Floats, Ids, Symbols
from streamd.automata import dependence, graphs
from streamd.automata.rows import MAX_SYMBOLS, as_symbols
from streamd.automata.tracking import predict_run, walk
from streamd.errors import UserError


@dataclass(frozen=True, eq=False)
class Machine:
    """What both kinds share. `samples` is how many independent samples the data was worth."""

    next: Ids
    emit: Floats
    weight: Floats
    samples: float = math.inf

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.next)

    @property
    def likelihood(self) -> Floats:
        """What each symbol read says of the state that it left."""
        return np.ones(self.next.shape)

    @cached_property
    def gamma(self) -> float:
        """The share of the next symbol's entropy that the state removes; 0 if it is constant."""
        return dependence.gamma(self.weight, self.emit)

    @cached_property
    def gamma_interval(self) -> tuple[float, float]:
        """A 95% interval for γ. A constant target says nothing, and gives (0, 1)."""
        return dependence.gamma_interval(self.weight, self.emit, self.samples)

    def predict(self, symbols: ArrayLike) -> Floats:
        """Row t is the distribution of the next symbol after reading `symbols[:t]`.

        The last row is therefore the forecast, and the derivative at the word `symbols`.
        """
        row = as_symbols(symbols, self.next.shape[1])
        out = np.empty((len(row) + 1, self.emit.shape[1]))
        predict_run(self.next, self.likelihood, self.emit, self.weight, row, out)
        return out


class PFSA(Machine):
    """A model of one stream, which reads the symbols that it emits.

    >>> even = PFSA.of(next=[[0, 1], [0, 0]], emit=[[0.5, 0.5], [0, 1]])
    >>> even.stationary.round(3).tolist(), round(even.entropy_rate, 3)
    ([0.667, 0.333], 0.667)
    >>> even.log_likelihood([0, 1, 0])
    -inf
    """

    @classmethod
    def of(cls, next: ArrayLike, emit: ArrayLike) -> "PFSA":
        """The machine with these exact tables."""
        table, chances = _checked(next, emit)
        if table.shape != chances.shape:
            raise UserError("a PFSA needs one probability for each transition")
        return cls(table, chances, graphs.stationary(table, chances))

    @property
    def likelihood(self) -> Floats:
        return self.emit

    @cached_property
    def stationary(self) -> Floats:
        """The long-run share of each state."""
        return graphs.stationary(self.next, self.emit)

    @property
    def entropy_rate(self) -> float:
        """Bits a symbol, with the states in the shares of `weight`."""
        return float(self.weight @ dependence.entropy(self.emit))

    def sample(self, length: int, seed: int | np.random.Generator = 0) -> Symbols:
        """A run of the process, from a state drawn by `weight`."""
        if length < 0:
            raise UserError(f"a sample cannot have the length {length}")
        rng = np.random.default_rng(seed)
        start = int(rng.choice(self.size, p=self.weight))
        return walk(self.next, self.emit.cumsum(axis=1), start, rng.random(length))

    def log_likelihood(self, symbols: ArrayLike) -> float:
        """log₂ of the probability of a row. Each run between missed samples starts afresh."""
        row = as_symbols(symbols, self.emit.shape[1])
        seen = np.flatnonzero(row != MISSING)
        with np.errstate(divide="ignore"):
            return float(np.log2(self.predict(row)[seen, row[seen]]).sum())


class XPFSA(Machine):
    """A crossed model, which reads a source and gives the distribution of a target's next symbol.

    >>> coin = PFSA.of(next=[[0, 0]], emit=[[0.5, 0.5]])
    >>> copy = XPFSA.of(next=[[0, 1], [0, 1]], emit=[[0.8, 0.2], [0.2, 0.8]], source=coin)
    >>> round(copy.gamma, 6)
    0.278072
    """

    @classmethod
    def of(cls, next: ArrayLike, emit: ArrayLike, source: PFSA) -> "XPFSA":
        """The machine with these exact tables, weighted by the process that drives it."""
        table, chances = _checked(next, emit)
        return cls(table, chances, graphs.projected_flow(source.next, source.emit, table).sum(1))

    def sample(self, source: ArrayLike, seed: int | np.random.Generator = 0) -> Symbols:
        """A target for this source, in which symbol t is drawn after reading `source[:t]`."""
        cumulative = self.predict(source)[:-1].cumsum(axis=1)
        draws = np.random.default_rng(seed).random((len(cumulative), 1)) * cumulative[:, -1:]
        target: Symbols = (draws >= cumulative).sum(axis=1, dtype=np.int8)
        return target


def _checked(next: ArrayLike, emit: ArrayLike) -> tuple[Ids, Floats]:
    table, chances = np.asarray(next), np.array(emit, np.float64, order="C")
    if table.ndim != 2 or chances.ndim != 2 or len(table) != len(chances) or not table.size:
        raise UserError("next and emit must be tables with a row for each state")
    if max(table.shape[1], chances.shape[1]) > MAX_SYMBOLS:
        raise UserError(f"an alphabet has at most {MAX_SYMBOLS} symbols")
    if table.dtype.kind not in "iu" or table.min() < 0 or table.max() >= len(table):
        raise UserError(f"next must hold states from 0 to {len(table) - 1}")
    if (chances < 0).any() or not np.allclose(chances.sum(axis=1), 1):
        raise UserError("each row of emit must be a probability distribution")
    return np.array(table, np.int32, order="C"), chances / chances.sum(axis=1, keepdims=True)
