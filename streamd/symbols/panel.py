"""Laying samples out in ticks: the columns of a panel, and one stream's row in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamd.arrays import MISSING, Bools, Floats, Ids, Ints, Symbols
from streamd.events import Form, Kind
from streamd.symbols.codebook import Codebook
from streamd.symbols.evidence import GAP, Stream
from streamd.symbols.series import Series
from streamd.timeline.ticks import tick_of

# A rate needs samples that span this share of a tick, and not just one that was read twice.
LEAST_SPAN = 0.25
_MEAN = re.compile(r"_mean(?=\{|$)")


@dataclass(frozen=True)
class Columns:
    """The entity and tick of each column. `keys` orders the real ones, which lie at `at`."""

    tick: Ints
    entity: Ids
    keys: Ints
    at: Ints
    first_tick: int
    span: int

    @classmethod
    def of(cls, entity: Ids, tick: Ints) -> "Columns":
        """The index of columns that are already laid out."""
        at = np.flatnonzero(entity >= 0)
        first = int(tick[at].min()) if len(at) else 0
        span = int(tick[at].max()) - first + 1 if len(at) else 1
        return cls(
            tick, entity, entity[at].astype(np.int64) * span + tick[at] - first, at, first, span
        )

    @classmethod
    def covering(cls, entity: Ids, tick: Ints, most: int) -> "Columns":
        """Columns for these cells: for the latest of them, if all would take more than `most`."""
        if not len(tick):
            return cls.of(entity, tick)
        first, span = tick.min(), tick.max() - tick.min() + 1
        owner, offset = np.divmod(_distinct(entity * span + (tick - first)), span)
        step = _steps(owner, offset)
        while step.sum() > most and (kept := _nearer_to_fitting(offset, step, most)).any():
            owner, offset = owner[kept], offset[kept]
            step = _steps(owner, offset)
        ticks_back = np.repeat(np.cumsum(step) - 1, step) - np.arange(step.sum())
        padding = np.repeat(step > GAP, step) & (ticks_back > 0)
        entities = np.where(padding, -1, np.repeat(owner, step)).astype(np.int32)
        return cls.of(entities, np.repeat(offset + first, step) - ticks_back)

    def __len__(self) -> int:
        return len(self.tick)

    def find(self, entity: Ids, tick: Ints) -> Ints:
        """The column of each cell, or -1 if there is none."""
        if not len(self.keys):
            return np.full(len(tick), -1)
        offset = tick - self.first_tick
        key = entity.astype(np.int64) * self.span + offset
        index = np.minimum(np.searchsorted(self.keys, key), len(self.keys) - 1)
        found = (self.keys[index] == key) & (offset >= 0) & (offset < self.span)
        return np.where(found, self.at[index], -1)


def _distinct(keys: Ints) -> Ints:
    keys.sort()
    return keys.compress(np.append(True, keys[1:] != keys[:-1]))


def _steps(owner: Ints, offset: Ints) -> Ints:
    """How many columns each cell lies after the one before. A run of cells begins with a gap."""
    step = np.full(len(offset), GAP + 1)
    np.subtract(offset[1:], offset[:-1], out=step[1:], where=owner[1:] == owner[:-1])
    step[step > GAP] = GAP + 1
    return step


def _nearer_to_fitting(offset: Ints, step: Ints, most: int) -> Bools:
    """The cells to keep: the latest ticks or, once runs are short, the runs that end last.

    Cutting short runs further would fill the panel with their gaps.
    """
    starts = step > GAP
    gaps = GAP * np.count_nonzero(starts)
    if (ticks := step.sum() - gaps) > 2 * gaps:
        dropped = max(0.05, 1 - max(most - gaps, gaps) / ticks)
        later: Bools = offset > np.quantile(offset, dropped, method="lower")
        return later
    run = np.cumsum(starts) - 1
    order = np.argsort(-offset[np.roll(starts, -1)], kind="stable")
    return np.isin(run, order[np.cumsum(np.bincount(run, step)[order]) <= most])


def coded(series: Series, codebook: Codebook) -> Symbols:
    """The symbol of each sample of a status or a sequence."""
    labels, index = series.labelled
    return np.array([*map(codebook.symbol, labels), MISSING], np.int8)[index]


def row_of(series: Series, stream: Stream, columns: Columns, tick_seconds: float) -> Floats:
    """A stream's value in each column: NaN where it has no sample."""
    column = columns.find(series.entity, tick_of(series.time + stream.early_seconds, tick_seconds))
    if stream.kind is Kind.STATUS:
        symbol = coded(series, stream.codebook)
        seen = (column >= 0) & (symbol != MISSING)
        row = np.full(len(columns), np.nan)
        row[column[seen]] = symbol[seen]
        return row
    seconds = max(stream.step_seconds, tick_seconds)
    if stream.kind is Kind.GAUGE:
        total, samples = _sums(series.numbers, column, len(columns))
        return total / samples
    if (series.form == Form.DELTA).any():
        return _sums(series.numbers, column, len(columns))[0] / seconds
    rise, span = (_sums(part, column, len(columns))[0] for part in _rises(series, 1.5 * seconds))
    return rise / np.where(span >= LEAST_SPAN * tick_seconds, span, np.nan)


def divide_histogram_sums(values: Floats, streams: Sequence[Stream]) -> None:
    """Turn the rate of a histogram's running sum, `X_mean`, into the mean of each tick."""
    counters = {s.name: row for row, s in enumerate(streams) if s.kind is Kind.COUNTER}
    for name, row in counters.items():
        count = counters.get(_MEAN.sub("_count", name, count=1), row)
        if count != row:
            values[row] /= np.where(values[count] > 0, values[count], np.nan)


def _sums(values: Floats, column: Ints, size: int) -> tuple[Floats, Ints]:
    """The sum of the values in each column, or NaN if it has none, and their number."""
    seen = (column >= 0) & ~np.isnan(values)
    if not seen.all():
        values, column = values[seen], column[seen]
    total, count = np.bincount(column, values, size), np.bincount(column, minlength=size)
    return np.where((count > 0) & np.isfinite(total), total, np.nan), count


def _rises(series: Series, longest: float) -> tuple[Floats, Floats]:
    """A counter's rise up to each sample, and the seconds that it took.

    Both are NaN after a reset or a missed sample.
    """
    seen = np.flatnonzero(~np.isnan(series.numbers))
    totals = series.numbers[seen]
    # Differences of large numbers carry rounding noise, which would break ties.
    digits = max(0, 14 - int(np.log10(np.abs(totals).max(initial=1.0))))
    rise, seconds = np.diff(totals).round(digits), np.diff(series.time[seen]).round(6)
    known = (np.diff(series.entity[seen]) == 0) & (rise >= 0) & (seconds < longest)
    rows, found = seen[1:][known], np.full((2, len(series.time)), np.nan)
    found[0, rows], found[1, rows] = rise[known], seconds[known]
    return found[0], found[1]
