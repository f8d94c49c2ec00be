"""Sequential tests of whether a link between tick-stepped streams has appeared or vanished.

Each runs a restricted and a complete predictor, and adds up the bits that one gains on the
other. A nominated link must gain; a standing link falls if it keeps losing.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.diagnose.recalibrate import Recalibrated
from streamd.influence import forest
from streamd.influence.compare import compare
from streamd.influence.design import ALWAYS, Design, Tap, Tape
from streamd.influence.study import Pair, sum_by_tick

PLACEBO_TICKS = 12
"""How much older the source is in the control. Cycles and shared shifts help that as much."""

_RESTRICTED = replace(forest.ADAPTIVE, most_nodes=256)
# A predictor that adapted to the change would stop giving evidence of it.
_COMPLETE = replace(forest.TILTING, most_nodes=64, adapts=False)


@dataclass
class Trial:
    """One link's test. Ticks up to `counted` are in the score, or may not be used for it.

    The source's effect is learned from `start` on. The score is a nominee's gain, or a standing
    link's recent loss, beyond `margin` bits a tick. `lead` is a nominee's gain on its control.
    """

    lag: int
    standing: bool
    start: int = ALWAYS
    counted: int = ALWAYS
    margin: float = 0.0
    threshold: float = 0.0
    score: float = 0.0
    lead: float = 0.0


@dataclass(frozen=True)
class Setting:
    """Where a trial's streams are, and since when its target's parents have been the same."""

    source: int
    target: int
    sides: Sequence[Tap]
    settled: int


class Trials:
    """A fixed set of trials, run together on arrays."""

    def __init__(
        self, trials: Mapping[Pair, Trial], settings: Sequence[Setting], sizes: Ints
    ) -> None:
        self._trials = dict(trials)
        self._pairs, listed = list(trials), list(trials.values())
        self._standing = np.array([trial.standing for trial in listed], bool)
        self._counted = np.array([trial.counted for trial in listed], np.int64)
        self._margin, self._threshold, self._score, self._lead = (
            np.array([getattr(trial, name) for trial in listed], float)
            for name in ("margin", "threshold", "score", "lead")
        )
        self._open = np.ones(len(listed), bool)
        self._nominees = np.flatnonzero(~self._standing)
        runs = [(trial, setting, 0) for trial, setting in zip(listed, settings, strict=True)]
        runs += [(listed[k], settings[k], PLACEBO_TICKS) for k in self._nominees.tolist()]
        designs = [design for run in runs for design in _designs(*run)]
        trees = forest.Forest(designs, sizes.tolist(), [_RESTRICTED, _COMPLETE] * len(runs))
        self._targets = np.array([setting.target for _, setting, _ in runs], np.int64)
        self._bank = Recalibrated(trees, self._targets.repeat(2), int(sizes.max(initial=1)))
        self._owners = np.append(np.arange(len(listed)), self._nominees)

    def run(self, tape: Tape) -> list[tuple[Pair, Trial]]:
        """Learn from the tape. The result holds the trials that it has decided, which close."""
        if not len(tape):
            return []
        gains = np.zeros(len(self._owners))
        for part, found in compare(self._bank, self._targets, tape):
            owners = self._owners[part]
            ticks, (gain, steps) = sum_by_tick(tape.ticks, found.gain, found.taken)
            fresh = (ticks > self._counted[owners, None]) & (steps > 0)
            # The mean over entities is valid evidence even if they all move together.
            standing = self._standing[owners]
            gain = np.where(standing[:, None], -gain, gain) / np.maximum(steps, 1)
            gain = np.where(fresh, gain - self._margin[owners, None], 0)
            gains[part] = gain.sum(axis=1)
            self._score[owners[standing]] = cusum(self._score[owners[standing]], gain[standing])
        self._score[self._nominees] += gains[self._nominees]
        self._lead[self._nominees] += gains[self._nominees] - gains[len(self._pairs) :]
        self._counted = np.maximum(self._counted, tape.ticks[-1])
        specific = self._standing | (self._lead >= self._threshold / 2)
        decided = np.flatnonzero(self._open & specific & (self._score >= self._threshold))
        self._open[decided] = False
        return [self._current(k) for k in decided[np.argsort(-self._score[decided])]]

    def close(self, target: str) -> None:
        """End the trials of this target's nominees."""
        for k in self._nominees:
            self._open[k] &= self._pairs[k][1] != target

    def undecided(self) -> dict[Pair, Trial]:
        return dict(map(self._current, np.flatnonzero(self._open).tolist()))

    def _current(self, k: int) -> tuple[Pair, Trial]:
        pair = self._pairs[k]
        score, lead, counted = float(self._score[k]), float(self._lead[k]), int(self._counted[k])
        trial = self._trials[pair]
        trial.score, trial.lead, trial.counted = score, lead, counted
        return pair, trial


def cusum(scores: Floats, steps: Floats) -> Floats:
    """Each score after its row of steps, when it may never fall below zero."""
    path = scores[:, None] + np.cumsum(steps, axis=1)
    reached: Floats = path[:, -1] - path.min(axis=1, initial=0)
    return reached


def _designs(trial: Trial, setting: Setting, delay: int) -> tuple[Design, Design]:
    target, source = setting.target, Tap(setting.source, trial.lag + delay)
    own = Tap(target, 1)
    return (
        Design(target, (own, *setting.sides, Tap(target, 2)), start=setting.settled),
        Design(target, (source, own, Tap(source.row, source.lag + 1)), True, trial.start),
    )
