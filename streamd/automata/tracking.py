"""Following a machine's state along a row of symbols.

At the start of a row and after a missed sample the state is unknown. A belief over the states
is then carried along, until the symbols have synchronised it. `likelihood[state, symbol]` is
what a symbol says of the state that it left: `emit` for a PFSA, and all ones for an XPFSA.
"""

import numpy as np

from streamd.arrays import Floats, Ids, Symbols
from streamd.kernel import kernel

UNKNOWN = -1
SYNCHRONISED = 1 - 1e-4
"""The belief in one state at which the others are dropped."""


@kernel
def _update(
    table: Ids, likelihood: Floats, symbol: int, belief: Floats, spare: Floats, certainty: float
) -> int:
    """Move the belief over a symbol, in place. Returns the state if it is now certain."""
    size = len(belief)
    for state in range(size):
        spare[state] = 0.0
    total = 0.0
    for state in range(size):
        mass = belief[state] * likelihood[state, symbol]
        spare[table[state, symbol]] += mass
        total += mass
    known = UNKNOWN
    for state in range(size):
        belief[state] = spare[state] / total if total > 0 else 1 / size
        if belief[state] >= certainty:
            known = state
    return known


@kernel
def count_run(
    table: Ids,
    likelihood: Floats,
    source: Symbols,
    target: Symbols,
    weights: Floats,
    counts: Floats,
) -> None:
    """Count each next symbol of the target under the state before it, wherever that is known."""
    size = len(table)
    belief, spare = np.empty(size), np.empty(size)
    state, fresh = UNKNOWN, True
    for t in range(len(source) - 1):
        if source[t] < 0:
            state, fresh = UNKNOWN, True
        elif state != UNKNOWN:
            state = table[state, source[t]]
        else:
            if fresh:
                for each in range(size):
                    belief[each] = 1 / size
            state = _update(table, likelihood, source[t], belief, spare, SYNCHRONISED)
            fresh = False
        if state != UNKNOWN and target[t + 1] >= 0:
            counts[state, target[t + 1]] += weights[t + 1]


@kernel
def predict_run(
    table: Ids, likelihood: Floats, emit: Floats, start: Floats, symbols: Symbols, out: Floats
) -> None:
    """Fill `out[t]` with the prediction made after `symbols[:t]`, from the belief `start`."""
    belief, spare = np.empty(len(start)), np.empty(len(start))
    state = UNKNOWN
    for t in range(len(symbols) + 1):
        if t == 0 or symbols[t - 1] < 0:
            state = UNKNOWN
            for each in range(len(start)):
                belief[each] = start[each]
        elif state != UNKNOWN:
            state = table[state, symbols[t - 1]]
        else:
            state = _update(table, likelihood, symbols[t - 1], belief, spare, 1.0)
        for outcome in range(out.shape[1]):
            if state != UNKNOWN:
                out[t, outcome] = emit[state, outcome]
            else:
                out[t, outcome] = 0.0
                for each in range(len(start)):
                    out[t, outcome] += belief[each] * emit[each, outcome]


@kernel
def walk(table: Ids, cumulative: Floats, state: int, draws: Floats) -> Symbols:
    """The symbols that a PFSA emits from this state, given uniform draws."""
    symbols = np.empty(len(draws), np.int8)
    for t in range(len(draws)):
        symbol = 0
        while draws[t] * cumulative[state, -1] >= cumulative[state, symbol]:
            symbol += 1
        symbols[t] = symbol
        state = table[state, symbol]
    return symbols
