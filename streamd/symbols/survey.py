"""Describing each stream in a window: its kind, its alphabet, and whether it can be used."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from streamd.arrays import MISSING, Bools, Symbols
from streamd.events import OTHER, Events, Form, Kind
from streamd.symbols.codebook import ONSETS, for_labels
from streamd.symbols.evidence import Status, Stream
from streamd.symbols.kinds import early_seconds, recognise, usual_step
from streamd.symbols.panel import coded
from streamd.symbols.series import Grouped, Series
from streamd.timeline.declared import declared_kind

LEAST_SAMPLES = 30
LEAST_ONSETS = 3
SILENT_STEPS = 30


@dataclass(frozen=True)
class Reading:
    """How to read a window. `kinds` maps name patterns to the kind that they are declared to be."""

    kinds: Mapping[str, Kind] = field(default_factory=dict)
    links: Sequence[tuple[str, str]] = ()
    most_symbols: int = 64
    most_streams: int = 1 << 30
    most_cells: int = 1 << 27


def survey(
    names: Sequence[str], samples: Grouped, alarms: Events, tick_seconds: float, reading: Reading
) -> dict[str, Stream]:
    """Every stream. Those of the panel await their rows for a status, and numbers for cuts."""
    onsets = np.bincount(alarms.stream[alarms.form != Form.CLEARED], minlength=len(names))
    latest = np.full(len(names), -np.inf)
    latest[alarms.stream] = alarms.time
    tied = np.diff(samples.events.time) == 0
    shared = np.append(tied, False) | np.append(False, tied)
    streams = {}
    for index, name in enumerate(names):
        series, count = samples[index], int(onsets[index])
        declared = declared_kind(reading.kinds, name)
        if count >= len(series.time) or declared is Kind.OCCURRENCE:
            status = Status.READY if count >= LEAST_ONSETS else Status.LEARNING
            streams[name] = Stream(
                name, Kind.OCCURRENCE, status, ONSETS, count, float(latest[index])
            )
        else:
            streams[name] = _with_values(name, declared, series, shared, tick_seconds, reading)
    if _mostly_sequences(streams.values()):
        for index, name in enumerate(names):
            series, undeclared = samples[index], declared_kind(reading.kinds, name) is None
            if streams[name].kind is Kind.STATUS and undeclared and series.is_text.any():
                sequence = Kind.SEQUENCE
                streams[name] = _with_values(name, sequence, series, shared, tick_seconds, reading)
    return streams


def _mostly_sequences(streams: Iterable[Stream]) -> bool:
    """In such a feed a steady stream of texts is a sequence too: ticks would blur its order."""
    events: Counter[Kind] = Counter()
    for stream in streams:
        events[stream.kind] += stream.events
    numbers = events[Kind.GAUGE] + events[Kind.COUNTER]
    return not numbers and 3 * events[Kind.SEQUENCE] >= events[Kind.STATUS] > 0


def judged(stream: Stream, symbols: Symbols, end_time: float, tick_seconds: float) -> Stream:
    """The stream with the status that its symbols earn."""
    counts = np.bincount(symbols[symbols != MISSING], minlength=stream.codebook.size)
    patience = SILENT_STEPS * max(stream.step_seconds, tick_seconds)
    if counts.sum() < LEAST_SAMPLES:
        status = Status.LEARNING
    elif stream.codebook.labels[-1] == OTHER and 2 * counts[-1] > counts.sum():
        status = Status.UNBOUNDED
    elif np.count_nonzero(counts) < 2 and stream.kind is not Kind.SEQUENCE:
        status = Status.CONSTANT
    else:
        status = Status.SILENT if end_time - stream.last_time > patience else Status.READY
    return replace(stream, status=status)


def _with_values(
    name: str,
    declared: Kind | None,
    series: Series,
    shared: Bools,
    tick_seconds: float,
    reading: Reading,
) -> Stream:
    step = usual_step(series)
    kind = declared or recognise(name, series, step, tick_seconds, shared)
    counts: Counter[str] = Counter()
    if kind in (Kind.STATUS, Kind.SEQUENCE):
        labels, index = series.labelled
        for label, count in zip(labels, np.bincount(index[index >= 0]).tolist(), strict=True):
            counts[label] += count
    codebook = for_labels(counts, reading.most_symbols)
    last_time = float(series.time.max())
    stream = Stream(name, kind, Status.LEARNING, codebook, len(series.time), last_time, step)
    if kind is Kind.SEQUENCE:
        # Silence is normal between irregular events.
        return judged(stream, coded(series, codebook), last_time, tick_seconds)
    return replace(stream, early_seconds=early_seconds(series, tick_seconds))
