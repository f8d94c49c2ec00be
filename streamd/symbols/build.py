"""From a window of events to the evidence that inference reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from streamd.arrays import MISSING, Ids, Ints
from streamd.events import Events, Kind
from streamd.symbols.codebook import for_numbers
from streamd.symbols.evidence import Evidence, Panel, Sequences, Stream
from streamd.symbols.onsets import onsets_of
from streamd.symbols.panel import Columns, coded, divide_histogram_sums, row_of
from streamd.symbols.series import Grouped
from streamd.symbols.survey import LEAST_ONSETS, LEAST_SAMPLES, Reading, judged, survey
from streamd.timeline.ticks import tick_of, tick_start
from streamd.timeline.window import Window

SAMPLED = (Kind.GAUGE, Kind.COUNTER, Kind.STATUS)
# A stream is current if it has a sample among the latest of this many parts of the window.
PARTS = 20
# Reading a stream takes several copies of it, so it may fill one part in this many of the budget.
STREAM_SHARE = 4


def evidence_of(
    events: Events, tick_seconds: float, links: Sequence[tuple[str, str]] = ()
) -> Evidence:
    """The evidence in these events, read with the defaults."""
    return build_evidence(Window.of(events, tick_seconds), Reading(links=links))


def build_evidence(window: Window, reading: Reading | None = None) -> Evidence:
    """Recognise the window's streams, fit their codebooks and lay them out."""
    reading = reading or Reading()
    window = _affordable(window, reading.most_cells // STREAM_SHARE)
    logs = _Logs.read(window, most_streams=reading.most_streams)
    streams = survey(logs.names, logs.samples, logs.occurrences, window.tick_seconds, reading)
    evidence = _lay_out(logs, streams, reading.most_cells, reading.links)
    panel = evidence.panel
    for name, values, symbols in zip(panel.names, panel.values, panel.symbols, strict=True):
        stream = streams[name]
        if stream.kind is not Kind.STATUS:
            stream = replace(stream, codebook=for_numbers(values))
        symbols[:] = stream.codebook.symbols(values)
        streams[name] = judged(stream, symbols, window.end_time, window.tick_seconds)
    return evidence


def recent_evidence(window: Window, like: Evidence, since: float) -> Evidence:
    """The events from `since` on, with the streams and codebooks of `like`."""
    logs = _Logs.read(window.between(since, np.inf), names=tuple(like.streams))
    evidence = _lay_out(logs, like.streams, Reading.most_cells, like.linked_names)
    panel = evidence.panel
    for name, values, symbols in zip(panel.names, panel.values, panel.symbols, strict=True):
        symbols[:] = like.streams[name].codebook.symbols(values)
    return evidence


@dataclass(frozen=True)
class _Logs:
    """A window's logs, with streams and entities numbered in the order of their names."""

    window: Window
    names: tuple[str, ...]
    entities: tuple[str, ...]
    samples: Grouped = field(repr=False)
    occurrences: Events = field(repr=False)

    @classmethod
    def read(
        cls, window: Window, names: tuple[str, ...] | None = None, most_streams: int = 0
    ) -> "_Logs":
        logs = [window.read(window.samples), window.read(window.occurrences)]
        if names is None:
            names = _foremost(window.streams[:], logs[0], logs[1], most_streams)
        logs = [_only(log, window.streams, names) for log in logs]
        present = np.flatnonzero(_tally(window.entities, [log.entity for log in logs]))
        entities = tuple(sorted({window.entities[index] for index in present.tolist()}))
        rank = _ranks(window.entities, entities)
        samples, occurrences = (replace(log, entity=rank[log.entity]) for log in logs)
        grouped = Grouped(samples, len(names), len(entities))
        return cls(window, names, entities, grouped, occurrences)


def _affordable(window: Window, most: int) -> Window:
    """The window from the tick on after which no stream has more than `most` samples."""
    if len(window.samples) <= most:
        return window
    parts = window.samples.parts
    start, counts = -np.inf, np.bincount(np.concatenate([part.stream for part in parts]))
    for stream in np.flatnonzero(counts > most).tolist():
        time = np.concatenate([part.time[part.stream == stream] for part in parts])
        start = max(start, tick_start(time[-most], window.tick_seconds))
    return replace(window, samples=window.samples.between(start, np.inf))


def _tally(table: Sequence[str], columns: list[Ids]) -> Ints:
    size = len(table)
    first, second = (np.bincount(column, minlength=size) for column in columns)
    return first + second


def _foremost(table: Sequence[str], samples: Events, alarms: Events, most: int) -> tuple[str, ...]:
    """The streams to read. Under churn, alarms and current streams go before retired ones."""
    counts = _tally(table, [samples.stream, alarms.stream])
    since = samples.time[-len(samples) // PARTS] if len(samples) else 0.0
    latest = samples.stream[np.searchsorted(samples.time, since) :]
    wanted = (np.bincount(latest, minlength=len(table)) > 0) & (counts >= LEAST_SAMPLES)
    wanted |= np.bincount(alarms.stream, minlength=len(table)) >= LEAST_ONSETS
    present = np.flatnonzero(counts).tolist()
    ranked = sorted(present, key=lambda index: (not wanted[index], -counts[index], table[index]))
    return tuple(sorted({table[index] for index in ranked[:most]}))


def _ranks(table: Sequence[str], names: Sequence[str]) -> Ids:
    rank = {name: index for index, name in enumerate(names)}
    return np.array([rank.get(name, -1) for name in table[:]], np.int32)


def _only(events: Events, table: Sequence[str], names: Sequence[str]) -> Events:
    """The events of the named streams, with `stream` as an index into those names."""
    events = replace(events, stream=_ranks(table, names)[events.stream])
    return events if (events.stream >= 0).all() else events.take(events.stream >= 0)


def _lay_out(
    logs: _Logs, streams: Mapping[str, Stream], most_cells: int, links: Sequence[tuple[str, str]]
) -> Evidence:
    """The evidence, with the panel's symbols still to be filled in."""
    window = logs.window
    alarms = tuple(name for name in logs.names if streams[name].kind is Kind.OCCURRENCE)
    rank = {name: index for index, name in enumerate(logs.entities)}
    pairs = {tuple(sorted((rank[a], rank[b]))) for a, b in links if a in rank and b in rank}
    return Evidence(
        tick_seconds=window.tick_seconds,
        end_time=window.end_time if np.isfinite(window.end_time) else 0.0,
        streams=streams,
        entities=logs.entities,
        links=np.array(sorted(p for p in pairs if p[0] != p[1]), np.int32).reshape(-1, 2),
        panel=_panel(logs, [streams[name] for name in logs.names], most_cells),
        occurrences=onsets_of(_only(logs.occurrences, logs.names, alarms), alarms, window),
        sequences=_sequences(logs, [streams[name] for name in logs.names]),
        linked_names=links,
    )


def _panel(logs: _Logs, streams: list[Stream], most_cells: int) -> Panel:
    events, tick_seconds = logs.samples.events, logs.window.tick_seconds
    sampled = np.array([stream.kind in SAMPLED for stream in streams], bool)
    early = np.array([stream.early_seconds for stream in streams])
    tick = tick_of(events.time + early[events.stream] if early.any() else events.time, tick_seconds)
    # An early sample of a tick that is still open waits for the rest of that tick.
    useful = sampled[events.stream] & ((tick + 0.5) * tick_seconds < logs.window.end_time)
    useful[1:] &= (tick[1:] != tick[:-1]) | (events.entity[1:] != events.entity[:-1]) | ~useful[:-1]
    most_columns = most_cells // max(len(streams), 8)
    columns = Columns.covering(events.entity[useful], tick[useful], most_columns)
    chosen = np.flatnonzero(sampled).tolist()
    values = np.empty((len(chosen), len(columns)))
    for row, index in enumerate(chosen):
        values[row] = row_of(logs.samples[index], streams[index], columns, tick_seconds)
    names = tuple(logs.names[index] for index in chosen)
    divide_histogram_sums(values, [streams[index] for index in chosen])
    return Panel(names, values, np.empty(values.shape, np.int8), columns.tick, columns.entity)


def _sequences(logs: _Logs, streams: list[Stream]) -> Sequences:
    chosen = [index for index, stream in enumerate(streams) if stream.kind is Kind.SEQUENCE]
    names = tuple(logs.names[index] for index in chosen)
    symbol = np.full(len(logs.samples.events) if chosen else 0, MISSING, np.int8)
    for index in chosen:
        series = logs.samples[index]
        symbol[series.rows] = coded(series, streams[index].codebook)
    rows = np.flatnonzero(symbol != MISSING)
    events = _only(logs.samples.events.take(rows), logs.names, names)
    order = np.lexsort((events.stream, events.entity, events.time))
    events = events.take(order)
    return Sequences(names, events.time, events.stream, events.entity, symbol[rows][order])
