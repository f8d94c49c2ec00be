"""How far each stream moved in a period, and how much of that its parents leave unexplained."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from streamd.arrays import Bools, Floats, Ints
from streamd.events import Kind
from streamd.hawkes.attribution import attribute
from streamd.hawkes.log import AlarmLog
from streamd.network.result import Network
from streamd.symbols.evidence import Panel, Stream
from streamd.symbols.pairs import with_occurrences
from streamd.timeline.ticks import SLACK_SECONDS

LEAST_BASELINE = 10
# The usual level is that of the recent past, so that slow drifts do not count as movement.
RECENT_TICKS = 300
OWN_LAGS = (1, 2)
# Streams that moved less are not worth a regression.
NOTABLE = 1.0
SILENCE = 3.0
# An entity whose last sample is this close to the period died in it, rather than retired before.
DYING_TICKS = 3
# A nearly flat stream, such as memory in use, makes thousands of spreads out of a small change.
# So past this many, a move counts only as far as it is a percentage of the level.
CERTAIN = 20.0


@dataclass(frozen=True)
class Movement:
    """`size` is in the stream's usual spreads. `unexplained` is a share from 0 to 1."""

    stream: str
    entity: str
    size: float
    unexplained: float
    words: str


def sampled_movements(network: Network, since: float, until: float) -> Iterator[Movement]:
    """Each sampled stream's largest movement on any entity."""
    evidence = network.evidence
    panel, sampled = with_occurrences(evidence), evidence.panel.names
    streams = [evidence.streams[name] for name in sampled]
    status = np.array([stream.kind is Kind.STATUS for stream in streams], bool)
    splits = list(_splits(panel, evidence.tick_seconds, since, until))
    size, owner = np.zeros(len(sampled)), np.full(len(sampled), -1)
    for index, (columns, baseline) in enumerate(splits):
        values = evidence.panel.values[:, columns]
        for row in np.flatnonzero(status).tolist():
            values[row] = _signal(streams[row], values[row], baseline)[0]
        found = _sizes(values, status, baseline)
        owner[found > size], size = index, np.fmax(size, found)
    rows = {name: row for row, name in enumerate(panel.names)}
    for row in np.flatnonzero(owner >= 0).tolist():
        name, (columns, baseline) = sampled[row], splits[owner[row]]
        signal, words = _signal(streams[row], panel.values[row, columns], baseline)
        parents = [
            panel.values[rows[edge.link.source]].take(columns - ticks, mode="clip")
            for edge in network.parents.get(name, ())
            for ticks in [max(1, round(edge.link.lag_seconds / evidence.tick_seconds))]
        ]
        share = _unexplained(signal, parents, baseline) if parents and size[row] >= NOTABLE else 1.0
        entity = evidence.entities[panel.entity[columns[0]]]
        yield Movement(name, entity, float(size[row]), share, words)


def alarm_movements(network: Network, since: float, until: float) -> Iterator[Movement]:
    """Each alarm's excess over its earlier rate. Another alarm as parent explains it."""
    onsets, evidence = network.evidence.occurrences, network.evidence
    if not len(onsets.time):
        return
    log = AlarmLog.from_evidence(evidence)
    parent = attribute(network.alarms, log).parent if network.alarms else np.full(len(log), -1)
    first_of_kind = parent < 0
    during = (log.time >= since) & (log.time < until)
    earlier_seconds = max(since - log.time.min(initial=since), evidence.tick_seconds)
    length = min(until, evidence.end_time) - since
    for stream in np.unique(log.stream[during]).tolist():
        own = log.stream == stream
        count = np.count_nonzero(own & during)
        usual = np.count_nonzero(own & (log.time < since)) * length / earlier_seconds
        # A repeat of an alarm says nothing on where its run began.
        opening = own & during & (first_of_kind | (log.stream[parent] != stream))
        share = float(first_of_kind[opening].mean()) if opening.any() else 1.0
        entity = log.entities[int(np.bincount(log.entity[own & during]).argmax())]
        words = f"was raised {count} times where {usual:.2g} is usual"
        if count > usual:
            yield Movement(
                log.names[stream], entity, (count - usual) / (usual + 1) ** 0.5, share, words
            )


def _splits(
    panel: Panel, tick_seconds: float, since: float, until: float
) -> Iterator[tuple[Ints, int]]:
    """Each entity's columns up to the period's end, and how many of them lie before the period."""
    time = (panel.tick + 1) * tick_seconds - 2 * SLACK_SECONDS
    real = np.flatnonzero((panel.entity >= 0) & (time - tick_seconds < until))
    period_ticks = int((time[real].max(initial=since) - since) / tick_seconds)
    for columns in np.split(real, np.flatnonzero(np.diff(panel.entity[real])) + 1):
        baseline = int(np.searchsorted(time[columns], since))
        if baseline < LEAST_BASELINE:
            continue
        if baseline < len(columns):
            yield columns, baseline
        elif period_ticks and since - time[columns[-1]] < DYING_TICKS * tick_seconds:
            # An entity that died has no columns in the period. The panel's first is an empty one.
            yield np.append(columns, np.zeros(min(period_ticks, RECENT_TICKS), int)), baseline


def _signal(stream: Stream, values: Floats, baseline: int) -> tuple[Floats, str]:
    """The values as numbers, and their change in words. A status is 1 in the state that grew."""
    parts = values[:baseline][-RECENT_TICKS:], values[baseline:]
    usual, now = (part[~np.isnan(part)] for part in parts)
    if not len(now) or not len(usual):
        return values, "stopped reporting" if len(usual) else "began reporting"
    if stream.kind is not Kind.STATUS:
        unit = " a second" if stream.kind is Kind.COUNTER else ""
        return values, f"went from {np.median(usual):.4g} to {np.median(now):.4g}{unit}"
    was, became = (
        np.bincount(part.astype(int), minlength=stream.codebook.size) / len(part)
        for part in (usual, now)
    )
    state = int(((became - was) / np.sqrt(was + 1 / len(usual))).argmax())
    words = (
        f"was {stream.codebook.labels[state]} {became[state]:.0%} of the time, not {was[state]:.0%}"
    )
    return np.where(np.isnan(values), np.nan, values == state), words


def _sizes(values: Floats, status: Bools, baseline: int) -> Floats:
    """The shift of each row after its first `baseline` columns, or the growth of its swings."""
    past, period = values[:, :baseline], values[:, baseline:]
    recent = past[:, -max(RECENT_TICKS, 2 * period.shape[1]) :]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Rows without samples give NaN.
        level = np.nanmedian(recent, axis=1, keepdims=True)
        usual, now = np.abs(recent - level), np.abs(period - level)
        spread = np.fmax(1.4826 * np.nanmedian(usual, axis=1), 1.2533 * np.nanmean(usual, axis=1))
        # A stream that never varied gets the spread of one odd sample among those it had.
        odd = np.nanmax(now, axis=1) / recent.shape[1] ** 0.5
        spread = np.where(spread > 0, spread, odd)
        shift = np.abs(np.nanmedian(period, axis=1) - level[:, 0])
        swings = (np.nanquantile(now, 0.9, axis=1) - np.nanquantile(usual, 0.99, axis=1)) / 2
        share = np.abs(np.nanmean(period, axis=1) - np.nanmean(recent, axis=1))
        spread = np.where(status, np.sqrt(np.nanvar(recent, axis=1) + 1 / recent.shape[1]), spread)
        move = np.where(status, share, np.fmax(shift, swings))
        size = move / spread
        size = np.where(status, size, np.minimum(size, CERTAIN + 100 * move / np.abs(level[:, 0])))
    seen = np.count_nonzero(~np.isnan(recent), axis=1)
    missed = np.isnan(period).all(axis=1) & (seen / recent.shape[1] * period.shape[1] >= 5)
    return np.where(seen < LEAST_BASELINE, 0, np.where(missed, SILENCE, np.nan_to_num(size)))


def _unexplained(values: Floats, parents: list[Floats], baseline: int) -> float:
    """The share of the push on a stream that is left once its parents' usual effect is taken out.

    Each parent enters with a bend at its median. The stream's own last values are taken out on
    both sides, so a slow stream is not blamed for still following its parents' earlier move.
    """
    own = [np.append(np.full(lag, np.nan), values[:-lag]) for lag in OWN_LAGS]
    known = np.isfinite(np.column_stack([values, *own, *parents])).all(axis=1)
    before = np.arange(len(values)) < baseline
    past, period = known & before, known & ~before
    if np.count_nonzero(past) < 10 * (len(own) + len(parents)) or not period.any():
        return 1.0
    bends = [np.abs(parent - np.median(parent[past])) for parent in parents]
    terms = np.column_stack([*own, *parents, *bends])
    terms, target = terms - terms[past].mean(axis=0), values - values[past].mean()
    terms /= np.maximum(terms[past].std(axis=0), 1e-300)
    weights = np.linalg.lstsq(terms[past], target[past])[0]
    push = target[period] - terms[period, : len(own)] @ weights[: len(own)]
    left = target[period] - terms[period] @ weights
    if abs(push.mean()) < push.std() / 2:
        return float(min(1.0, np.sqrt((left**2).sum() / max((push**2).sum(), 1e-300))))
    return float(np.clip(left.mean() / push.mean(), 0, 1))
