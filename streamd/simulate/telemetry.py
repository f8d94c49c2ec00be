"""Random graphs of gauges, counters, flags and statuses, with the troubles of real telemetry."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np

from streamd.arrays import Bools, Floats
from streamd.errors import UserError
from streamd.simulate.checks import Rng, affordable, ordered, seeded, within
from streamd.simulate.dynamics import SHAPES, Dependency, Process, Shape, Signal, StreamKind
from streamd.simulate.graphs import edge_count, numbered, random_dag, shuffled_names
from streamd.simulate.result import START, Simulation

KINDS: tuple[StreamKind, ...] = get_args(StreamKind)
_BENT: tuple[Shape, ...] = ("saturating", "folded", "threshold")


@dataclass(frozen=True, kw_only=True)
class Telemetry:
    """The design of a random network of sampled streams.

    Attributes:
        streams: Number of streams.
        ticks: Number of samples of each stream.
        entities: Number of independent copies of the system.
        edges: Number of links that form no loop. The default is one for each stream.
        feedback: Number of those links that also get a link back.
        lags: Least and greatest delay of a link, in ticks.
        kinds: Kinds of stream, which are dealt out in turn.
        shapes: Shapes of link, which are dealt out in turn.
        strength: Typical effect of a link, in units of its target's noise.
        memory: Least and greatest share of its last level that a stream keeps.
        cycle: Height of a cycle that all streams share, in units of their spread.
        cycle_ticks: Length of that cycle.
        jobs: Number of scheduled jobs, each of which lifts about half of the streams.
        shifts: Number of lasting level shifts, each in about a third of the streams.
        outages: Number of periods in which nothing is reported.
        heavy_tails: Draw noise from Student's t with three degrees of freedom.
        missed: Share of samples that are lost.
        tick_seconds: Time between samples.
    """

    streams: int = 12
    ticks: int = 5000
    entities: int = 1
    edges: int | None = None
    feedback: int = 0
    lags: tuple[int, int] = (1, 3)
    kinds: Sequence[StreamKind] = ("gauge",)
    shapes: Sequence[Shape] = ("linear",)
    strength: float = 0.5
    memory: tuple[float, float] = (0.2, 0.8)
    cycle: float = 0.0
    cycle_ticks: int = 1440
    jobs: int = 0
    shifts: int = 0
    outages: int = 0
    heavy_tails: bool = False
    missed: float = 0.0
    tick_seconds: float = 10.0

    def __post_init__(self) -> None:
        within(1, streams=self.streams, ticks=self.ticks, entities=self.entities)
        within(0, 1000, jobs=self.jobs, shifts=self.shifts, outages=self.outages)
        within(0, 100, strength=self.strength, cycle=self.cycle)
        within(0, 1, missed=self.missed)
        within(2, cycle_ticks=self.cycle_ticks)
        within(0.001, tick_seconds=self.tick_seconds)
        ordered(1, 1000, lags=self.lags)
        ordered(0, 0.9999, memory=self.memory)
        within(0, edges=self.links, feedback=self.feedback)
        if self.feedback > self.links:
            raise UserError(f"feedback on {self.feedback} links needs more than {self.links} edges")
        for name, chosen, known in ("kinds", self.kinds, KINDS), ("shapes", self.shapes, SHAPES):
            if not chosen or not set(chosen) <= set(known):
                raise UserError(f"{name} must be some of {', '.join(known)}, not {chosen!r}")
        affordable(self.streams * self.ticks * self.entities, "streams × ticks × entities")

    @property
    def links(self) -> int:
        return edge_count(self.streams, self.edges)


FAMILIES: Mapping[str, Mapping[str, Any]] = {
    "linear": {},
    "nonlinear": {"shapes": _BENT},
    "spread": {"shapes": ("spread",)},
    "long-lag": {"lags": (4, 30)},
    "feedback": {"feedback": 4},
    "statuses": {"kinds": ("flag", "status")},
    "mixed": {
        "kinds": KINDS,
        "shapes": ("linear", *_BENT),
        "cycle": 1.0,
        "jobs": 1,
        "shifts": 2,
        "outages": 2,
        "heavy_tails": True,
        "missed": 0.02,
    },
    "null-persistent": {"edges": 0, "memory": (0.95, 0.99)},
    "null-seasonal": {"edges": 0, "cycle": 2.0},
    "null-troubled": {"edges": 0, "kinds": KINDS, "jobs": 2, "shifts": 3, "outages": 3},
}
"""Named designs, as arguments of `sampled`."""


def sampled(seed: int = 0, **parameters: Any) -> Simulation:
    """Draw a random network and its samples. The parameters are those of `Telemetry`.

    >>> simulation = sampled(seed=1, streams=5, ticks=100, edges=3)
    >>> len(simulation.events), len(simulation.truth)
    (500, 3)
    """
    design, rng = Telemetry(**parameters), seeded(seed)
    names = shuffled_names(rng, "s", design.streams)
    links = _links(rng, design, names)
    signals = [
        Signal(name, design.kinds[index % len(design.kinds)], rng.uniform(*design.memory))
        for index, name in enumerate(sorted(names))
    ]
    drive = _drive(rng, design)
    readings = np.empty((design.ticks, design.entities, design.streams))
    for entity in range(design.entities):
        process = Process(rng, signals, links)
        readings[:, entity] = process.advance(_noise(rng, design), drive, design.tick_seconds)
    times = START + design.tick_seconds * np.arange(design.ticks, dtype=np.float64)
    entities = numbered("host-", design.entities) if design.entities > 1 else [""]
    events = process.events(times, readings, entities)
    if design.outages or design.missed:
        events = events.take(_reported(rng, design))
    lags = {(link.source, link.target): link.lag * design.tick_seconds for link in links}
    return Simulation(events, frozenset(lags), design.tick_seconds, lags=lags)


def _links(rng: Rng, design: Telemetry, names: Sequence[str]) -> list[Dependency]:
    def link(source: int, target: int, shape: Shape) -> Dependency:
        # A flag has two levels, which a fold would map to one.
        flag = design.kinds[int(names[source][1:]) % len(design.kinds)] == "flag"
        return Dependency(
            names[source],
            names[target],
            lag=int(rng.integers(*design.lags, endpoint=True)),
            weight=design.strength * rng.uniform(0.8, 1.2) * (1 if rng.random() < 0.7 else -1),
            shape="linear" if flag and shape == "folded" else shape,
        )

    pairs = rng.permutation(random_dag(rng, design.streams, design.links))
    forward = [link(a, b, design.shapes[k % len(design.shapes)]) for k, (a, b) in enumerate(pairs)]
    # Links back are bounded, so that no loop can run away.
    return forward + [link(b, a, "saturating") for a, b in pairs[: design.feedback]]


def _noise(rng: Rng, design: Telemetry) -> Floats:
    shape = (design.ticks, design.streams)
    return rng.standard_t(3, shape) / np.sqrt(3) if design.heavy_tails else rng.normal(size=shape)


def _drive(rng: Rng, design: Telemetry) -> Floats:
    """What the clock does to the streams, which is no link between them."""
    tick, streams = np.arange(design.ticks), design.streams
    drive = np.zeros((design.ticks, streams))
    if design.cycle:
        angle = 2 * np.pi * tick[:, None] / design.cycle_ticks + rng.uniform(0, 1, streams)
        drive += design.cycle * rng.uniform(0.7, 1.3, streams) * np.sin(angle)
    for _ in range(design.jobs):
        period, length = rng.choice([30, 60, 90, 180, 360]), rng.integers(2, 7)
        begins = rng.integers(period) + rng.integers(4, size=streams)
        height = rng.uniform(2, 4, streams) * (rng.random(streams) < 0.5)
        drive += height * ((tick[:, None] - begins) % period < length)
    for _ in range(design.shifts):
        step = rng.normal(0, 2, streams) * (rng.random(streams) < 1 / 3)
        drive[rng.integers(design.ticks) :] += step
    return drive


def _reported(rng: Rng, design: Telemetry) -> Bools:
    reported = rng.random((design.ticks, design.entities * design.streams)) >= design.missed
    for first in rng.integers(design.ticks, size=design.outages):
        reported[first : first + 1 + rng.integers(1 + design.ticks // 40)] = False
    return reported.ravel()
