"""Which pairs have their influence measured, and how."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from typing import NamedTuple, Protocol

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.events import Kind
from streamd.influence.predictors import Predictor
from streamd.symbols.evidence import Evidence

Pair = tuple[str, str]


@dataclass(frozen=True)
class Watch:
    """A pair to measure even if it is no edge. By default it has its strongest lag, and is
    given the target's other parents."""

    source: str
    target: str
    lag_seconds: float | None = None
    given: tuple[str, ...] | None = None


@dataclass(frozen=True)
class InfluenceOptions:
    predictor: Predictor = Predictor.ADAPTIVE
    depth: int = 3
    watch: tuple[Watch, ...] = ()


class Cause(NamedTuple):
    name: str
    lag_seconds: float


class Clock(Enum):
    """What makes a step: each tick, each of the target's events, or time itself for alarms."""

    TICKS = auto()
    EVENTS = auto()
    CONTINUOUS = auto()

    @classmethod
    def of(cls, evidence: Evidence, source: str, target: str) -> "Clock":
        kinds = {evidence.stream(source).kind, evidence.stream(target).kind}
        if kinds == {Kind.OCCURRENCE}:
            return cls.CONTINUOUS
        return cls.EVENTS if kinds <= {Kind.OCCURRENCE, Kind.SEQUENCE} else cls.TICKS


@dataclass(frozen=True)
class Study:
    """The influence of `source` on `target`, given its own past and the side streams."""

    source: Cause
    target: str
    sides: tuple[Cause, ...] = ()

    @property
    def pair(self) -> Pair:
        return self.source.name, self.target


class Measured(NamedTuple):
    """The influence of some studies at each of `ticks`, and how many steps made up each sum."""

    studies: slice
    ticks: Ints
    bits: Floats
    steps: Floats


class Meter(Protocol):
    """Measures studies that share a clock. `regret` is that of the first call to `measure`."""

    studies: Sequence[Study]
    regret: Floats

    def measure(self, evidence: Evidence, after: int) -> Iterator[Measured]:
        """Learn from the ticks after this one. The streams and codebooks must stay the same."""


def last_tick(evidence: Evidence) -> int:
    return round(evidence.end_time / evidence.tick_seconds) - 1


def sum_by_tick(ticks: Ints, *values: Floats) -> tuple[Ints, list[Floats]]:
    """The distinct ticks, which must be in order, and each array's sums over their steps."""
    firsts = np.flatnonzero(np.append(len(ticks) > 0, ticks[1:] != ticks[:-1]))
    if len(firsts) == len(ticks):
        return ticks, list(values)
    return ticks[firsts], [np.add.reduceat(each, firsts, axis=1) for each in values]
