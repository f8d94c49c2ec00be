"""How much of a link an unmeasured slow cause, common to both streams, could imitate."""

from dataclasses import dataclass

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.network.sampled.chi_squared import squared, surprise
from streamd.network.sampled.regression import Matrix, whitener

_BENDS = 20
_TICKS_A_BEND = 100
_WANDERING = 0.2
_FORESIGHT = 5.0
"""The surprise at which a source's future is held to predict the target."""


def wanders(level: Matrix, ticks: Ints) -> bool:
    """Whether much of a level's variance lies between long stretches of the window."""
    level = level - level.mean()
    stretch = (ticks - ticks.min()) * _BENDS // (np.ptp(ticks) + 1)
    between = np.bincount(stretch, level) ** 2 / np.maximum(np.bincount(stretch), 1)
    return bool(between.sum() > _WANDERING * (level @ level))


def bends(ticks: Ints) -> Matrix:
    """Slow cosines, which follow a cycle that the window holds too few times for it to be found."""
    span = int(np.ptp(ticks)) + 1
    half_turns = np.arange(1, min(_BENDS, span // _TICKS_A_BEND) + 1, dtype=np.float32)
    return np.cos(np.outer(half_turns, (ticks - ticks.min()).astype(np.float32) * (np.pi / span)))


@dataclass(frozen=True)
class Surroundings:
    """A source's values before a link's lag and after the target's tick, less the model's span."""

    past: Matrix
    future: Matrix

    def unimitated(self, directions: Matrix, scores: Matrix) -> tuple[float, float]:
        """The share of a link's statistic that stands if a common cause shows, and in any case.

        A true source's future says nothing more of the target (Sims's test). If it does, only what
        the link adds to it counts. The source's past sharpens this for some causes and blunts it
        for others, so it is tried with and without.
        """
        rows = np.concatenate([directions, self.past, self.future]).astype(np.float64)
        gram, overlap = rows @ rows.T, rows @ scores.T
        link, past, future = np.split(
            np.arange(len(rows)), [len(directions), len(rows) - len(self.future)]
        )

        def explained(overlap: Floats, *parts: Ints) -> Floats:
            chosen = np.concatenate(parts)
            return whitener(gram[chosen][:, chosen], 1e3 * gram[chosen, chosen]) @ overlap[chosen]

        shown = suspected = 1.0
        plain = squared(overlap[link]) + 1e-12
        for given in (past, past[:0]):
            fitted = explained(gram[:, link] @ overlap[link], given, future)
            gain = plain - float(np.vdot(fitted, explained(overlap, given, future)))
            size = max(plain - squared(fitted), 1e-6 * plain)
            share = max(gain, 0.0) ** 2 / (size * plain)
            suspected = min(suspected, share)
            causal = len(explained(overlap, link, given))
            foresight = explained(overlap, link, given, future)[causal:]
            if surprise(squared(foresight), foresight.size) > _FORESIGHT:
                shown = min(shown, share)
        # Noise keeps the source's other samples from showing all of a cause, so a link that they
        # mostly explain is doubted further.
        return shown, suspected * min(2 * suspected, 1.0)
