"""The process behind all sampled telemetry: streams with memory, joined by lagged links.

A stream's next level is `memory` times its last one, plus noise, plus an outside drive, plus
what its links pass on. A flag or a status is rounded before anything reads it, so no hidden
quantity links two streams that the graph does not.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from streamd.arrays import Bools, Floats, Ints
from streamd.events import Events, Form
from streamd.kernel import kernel
from streamd.simulate.checks import Rng

StreamKind = Literal["gauge", "counter", "flag", "status"]
Shape = Literal["linear", "saturating", "folded", "threshold", "spread"]
SHAPES: tuple[Shape, ...] = get_args(Shape)
TEXTS = ("false", "true", "idle", "ok", "busy")
_STATES = {"gauge": 0, "counter": 0, "flag": 2, "status": 3}
_WARM_UP_TICKS = 600


@dataclass(frozen=True)
class Signal:
    """One stream. It reads `centre + unit * level`; a counter adds that up, each second."""

    name: str
    kind: StreamKind
    memory: float
    centre: float = 100.0
    unit: float = 5.0


@dataclass(frozen=True)
class Dependency:
    """One link. `weight` is its effect, in units of the target's noise, of a typical cause."""

    source: str
    target: str
    lag: int
    weight: float
    shape: Shape = "linear"


class Process:
    """One entity's streams, which go on from where the last call left them."""

    def __init__(self, rng: Rng, signals: Sequence[Signal], links: Sequence[Dependency]) -> None:
        self.names = tuple(signal.name for signal in signals)
        self.memory = np.array([signal.memory for signal in signals], np.float64)
        self._states = np.array([_STATES[signal.kind] for signal in signals], np.int64)
        self._counters = np.flatnonzero([signal.kind == "counter" for signal in signals])
        self._centre = np.array([signal.centre for signal in signals])
        self._unit = np.array([signal.unit for signal in signals])
        self._totals = np.zeros(len(self._counters))
        row = {name: index for index, name in enumerate(self.names)}
        self._wiring = np.array(
            [(row[k.source], row[k.target], k.lag, SHAPES.index(k.shape)) for k in links], np.int64
        ).reshape(-1, 4)
        self._weights = np.array([link.weight for link in links], np.float64)
        self._past = np.zeros((self._wiring[:, 2].max(initial=1), len(signals)))
        self._power = 1 / (1 - self.memory**2)
        # Links read their cause in units of its typical size, which the warm-up measures.
        noise = rng.standard_normal((_WARM_UP_TICKS, len(signals)))
        self._levels(noise, np.zeros_like(noise), self._weights, 0.01)

    def advance(
        self, noise: Floats, drive: Floats, tick_seconds: float, active: Bools | bool = True
    ) -> Floats:
        """Readings, a row a tick and a column a stream; for a text, its index in `TEXTS`.

        A steady `drive` of 1 moves a stream by about the spread that its own noise gives it.
        """
        gain = np.sqrt((1 - self.memory) / (1 + self.memory))
        level = self._levels(noise, drive * gain, self._weights * active, 0.0)
        readings: Floats = np.round(self._centre + self._unit * level, 3)
        steps = np.round(np.maximum(readings[:, self._counters], 0) * tick_seconds)
        readings[:, self._counters] = self._totals + np.cumsum(steps, axis=0)
        self._totals += steps.sum(axis=0)
        flags, statuses = self._states == 2, self._states == 3
        readings[:, flags] = level[:, flags] > 0
        readings[:, statuses] = TEXTS.index("ok") + np.sign(level[:, statuses])
        return readings

    def events(self, times: Floats, readings: Floats, entities: Sequence[str] = ("",)) -> Events:
        """An event for each of the readings, which are indexed by tick, entity and stream."""
        streams, rounds = len(self.names), len(times) * len(entities)
        forms = np.where(self._states > 0, Form.TEXT, Form.NUMBER).astype(np.uint8)
        return Events(
            time=np.repeat(times, len(entities) * streams),
            stream=np.tile(np.arange(streams, dtype=np.int32), rounds),
            entity=np.tile(np.arange(len(entities), dtype=np.int32).repeat(streams), len(times)),
            form=np.tile(forms, rounds),
            value=readings.ravel(),
            streams=self.names,
            entities=tuple(entities),
            texts=TEXTS,
        )

    def _levels(self, noise: Floats, drive: Floats, weights: Floats, adaptation: float) -> Floats:
        depth = len(self._past)
        level = np.concatenate([self._past, drive])
        _run(
            level, noise, self.memory, self._states, self._wiring, weights, self._power, adaptation
        )
        self._past = level[-depth:].copy()
        return level[depth:]


@kernel
def _run(
    level: Floats,
    noise: Floats,
    memory: Floats,
    states: Ints,
    wiring: Ints,
    weights: Floats,
    power: Floats,
    adaptation: float,
) -> None:
    """Turn the last rows of `level` from drives into levels. The first rows hold the past."""
    ticks, streams = noise.shape
    depth = len(level) - ticks
    spread = np.empty(streams)
    for now in range(depth, depth + ticks):
        for stream in range(streams):
            spread[stream] = 1.0
        for link in range(len(wiring)):
            source, target, shape = wiring[link, 0], wiring[link, 1], wiring[link, 3]
            cause = level[now - wiring[link, 2], source] / np.sqrt(power[source])
            if shape == 0:
                level[now, target] += weights[link] * cause
            elif shape == 1:
                level[now, target] += weights[link] * 1.25 * np.tanh(2 * cause)
            elif shape == 2:
                level[now, target] += weights[link] * 1.65 * (abs(cause) - 0.8)
            elif shape == 3:
                level[now, target] += weights[link] * (1.65 if cause > 0.6 else -0.6)
            else:
                spread[target] *= np.exp(weights[link] * np.tanh(cause))
        for stream in range(streams):
            value = level[now, stream] + memory[stream] * level[now - 1, stream]
            value += spread[stream] * noise[now - depth, stream]
            if states[stream] == 2:
                value = 1.0 if value > 0 else -1.0
            elif states[stream] == 3:
                value = 1.5 if value > 0.9 else -1.5 if value < -0.9 else 0.0
            level[now, stream] = value
            power[stream] += adaptation * (value * value - power[stream])
