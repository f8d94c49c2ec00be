"""Irregular symbolic feeds that owe nothing to the simulator."""

import numpy as np

from streamd.events import Events, Form
from streamd.simulate import START


def events_of(tracks):
    """Events from {name: (times, symbols)} or {name: (times, symbols, entities)}."""
    columns = [
        (time, np.full(len(time), index), entity[0] if entity else np.zeros(len(time)), symbol)
        for index, (time, symbol, *entity) in enumerate(tracks.values())
    ]
    time, stream, entity, symbol = map(np.concatenate, zip(*columns, strict=True))
    events = Events(
        START + time,
        stream.astype(np.int32),
        entity.astype(np.int32),
        np.full(len(time), Form.TEXT, np.uint8),
        symbol.astype(np.float64),
        streams=list(tracks),
        entities=[f"e{index}" for index in range(int(entity.max()) + 1)],
        texts=[f"v{index}" for index in range(int(symbol.max()) + 1)],
    )
    return events.take(np.argsort(time, kind="stable"))


def poisson(rng, count, seconds=None):
    return np.sort(rng.uniform(0, seconds or count, count))


def coin(rng, count):
    return poisson(rng, count), rng.integers(2, size=count)


def follower(rng, source, count, flips=0.1, delay=0.0):
    """On a clock of its own, a noisy copy of what the source last said `delay` seconds ago."""
    time = poisson(rng, count, source[0][-1])
    held = source[1][np.searchsorted(source[0], time - delay) - 1]
    return time, held ^ (rng.random(count) < flips)


def nothing(rng, time, period):
    return time, rng.integers(3, size=len(time))


def a_cycle_of_activity(rng, time, period):
    time = time[rng.random(len(time)) < 0.5 + 0.48 * np.sin(2 * np.pi * time / period)]
    return time, rng.integers(3, size=len(time))


def a_cycle_of_symbols(rng, time, period):
    return time, rng.random(len(time)) < 0.5 + 0.4 * np.sin(2 * np.pi * time / period)


def working_hours(rng, time, period):
    return a_cycle_of_symbols(rng, time[time % period < period / 3], period)


def long_hidden_memory(rng, time, period):
    regime = np.cumsum(rng.random(len(time)) < 1 / period) % 2
    kept = rng.random(len(time)) < 0.3 + 0.7 * regime
    return time[kept], (rng.random(len(time)) < 0.25 + 0.5 * regime)[kept]


def a_poller(rng, time, period):
    polls = np.unique(time.round())
    offset = rng.uniform(0, 2) + rng.uniform(0, 0.05, len(polls))
    return 60 * polls + offset, rng.integers(3, size=len(polls))


def an_outage(rng, time, period):
    return time + 604_800 * (time > time[-1] // 2000 * 1000), rng.integers(3, size=len(time))


TRAPS = (
    nothing,
    a_cycle_of_activity,
    a_cycle_of_symbols,
    working_hours,
    long_hidden_memory,
    a_poller,
    an_outage,
)


def unrelated(trap, seed, streams=6, seconds=3000):
    rng = np.random.default_rng(seed)
    period = (60, 200, 1000)[seed % 3]
    times = [poisson(rng, int(seconds * rng.uniform(0.5, 2)), seconds) for _ in range(streams)]
    return events_of({f"s{index}": trap(rng, time, period) for index, time in enumerate(times)})
