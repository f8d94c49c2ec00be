"""Influence with a step for each event, where neither stream is sampled and one has symbols."""

from collections.abc import Iterator, Sequence

import numpy as np

from streamd.arrays import MISSING, Floats, Ids, Ints, Symbols
from streamd.events import Kind
from streamd.influence.compare import compare
from streamd.influence.design import ALWAYS, Tap, Tape, pair_designs
from streamd.influence.regret import influence_regret
from streamd.influence.study import Cause, InfluenceOptions, Measured, Study, sum_by_tick
from streamd.symbols.evidence import Evidence
from streamd.symbols.pairs import events_of
from streamd.timeline.ticks import tick_of

TARGET, SOURCE = 0, Tap(1, 0)


class EventMeter:
    def __init__(
        self, studies: Sequence[Study], evidence: Evidence, options: InfluenceOptions
    ) -> None:
        self.studies, self.regret = studies, np.zeros(len(studies))
        self._depth = options.depth
        designs = [d for s in studies for d in pair_designs(TARGET, SOURCE, _sides(s), self._depth)]
        names = [[s.target, s.source.name, *(side.name for side in s.sides)] for s in studies]
        sizes = [
            max(evidence.streams[each[row]].codebook.size for each in names if row < len(each))
            for row in range(max(map(len, names), default=0))
        ]
        reaches = [reach_of(cause, evidence) for s in studies for cause in (s.source, *s.sides)]
        self.reach_seconds = 2 * max(reaches, default=0.0)
        self._bank = options.predictor.build(designs, sizes)

    def measure(self, evidence: Evidence, after: int) -> Iterator[Measured]:
        for index, study in enumerate(self.studies):
            tape = event_tape(evidence, study, self._depth).after(after)
            ((_, found),) = compare(self._bank, np.array([TARGET]), tape, skip=index)
            if after == ALWAYS:
                taps = TARGET, SOURCE, _sides(study)
                self.regret[index] = influence_regret(tape, *taps, found.bits[0])
            ticks, sums = sum_by_tick(tape.ticks, found.bits, found.taken)
            yield Measured(slice(index, index + 1), ticks, *sums)


def event_tape(evidence: Evidence, study: Study, depth: int) -> Tape:
    """Rows of the target's outcomes, and of what the source and each side stream said before.

    A sequence has a step for each of its events. An alarm has one for each event of the source:
    whether it followed within the reach of the lag.
    """
    causes = (study.source, *study.sides)
    if evidence.streams[study.target].kind is Kind.SEQUENCE:
        time, entity, outcome = events_of(evidence, study.target)
        rows = [outcome, *(_before(evidence, cause, time, entity) for cause in causes)]
    else:
        time, entity, symbol = events_of(evidence, study.source.name)
        sides = [_before(evidence, cause, time, entity) for cause in study.sides]
        reach = reach_of(study.source, evidence)
        time = time + reach
        rows = [raised(evidence, study.target, time, entity, reach), symbol, *sides]
    # Each entity's events lie together, after enough missing ones to end any context.
    order = np.argsort(entity, kind="stable")
    columns = np.empty(len(time), np.int64)
    columns[order] = np.arange(len(time)) + depth * np.cumsum(np.diff(entity[order], prepend=0) > 0)
    symbols = np.full((len(rows), columns.max(initial=0) + 1), MISSING, np.int8)
    symbols[:, columns] = rows
    ticks = tick_of(time, evidence.tick_seconds)
    return Tape(symbols, columns, ticks)[: int(np.searchsorted(time, evidence.end_time))]


def reach_of(cause: Cause, evidence: Evidence) -> float:
    """The seconds after an event in which most of its effects fall."""
    return max(2 * cause.lag_seconds, evidence.tick_seconds)


def raised(evidence: Evidence, name: str, time: Floats, entity: Ids, reach: float) -> Symbols:
    """Whether the alarm had an onset on each entity in the `reach` seconds before each time."""
    onsets, entities, _ = events_of(evidence, name)
    latest = np.append(onsets, -np.inf)[_latest(onsets, entities, time, entity)]
    return (latest >= time - reach).astype(np.int8)


def _before(evidence: Evidence, cause: Cause, time: Floats, entity: Ids) -> Symbols:
    kind = evidence.streams[cause.name].kind
    if kind is Kind.OCCURRENCE:
        return raised(evidence, cause.name, time, entity, reach_of(cause, evidence))
    if kind is Kind.SEQUENCE:
        times, entities, symbols = events_of(evidence, cause.name)
    else:
        panel = evidence.panel
        steps = np.flatnonzero(panel.entity >= 0)
        times, entities = (panel.tick[steps] + 1.0) * evidence.tick_seconds, panel.entity[steps]
        symbols = panel.symbols[panel.names.index(cause.name), steps]
    found: Symbols = np.append(symbols, np.int8(MISSING))[_latest(times, entities, time, entity)]
    return found


def _latest(times: Floats, entities: Ids, time: Floats, entity: Ids) -> Ints:
    """The row of the last event on each entity strictly before each time, or -1."""
    # Complex numbers sort by their real part and then by their imaginary one.
    keys = entities + 1j * times
    order = np.argsort(keys, kind="stable")
    rows = np.append(order, -1)[np.searchsorted(keys[order], entity + 1j * time) - 1]
    return np.where(np.append(entities, -1)[rows] == entity, rows, -1)


def _sides(study: Study) -> list[Tap]:
    return [Tap(2 + index, 0) for index in range(len(study.sides))]
