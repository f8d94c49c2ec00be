"""What raises an alarm's rate without being its parent: entities, storms and schedules.

Each term is a local density of *other* alarms, so that no alarm explains itself, and is scaled
to integrate to one over entities and watched time.
"""

from collections.abc import Iterator

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.hawkes.index import AlarmIndex, Keyed, count_between

CALENDAR_SECONDS = (60.0, 3600.0, 86400.0)
WIDTHS = np.array([1.5, 8.5, 64.5, 512.5, 4096.5, 32768.5])
"""Half-widths of windows, in shortest bins. The halves keep whole time stamps off the rims."""
MIN_REPEATS = 30
JEFFREYS = 0.5
"""The shape of the Gamma prior on a rate of which nothing is known."""


class Background:
    """The background terms of one stream, at some of its `onsets`."""

    def __init__(self, index: AlarmIndex, onsets: Keyed, events: Keyed) -> None:
        self.index, self.log, self.onsets, self.events = index, index.log, onsets, events
        self.widths = WIDTHS * index.edges[1]
        self.reach = index.in_units(self.widths)
        self.totals = np.bincount(self.log.entity[onsets.rows], minlength=len(self.log.entities))
        # What the whole fleet shares falls on each entity by its share of the other alarms.
        weights = self.totals + gamma_prior(self.totals, len(self.totals))[0]
        self.shares = weights / weights.sum()
        self.share = (weights[self.log.entity[events.rows]] - 1) / (weights.sum() - 1)

    def terms(self) -> Floats:
        """A row for each term. The first is the flat rate."""
        log, index, totals = self.log, self.index, self.totals
        entity = log.entity[self.events.rows]
        flat = np.full(len(entity), 1 / (len(totals) * log.seconds))
        near = _around(self.onsets.keys, self.events.keys, self.reach)
        rows = [flat, *self._schedules(self.onsets.keys, self.events.keys, near)]
        if len(totals) == 1:
            return np.array(rows)
        rows.append((totals[entity] - 1) / (totals.sum() * log.seconds))
        rows.append((index.totals[entity] - 1) / (len(log) * log.seconds))
        moments, asked = np.sort(index.moments[self.onsets.rows]), index.moments[self.events.rows]
        anywhere = _around(moments, asked, self.reach)
        storms = self._storms(anywhere - near)
        jobs = (self.share * row for row in self._schedules(moments, asked, anywhere))
        return np.vstack([rows, storms, *jobs])

    def anywhere(self, stream: int) -> Floats:
        """A stream's alarms on all entities, in each bin of delay before each event."""
        index = self.index
        asked = index.moments[self.events.rows]
        return _count(np.sort(index.moments[index.of(stream).rows]), asked, index.offsets)

    def _storms(self, elsewhere: Floats) -> Floats:
        """The onsets on other entities at about the same time, scaled to this entity's share."""
        log, rows = self.log, self.onsets.rows
        time, widths = log.time[rows], self.widths[:, None]
        around = log.watched(time + widths) - log.watched(time - widths)
        odds = self.shares / (1 - self.shares)
        exposure = around @ (odds.sum() - odds[log.entity[rows]])
        return scaled(elsewhere * self.share / (1 - self.share), exposure)

    def _schedules(self, keys: Ints, queries: Ints, near: Floats) -> Iterator[Floats]:
        """The onsets at the same phase of other cycles, for each period and width."""
        index, watched = self.index, self.log.seconds
        for seconds in sorted({*CALENDAR_SECONDS, *self._usual_gap()}):
            narrow = int(np.sum(self.widths < seconds / 6))
            if narrow and watched >= 3 * seconds:
                period = round(seconds / index.unit)
                alike = _same_phase(keys, queries, index.stride, period, self.reach[:narrow])
                exposure = len(keys) * 2 * self.widths[:narrow] * (watched / seconds - 1)
                yield from scaled(alike - near[:narrow], exposure)

    def _usual_gap(self) -> list[float]:
        """The whole number of minutes, if any, after which the alarm often comes back."""
        same_entity = np.diff(self.log.entity[self.onsets.rows]) == 0
        gaps = np.diff(self.onsets.keys)[same_entity] * self.index.unit
        times = np.bincount(np.rint(gaps[gaps < 86400] / 60).astype(np.int64), minlength=4)
        times = np.append(times, 0)
        beside = np.maximum(times[:-2], times[2:])
        peak = (times[1:-1] - beside) / np.sqrt(times[1:-1] + beside + 1)
        best = int(peak.argmax()) + 1
        return [60.0 * best] if times[best] >= MIN_REPEATS and peak.max() > 3 else []


def gamma_prior(counts: Floats | Ints, entities: int) -> tuple[float, float]:
    """The shape and mean of a Gamma prior on entities' counts, from their mean and spread.

    Entities that are not listed count zero.
    """
    mean = (float(counts.sum()) + JEFFREYS) / entities
    excess = float(counts @ counts) / entities - mean**2 - mean
    return mean**2 / max(excess, 1e-3 * mean**2), mean


def scaled(counts: Floats, exposure: Floats) -> Floats:
    """Each row over its integral. A row that is never exposed is zero."""
    return np.asarray(counts / np.where(exposure > 0, exposure, np.inf)[:, None])


def _count(keys: Ints, queries: Ints, offsets: Ints) -> Floats:
    """`count_between` for queries in any order."""
    order = np.argsort(queries)
    place = np.empty_like(order)
    place[order] = np.arange(len(order))
    return count_between(keys, queries[order], offsets).take(place, axis=1)


def _around(keys: Ints, queries: Ints, reach: Ints) -> Floats:
    """For each reach, how many of the sorted keys lie that close to each query."""
    rings = _count(keys, queries, np.concatenate([-reach[::-1], reach]))
    inner = len(reach) - 1
    return np.array([rings[inner - k : inner + k + 1].sum(axis=0) for k in range(len(reach))])


def _same_phase(keys: Ints, queries: Ints, stride: int, period: int, reach: Ints) -> Floats:
    """As `_around`, with each entity's time wound on a circle of one period."""

    def wind(values: Ints) -> Ints:
        entity, moment = np.divmod(values, stride)
        return np.asarray(entity * 3 * period + moment % period)

    wound = wind(keys)
    phase = wound % period
    laps = [wound, wound[phase <= reach[-1]] + period, wound[phase >= period - reach[-1]] - period]
    return _around(np.sort(np.concatenate(laps)), wind(queries), reach)
