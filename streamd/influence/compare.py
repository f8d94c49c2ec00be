"""Step by step, how a complete predictor differs from its restricted one."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from streamd.arrays import Floats, Ints, Symbols
from streamd.influence.design import Predictors, Tape
from streamd.kernel import kernel

_BLOCK = 2**14
"""Steps times pairs that are predicted at once, so that predictions stay in the cache."""


class Comparison(NamedTuple):
    """Arrays by pair and step, in bits; all are 0 at a step that was left out.

    `bits` is KL(complete ‖ restricted). `gain` is the log-ratio of the two probabilities of the
    symbol that came. `taken` is 1 at the other steps.
    """

    bits: Floats
    gain: Floats
    taken: Floats


def compare(
    bank: Predictors, targets: Ints, tape: Tape, skip: int = 0
) -> Iterator[tuple[slice, Comparison]]:
    """Run a bank of restricted and complete predictors in turn, some pairs at a time.

    `targets` holds the row of each pair after the first `skip`. The bank learns as the result
    is consumed.
    """
    width = max(_BLOCK // max(len(tape), 1), 1)
    for first in range(0, len(targets), width):
        pairs = slice(first, min(first + width, len(targets)))
        out = np.zeros((3, pairs.stop - first, len(tape)))
        for at in range(0, len(tape), _BLOCK):
            part = tape[at : at + _BLOCK]
            chances = bank.predict(range(2 * (skip + first), 2 * (skip + pairs.stop)), part)
            _diverge(chances, targets[pairs], part.symbols, part.steps, at, out)
        yield pairs, Comparison(*out)


@kernel
def _diverge(
    chances: Floats, targets: Ints, symbols: Symbols, steps: Ints, at: int, out: Floats
) -> None:
    for pair in range(len(targets)):
        for s in range(len(steps)):
            bits = 0.0
            for a in range(chances.shape[2]):
                restricted, complete = chances[2 * pair, s, a], chances[2 * pair + 1, s, a]
                if complete > 0 and restricted > 0:
                    gain = math.log(complete / restricted) / math.log(2)
                    bits += complete * gain
                    if a == symbols[targets[pair], steps[s]]:
                        out[1, pair, at + s], out[2, pair, at + s] = gain, 1.0
            out[0, pair, at + s] = max(bits, 0.0)
