"""Each sequence by itself, and decoys: copies of it that are moved in time."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from streamd.arrays import Bools, Codes, Floats, Ids, Ints, Symbols
from streamd.symbols.evidence import Sequences

SYMBOLS = 32
"""A stream's rarest symbols share the last of these."""
_GOLDEN = (math.sqrt(5) - 1) / 2
_DECOY_EVENTS = np.geomspace(24, 2000, 96).astype(np.int64)
_COMPARED_EVENTS = 1000
_JITTER_EVENTS = 128
_MARGIN_GAPS = 8


def evenly(numbers: Ints | Ids) -> Floats:
    """Points that fill the unit interval evenly, with no need for a random generator."""
    return numbers.astype(np.float64) * _GOLDEN % 1


@dataclass(frozen=True)
class Clock:
    """When each entity was watched, and the least step between any two times."""

    first: Floats
    last: Floats
    resolution: float

    @classmethod
    def of(cls, log: Sequences) -> "Clock":
        first = np.full(log.entity.max() + 1, log.time[-1])
        np.minimum.at(first, log.entity, log.time)
        last = first.copy()
        np.maximum.at(last, log.entity, log.time)
        gaps = np.diff(log.time)
        step = float(gaps[gaps > 0].min()) if gaps.any() else 1.0
        # A span that began and ended with an event would give those two events away.
        spacing = (last - first) / np.maximum(np.bincount(log.entity) - 1, 1)
        margin = np.round(_MARGIN_GAPS * spacing / step) * step
        first, last = np.clip([first - margin, last + margin], log.time[0], log.time[-1])
        return cls(first, last, step)

    @property
    def seconds(self) -> float:
        """How long the entities were watched, added up."""
        return float((self.last - self.first).sum())

    def wrapped(self, time: Floats, entity: Ids) -> Floats:
        """Times that have left their entity's span, brought back in at the other end."""
        first = self.first[entity]
        return first + (time - first) % (self.last[entity] - first + self.resolution)

    def snapped(self, seconds: Floats) -> Floats:
        return np.round(seconds / self.resolution) * self.resolution


@dataclass(frozen=True)
class Track:
    """One stream's events by entity and time. Symbols are numbered from the commonest.

    `gap` is the mean time between one entity's events, outages aside.
    """

    time: Floats
    entity: Ids
    symbol: Codes
    gap: float
    clock: Clock

    def __len__(self) -> int:
        return len(self.time)

    @property
    def columns(self) -> tuple[Floats, Ids, Codes]:
        return self.time, self.entity, self.symbol

    @cached_property
    def delayed(self) -> "Track":
        """A decoy with the same memory, trends and cycles, but no recent news."""
        return self._moved(1)

    @cached_property
    def advanced(self) -> "Track":
        """A decoy that also knows of changes in activity that the target is yet to show."""
        return self._moved(-1)

    def jittered(self, rows: Ints) -> Floats:
        """Times near those of these events, each moved by the distance between two neighbours.

        They keep the stream's slow changes of rate and a poller's beat, but none of its detail.
        """
        steps = np.diff(self.time, prepend=0.0) * (np.diff(self.entity, prepend=-1) == 0)
        elapsed, reach = np.cumsum(steps), min(_JITTER_EVENTS, len(self))
        first = (rows - reach // 2).clip(0, len(self) - reach)
        one, apart = np.random.default_rng(0).integers([0, 1], reach, (len(rows), 2)).T
        shift = elapsed[first + one] - elapsed[first + (one + apart) % reach]
        return self.clock.wrapped(self.time[rows] + shift, self.entity[rows])

    def _moved(self, direction: int) -> "Track":
        clock, entity = self.clock, self.entity
        longest = clock.snapped((clock.last - clock.first)[entity] * (0.25 + 0.5 * evenly(entity)))
        time = clock.wrapped(self.time + direction * np.minimum(self._echo, longest), entity)
        order = np.lexsort((time, self.entity))
        return replace(self, time=time[order], symbol=self.symbol[order])

    @cached_property
    def _echo(self) -> float:
        """The shortest of some shifts that lay the stream best over itself.

        Each is the distance between two of its events, so it keeps the beat of a poller.
        """
        order = np.argsort(self.time, kind="stable")
        time, symbol, events = self.time[order], self.symbol[order], len(order)
        steps = _DECOY_EVENTS * len(np.unique(self.entity))
        steps = steps[steps <= events // 4]
        if not len(steps):
            return float(time[events // 4] - time[0] or np.inf)
        starts = (evenly(np.arange(len(steps))) * (events - steps)).astype(np.int64)
        shifts = np.sort(time[starts + steps] - time[starts])
        rows = np.arange(0, events // 2, 1 + events // 2 // _COMPARED_EVENTS)
        moved = time[rows] + shifts[:, None]
        nearest = np.searchsorted((time[1:] + time[:-1]) / 2, moved)
        misses = time[nearest] - moved
        off_time = np.log(np.abs(misses) + self.gap / 1000)
        off_symbol = symbol[nearest] != symbol[rows]
        doubts = np.maximum(_excess(off_time), _excess(off_symbol))
        best = np.argmax(doubts <= doubts.min() + 3)
        # The median miss takes out the jitter of the two events that gave the shift.
        return float(shifts[best] + np.quantile(misses[best], 0.5, method="nearest"))


def _excess(errors: Floats | Bools) -> Floats:
    """How many standard errors each row's mean lies above the lowest."""
    means: Floats = errors.mean(axis=1)
    return (means - float(means.min())) / (float(errors.std() or 1.0) / math.sqrt(errors.shape[1]))


def tracks_of(log: Sequences) -> list[Track]:
    clock, order = Clock.of(log), np.lexsort((log.entity, log.stream))
    borders = np.cumsum(np.bincount(log.stream, minlength=len(log.names)))[:-1]
    return [
        _track(log.time[rows], log.entity[rows], log.symbol[rows], clock)
        for rows in np.split(order, borders)
    ]


def _track(time: Floats, entity: Ids, symbol: Symbols, clock: Clock) -> Track:
    rank = np.argsort(np.argsort(-np.bincount(symbol), kind="stable"))
    gaps = np.diff(time)[np.diff(entity) == 0]
    gap = float(np.minimum(gaps, np.quantile(gaps, 0.99)).mean()) if len(gaps) else 0.0
    common = np.minimum(rank[symbol], SYMBOLS - 1).astype(np.uint8)
    return Track(time, entity, common, gap or clock.resolution, clock)
