"""Laying samples out in ticks: the columns of a panel, and one stream's row in it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from streamd.arrays import MISSING, Floats, Ids, Ints, Symbols
from streamd.events import Form, Kind
from streamd.symbols.codebook import Codebook
from streamd.symbols.evidence import GAP, Stream
from streamd.symbols.series import Series
from streamd.timeline.ticks import tick_of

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
        owner, offset = np.divmod(np.unique(entity.astype(np.int64) * span + tick - first), span)
        step = np.diff(offset, prepend=0)
        step[(np.diff(owner, prepend=-1) != 0) | (step > GAP)] = GAP + 1
        if step.sum() > most and span > 1:
            later = offset > np.quantile(offset, max(0.05, 1 - most / step.sum()), method="lower")
            if later.any():
                return cls.covering(owner[later].astype(np.int32), offset[later] + first, most)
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
    counter = stream.kind is Kind.COUNTER
    deltas = counter and bool((series.form == Form.DELTA).any())
    values = _rates(series, stream, tick_seconds) if counter and not deltas else series.numbers
    seen = (column >= 0) & ~np.isnan(values)
    samples = np.bincount(column[seen], minlength=len(columns))
    total = np.bincount(column[seen], values[seen], minlength=len(columns))
    divisor = max(stream.step_seconds, tick_seconds) if deltas else np.maximum(samples, 1)
    return np.where((samples > 0) & np.isfinite(total), total / divisor, np.nan)


def divide_histogram_sums(values: Floats, streams: Sequence[Stream]) -> None:
    """Turn the rate of a histogram's running sum, `X_mean`, into the mean of each tick."""
    counters = {s.name: row for row, s in enumerate(streams) if s.kind is Kind.COUNTER}
    for name, row in counters.items():
        count = counters.get(_MEAN.sub("_count", name, count=1), row)
        if count != row:
            values[row] /= np.where(values[count] > 0, values[count], np.nan)


def _rates(series: Series, stream: Stream, tick_seconds: float) -> Floats:
    """A counter's rise a second. A reset or a missed sample leaves a gap."""
    seen = np.flatnonzero(~np.isnan(series.numbers))
    totals = series.numbers[seen]
    # Differences of large numbers carry rounding noise, which would break ties.
    digits = 14 - int(np.log10(np.abs(totals).max(initial=1.0)))
    rise, seconds = np.diff(totals).round(digits), np.diff(series.time[seen]).round(6)
    longest = 1.5 * max(stream.step_seconds, tick_seconds)
    known = (np.diff(series.entity[seen]) == 0) & (rise >= 0) & (seconds > 0) & (seconds < longest)
    rates = np.full(len(series.time), np.nan)
    rates[seen[1:][known]] = rise[known] / seconds[known]
    return rates
