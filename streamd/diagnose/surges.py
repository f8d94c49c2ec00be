"""The sequential test of whether an edge's influence has risen far above its usual peaks."""

from collections.abc import Iterator, Sequence, Set

import numpy as np

from streamd.arrays import Floats
from streamd.diagnose.alerts import AlertOptions, Change, odds
from streamd.diagnose.report import AlertKind
from streamd.diagnose.trials import cusum
from streamd.influence.study import Measured, Pair

_BLOCK_TICKS, _RECENT_TICKS, _LEAST_BLOCKS = 32, 128, 16
_OVER_PEAK, _OVER_MEAN, _LEAST_CEILING = 1.5, 3.0, 0.25
_STAKE, _MOST_RATIO = 0.5, 4.0


class Surges:
    """A gambler for each pair bets that a tick's influence will exceed the pair's ceiling.

    While its mean stays below that, the bet cannot be expected to win. `usual` holds the mean
    bits that inference found, and `surging` the pairs that have already been reported.
    """

    def __init__(
        self, pairs: Sequence[Pair], usual: Floats, surging: Set[Pair], options: AlertOptions
    ) -> None:
        self._pairs, self._usual = pairs, usual
        self._ceiling, self._score = np.full(len(pairs), np.inf), np.zeros(len(pairs))
        self._surging = np.array([pair in surging for pair in pairs], bool)
        self._threshold = options.threshold(len(pairs))

    @property
    def surging(self) -> set[Pair]:
        return {self._pairs[k] for k in np.flatnonzero(self._surging).tolist()}

    def calibrate(self, history: Measured) -> None:
        """Take the ceilings from a window, but for its last ticks, which are bet on."""
        rows, ticks, bits, steps = history
        blocks = (len(ticks) - _RECENT_TICKS) // _BLOCK_TICKS
        if blocks < _LEAST_BLOCKS:
            return
        old = blocks * _BLOCK_TICKS
        sums, taken = (x[:, :old].reshape(-1, blocks, _BLOCK_TICKS).sum(2) for x in (bits, steps))
        peak = (sums / np.maximum(taken, _BLOCK_TICKS / 2)).max(axis=1)
        mean = np.maximum(sums.sum(axis=1) / np.maximum(taken.sum(axis=1), 1), self._usual[rows])
        ceiling = np.maximum(np.maximum(_OVER_PEAK * peak, _OVER_MEAN * mean), _LEAST_CEILING)
        known = np.count_nonzero(taken, axis=1) >= _LEAST_BLOCKS
        self._usual[rows], self._ceiling[rows] = mean, np.where(known, ceiling, np.inf)
        self.observe(Measured(rows, ticks[old:], bits[:, old:], steps[:, old:]))

    def observe(self, measured: Measured) -> None:
        rows, ticks, bits, steps = measured
        if len(ticks):
            ratio = np.minimum(bits / np.maximum(steps, 1) / self._ceiling[rows, None], _MOST_RATIO)
            won = np.where(steps > 0, np.log2(1 + _STAKE * (ratio - 1)), 0)
            self._score[rows] = cusum(self._score[rows], won)

    def decide(self) -> Iterator[Change]:
        """A surge ends, and so can be reported again, only once all its winnings are lost."""
        proven = self._score >= self._threshold
        for k in np.flatnonzero(proven & ~self._surging).tolist():
            yield Change(
                AlertKind.INFLUENCE_SURGED,
                self._pairs[k],
                f"Its influence has stayed above {self._ceiling[k]:.2f} bits a tick, where "
                f"{self._usual[k]:.2f} is usual: {odds(self._score[k])} against chance.",
            )
        self._surging = proven | (self._surging & (self._score > 0))
        self._score = np.minimum(self._score, 2 * self._threshold)
