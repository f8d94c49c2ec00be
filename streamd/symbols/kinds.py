"""Recognising what kind of stream a series of samples is, and how it is sampled."""

import numpy as np

from streamd.arrays import Bools, Floats
from streamd.events import Form, Kind
from streamd.symbols.series import Series

MOST_CODES = 8
JITTER = 0.25
BURST_STEPS = 5
# A counter may seem to dip once in this many rises, as when two collectors read it.
RISES_A_DIP = 100


def usual_step(series: Series) -> float:
    gaps = series.gaps[series.gaps > 0]
    return float(np.partition(gaps, len(gaps) // 2)[len(gaps) // 2]) if len(gaps) else 0.0


def early_seconds(series: Series, tick_seconds: float) -> float:
    """Half a tick for a stream that jitters around the ticks' borders, and otherwise zero.

    Cutting such a stream at the borders would leave some ticks empty and crowd the next ones.
    """
    phase = series.time / tick_seconds + 1e-4
    phase -= np.floor(phase)
    early, late = (phase > 1 - JITTER).mean(), (phase < JITTER).mean()
    return tick_seconds / 2 if early + late > 0.9 and min(early, late) > 0.02 else 0.0


def recognise(name: str, series: Series, step: float, tick_seconds: float, shared: Bools) -> Kind:
    """The kind of a stream with values. `shared` marks the log's rows that share their time."""
    forms = np.bincount(series.form, minlength=len(Form))
    forms[Form.NUMBER] -= np.count_nonzero(np.isnan(series.value) & (series.form == Form.NUMBER))
    form = int(forms.argmax())
    crowded = 0 < 1.5 * step < tick_seconds
    if form == Form.TEXT:
        per_tick = tick_seconds / step if crowded else 0.0
        sampled = _is_sampled(series, step, shared) and _change_share(series) * per_tick < 1
        return Kind.STATUS if sampled else Kind.SEQUENCE
    if form in (Form.COUNTER, Form.DELTA) or (form == Form.NUMBER and _counts_up(name, series)):
        return Kind.COUNTER
    return Kind.STATUS if form == Form.NUMBER and not crowded and _are_codes(series) else Kind.GAUGE


def _is_sampled(series: Series, step: float, shared: Bools) -> bool:
    """Whether samples come at a steady step, or on a grid with others but often missed."""
    if len(series.gaps) < 8:
        return True
    if not step:
        return False
    steps: Floats = series.gaps / step
    if (np.abs(steps - 1) < JITTER).mean() >= 0.75:
        # Evenly spaced bursts fill little of the time. The longest gaps may be outages.
        return bool(np.sort(steps)[: int(0.99 * len(steps))].mean() < BURST_STEPS)
    on_grid = (np.abs(steps - np.maximum(np.rint(steps), 1)) < 0.1).mean() >= 0.9
    return bool(on_grid and shared[series.rows].mean() > 0.5)


def _change_share(series: Series) -> float:
    return np.count_nonzero(np.diff(series.value)[series.continues]) / max(len(series.gaps), 1)


def _counts_up(name: str, series: Series) -> bool:
    """Whether the values only rise, but for rare resets to well below where they were."""
    seen = ~np.isnan(series.numbers)
    value, entity = series.numbers[seen], series.entity[seen]
    change = np.where(entity[1:] == entity[:-1], np.diff(value), 0)
    rises, falls = np.count_nonzero(change > 0), change < 0
    drops = np.count_nonzero(falls)
    named = name.partition("{")[0].endswith("_total")
    if rises < (1 if named else 8) or drops > max(1, rises / (3 if named else 16)):
        return False
    resets = np.count_nonzero(value[1:][falls] < 0.5 * value[:-1][falls])
    return bool(value.min() >= 0 and drops - resets <= max(resets, rises / RISES_A_DIP))


def _are_codes(series: Series) -> bool:
    """Whether the numbers name states: a flag, or a few integers unlike the tail of a count."""
    numbers = series.numbers[~np.isnan(series.numbers)]
    if len(np.unique(numbers[:64])) > MOST_CODES:
        return False
    distinct, counts = np.unique(numbers, return_counts=True)
    if not 2 < len(distinct) <= MOST_CODES:
        return len(distinct) == 2
    spread_out = distinct[-1] - distinct[0] > 3 * len(distinct)
    return bool((distinct % 1 == 0).all() and (spread_out or counts.min() >= 0.02 * len(numbers)))
