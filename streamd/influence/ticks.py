"""Influence with a step for each tick of each entity, where either stream is sampled."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamd.influence.compare import compare
from streamd.influence.design import ALWAYS, Tap, Tape, pair_designs
from streamd.influence.regret import influence_regret
from streamd.influence.study import Cause, InfluenceOptions, Measured, Study, sum_by_tick
from streamd.symbols.evidence import GAP, Evidence, Panel
from streamd.symbols.pairs import with_occurrences


def tape_of(panel: Panel, after: int = ALWAYS) -> Tape:
    """The panel's columns after a tick, in the order of time, so that entities share a past."""
    steps = np.flatnonzero((panel.entity >= 0) & (panel.tick > after))
    steps = steps[np.argsort(panel.tick[steps], kind="stable")]
    return Tape(np.ascontiguousarray(panel.symbols), steps, panel.tick[steps])


def longest_lag(depth: int) -> int:
    """In ticks. A context any older could reach into another entity, or across an outage."""
    return GAP + 1 - depth


def lag_ticks(lag_seconds: float, tick_seconds: float, depth: int) -> int:
    return min(max(round(lag_seconds / tick_seconds), 1), longest_lag(depth))


class TickMeter:
    def __init__(
        self, studies: Sequence[Study], evidence: Evidence, options: InfluenceOptions
    ) -> None:
        names = evidence.panel.names + evidence.occurrences.names + evidence.sequences.names
        rows = {name: row for row, name in enumerate(names)}

        def tap(cause: Cause) -> Tap:
            lag = lag_ticks(cause.lag_seconds, evidence.tick_seconds, options.depth)
            return Tap(rows[cause.name], lag)

        self.studies, self.regret = studies, np.zeros(len(studies))
        self._taps = [(rows[s.target], tap(s.source), list(map(tap, s.sides))) for s in studies]
        designs = [design for taps in self._taps for design in pair_designs(*taps, options.depth)]
        sizes = [evidence.streams[name].codebook.size for name in names]
        self._bank = options.predictor.build(designs, sizes)
        self._targets = np.array([target for target, _, _ in self._taps], np.int64)
        last_row = max((tap.row for design in designs for tap in design.taps), default=-1)
        self._reads_irregular = last_row >= len(evidence.panel.names)

    def measure(self, evidence: Evidence, after: int) -> Iterator[Measured]:
        panel = with_occurrences(evidence) if self._reads_irregular else evidence.panel
        tape = tape_of(panel, after)
        for part, found in compare(self._bank, self._targets, tape):
            if after == ALWAYS:
                rows = zip(self._taps[part], found.bits, strict=True)
                self.regret[part] = [influence_regret(tape, *taps, bits) for taps, bits in rows]
            ticks, sums = sum_by_tick(tape.ticks, found.bits, found.taken)
            yield Measured(part, ticks, *sums)
