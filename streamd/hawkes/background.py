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


class Background:
    """The background terms of one stream, at some of its `onsets`."""

    def __init__(self, index: AlarmIndex, onsets: Keyed, events: Keyed) -> None:
        self.index, self.log, self.onsets, self.events = index, index.log, onsets, events
        self.widths = WIDTHS * index.edges[1]
        self.reach = index.in_units(self.widths)
        self.totals = np.bincount(self.log.entity[onsets.rows], minlength=len(self.log.entities))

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
        # What the whole fleet shares falls on each entity by its share of the other alarms.
        weights = totals + 0.25 * totals.mean()
        share = (weights[entity] - 1) / weights.sum()
        moments, asked = np.sort(index.moments[self.onsets.rows]), index.moments[self.events.rows]
        anywhere = _around(moments, asked, self.reach)
        storms = scaled(anywhere - near, self._exposure_elsewhere(weights / weights.sum()))
        rows.extend(share * row for row in (*storms, *self._schedules(moments, asked, anywhere)))
        return np.array(rows)

    def _exposure_elsewhere(self, shares: Floats) -> Floats:
        """For each width, the watched seconds around the onsets, on other entities by share."""
        log, rows = self.log, self.onsets.rows
        time, widths = log.time[rows], self.widths[:, None]
        around = log.watched(time + widths) - log.watched(time - widths)
        return around @ (1 - shares[log.entity[rows]])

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


def scaled(counts: Floats, exposure: Floats) -> Floats:
    """Each row over its integral. A row that is never exposed is zero."""
    return np.asarray(counts / np.where(exposure > 0, exposure, np.inf)[:, None])


def _around(keys: Ints, queries: Ints, reach: Ints) -> Floats:
    """For each reach, how many of the sorted keys lie that close to each query."""
    order = np.argsort(queries)
    rings = count_between(keys, queries[order], np.concatenate([-reach[::-1], reach]))
    inner = len(reach) - 1
    out = np.empty((len(reach), len(queries)))
    out[0, order] = total = rings[inner]
    for k in range(1, len(reach)):
        out[k, order] = total = total + rings[inner - k] + rings[inner + k]
    return out


def _same_phase(keys: Ints, queries: Ints, stride: int, period: int, reach: Ints) -> Floats:
    """As `_around`, with each entity's time wound on a circle of one period."""

    def wind(values: Ints) -> Ints:
        entity, moment = np.divmod(values, stride)
        return np.asarray(entity * 3 * period + moment % period)

    wound = wind(keys)
    phase = wound % period
    laps = [wound, wound[phase <= reach[-1]] + period, wound[phase >= period - reach[-1]] - period]
    return _around(np.sort(np.concatenate(laps)), wind(queries), reach)
