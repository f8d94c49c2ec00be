"""How far sequential estimates fell short of the best fixed tables in hindsight."""

from collections.abc import Sequence

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.influence.design import Tap, Tape

_DENSE_CONTEXTS = 4096


def influence_regret(
    tape: Tape, target: int, source: Tap, sides: Sequence[Tap], bits: Floats
) -> float:
    """Σ|Ĉ − C*| in bits, where C* comes from tables on the newest symbol of each stream."""
    outcome, cause = tape.read(Tap(target, 0)), tape.read(source)
    taken = (outcome >= 0) & (cause >= 0)
    if not taken.any():
        return 0.0
    outcome, cause = outcome[taken], cause[taken]
    given = _contexts([tape.read(tap)[taken] for tap in (Tap(target, 1), *sides)])
    whole = _contexts([given, cause])
    restricted, complete = _table(given, outcome), _table(whole, outcome)
    given_of = np.zeros(len(complete), np.int64)
    given_of[whole] = given
    ratio = np.divide(
        complete, restricted[given_of], out=np.ones_like(complete), where=complete > 0
    )
    best = (complete * np.log2(ratio)).sum(axis=1)
    return float(np.abs(bits[taken] - best[whole]).sum())


def prediction_regret(tape: Tape, target: int, taps: Sequence[Tap], chances: Floats) -> float:
    """The log loss of `chances` in bits, less that of the best table on all the taps."""
    outcome = tape.read(Tap(target, 0))
    given = chances[np.arange(len(tape)), outcome]
    taken = given > 0
    if not taken.any():
        return 0.0
    outcome = outcome[taken]
    context = _contexts([np.zeros_like(outcome), *(tape.read(tap)[taken] for tap in taps)])
    return float(np.log2(_table(context, outcome)[context, outcome] / given[taken]).sum())


def _contexts(columns: Sequence[np.typing.NDArray[np.integer]]) -> Ints:
    """A small number for each distinct combination of symbols, missing ones included."""
    context = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        context = context * (int(column.max()) + 2) + column + 1
        if context.max() > _DENSE_CONTEXTS:
            context = np.unique(context, return_inverse=True)[1]
    return context


def _table(context: Ints, outcome: np.typing.NDArray[np.integer]) -> Floats:
    shape = int(context.max()) + 1, int(outcome.max()) + 1
    counts = np.bincount(context * shape[1] + outcome, minlength=shape[0] * shape[1]).reshape(shape)
    frequencies: Floats = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    return frequencies
