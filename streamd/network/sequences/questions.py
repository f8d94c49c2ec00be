"""What is predicted about a target: which symbol comes, and when one does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamd.arrays import Codes, Floats, Ids, Ints
from streamd.network.sequences.features import (
    DEPTH,
    HISTORY,
    NOTHING,
    WORD,
    describe,
    latest_rows,
    merge_in,
)
from streamd.network.sequences.tracks import Track, evenly
from streamd.network.sequences.trees import split_gains

_RUN = 64
_DELAYS = (1, 2, 3, 4, 6, 8)
"""The symbols that were newest so many of a stream's mean gaps ago are features too."""


class View(NamedTuple):
    """A stream's past at each moment of a question: features, and the row of its latest event."""

    track: Track
    features: Codes
    latest: Ints


@dataclass(frozen=True)
class Question:
    """Moments, by entity and time, with an outcome for each.

    A moment lies half a step of the clock early, so that it sees no event of its own time stamp.
    `own` is the row of the target's event before it, or -1. `coverage` is the share of the
    target's events that are among the moments.
    """

    target: Track
    time: Floats
    entity: Ids
    own: Ints
    outcome: Codes
    timing: bool
    coverage: float

    @classmethod
    def which(cls, target: Track, most: int) -> "Question":
        """Which symbol comes, given that one does? Asked of about `most` events."""
        rows = _runs(len(target), most)
        entity = target.entity[rows]
        own = np.where((rows > 0) & (target.entity[rows - 1] == entity), rows - 1, -1)
        time = target.time[rows] - target.clock.resolution / 2
        return cls(target, time, entity, own, target.symbol[rows], False, len(rows) / len(target))

    @classmethod
    def when(cls, target: Track, most: int) -> "Question":
        """Is this the time of an event, or one of as many idle times that lie among them?"""
        rows = _runs(len(target), most)
        time = np.concatenate([target.time[rows], target.jittered(rows)])
        time, entity = time - target.clock.resolution / 2, np.tile(target.entity[rows], 2)
        order = np.lexsort((time, entity))
        time, entity, happens = time[order], entity[order], (order < len(rows)).astype(np.uint8)
        own = latest_rows(target.time, target.entity, time, entity)
        return cls(target, time, entity, own, happens, True, len(rows) / len(target))

    def view(self, track: Track) -> View:
        target = self.target
        latest = self.own if track is target else self._latest(track)
        features = np.empty((HISTORY + DEPTH, len(latest)), np.uint8)
        describe(track.columns, target.columns, track.gap, latest, self.own, self.time, features)
        if self.timing:
            return View(track, features[: HISTORY + 2], latest)
        symbols = np.append(track.symbol, np.uint8(NOTHING))
        held = [symbols[self._latest(track, delay * track.gap)] for delay in _DELAYS]
        return View(track, np.vstack([features, *held]), latest)

    def lag_seconds(self, view: View, gains: Floats) -> float:
        """The typical age of the source's most telling event, weighted by the nats gained."""
        told = split_gains(view.features[HISTORY:], self.outcome)
        back = 0 if self.timing or told.max() <= 0 else int(told.argmax())
        if back >= DEPTH:
            return round(_DELAYS[back - DEPTH] * view.track.gap, 6)
        helped = (view.latest >= back) & (gains > 0) & (self.outcome >= self.timing)
        if not helped.any():
            return view.track.gap
        ages = self.time[helped] - view.track.time[view.latest[helped] - back]
        median = np.quantile(ages, 0.5, weights=gains[helped], method="inverted_cdf")
        return round(abs(float(median)) + self.target.clock.resolution / 2, 6)

    def _latest(self, track: Track, delay: float = 0.0) -> Ints:
        return latest_rows(track.time, track.entity, self.time - delay, self.entity)


def joint_features(views: Sequence[View]) -> Codes:
    """The latest events among all the views as one word, newest first; then their features."""
    shape = (WORD, len(views[0].latest))
    times, word = np.full(shape, -np.inf), np.zeros(shape, np.uint8)
    offset = 1
    for track, _, latest in views:
        merge_in(track.columns, latest, offset, times, word)
        offset += int(track.symbol.max()) + 1
    return np.vstack([word, *(view.features for view in views)])


def _runs(events: int, most: int) -> Ints:
    """All rows, or about `most` of them in runs that are spread over the whole stream."""
    rows = np.arange(events)
    return rows[evenly(rows // _RUN) < most / events]
