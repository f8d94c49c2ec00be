"""Telecom alarms that set each other off, on a device and across a topology."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from streamd.arrays import Ints
from streamd.events import Events, Form
from streamd.hawkes.attribution import roots
from streamd.hawkes.simulation import Trigger, simulate
from streamd.simulate.checks import Rng, affordable, ordered, seeded, within
from streamd.simulate.graphs import edge_count, numbered, random_dag, shuffled_names
from streamd.simulate.result import START, Simulation

_DAY_SECONDS = 86_400


@dataclass(frozen=True, kw_only=True)
class Alarms:
    """The design of a network of devices and the alarms that they raise.

    Attributes:
        streams: Number of types of alarm.
        entities: Number of devices. They form a tree, with a few links more that close rings.
        edges: Number of links between types. The default is one for each type.
        days: Length of the log.
        daily: Mean number of unprovoked alarms of one type on one device in a day.
        triggered: Least and greatest number of effects that one cause has, on average.
        delay_seconds: Least and greatest typical delay of an effect.
        across: Share of the effects that fall on neighbouring devices.
    """

    streams: int = 12
    entities: int = 30
    edges: int | None = None
    days: float = 30.0
    daily: float = 1.0
    triggered: tuple[float, float] = (0.3, 0.9)
    delay_seconds: tuple[float, float] = (3.0, 120.0)
    across: float = 0.3

    def __post_init__(self) -> None:
        within(1, 10_000, streams=self.streams)
        within(1, 100_000, entities=self.entities)
        within(0.001, days=self.days, daily=self.daily)
        within(0, 1, across=self.across)
        ordered(0.001, 100, triggered=self.triggered)
        ordered(0.01, _DAY_SECONDS, delay_seconds=self.delay_seconds)
        cells = self.streams * self.entities
        affordable(cells * max(self.days * self.daily, 1), "streams × entities × days × daily")


def alarms(seed: int = 0, **parameters: Any) -> Simulation:
    """Draw a topology, a graph of alarm types and a log. The parameters are those of `Alarms`.

    >>> simulation = alarms(seed=1, days=2)
    >>> bool((simulation.roots <= np.arange(len(simulation.events))).all())
    True
    """
    design, rng = Alarms(**parameters), seeded(seed)
    names = shuffled_names(rng, "alarm-", design.streams)
    devices = numbered("device-", design.entities)
    links = _topology(rng, design.entities)
    pairs = random_dag(rng, design.streams, edge_count(design.streams, design.edges))
    triggers = [_trigger(rng, design, a, b, 2 * len(links) / len(devices)) for a, b in pairs]
    noisy_type = rng.uniform(0.5, 1.5, (design.streams, 1))
    base = design.daily / _DAY_SECONDS * noisy_type * rng.gamma(4, 1 / 4, design.entities)
    drawn = simulate(base, triggers, design.days * _DAY_SECONDS, links=links, seed=rng)
    log = drawn.log
    lasts = rng.uniform(60, 1800, design.streams)[log.stream] * rng.lognormal(0, 1, len(log.time))
    events = Events(
        time=np.round(START + log.time, 3),
        stream=log.stream,
        entity=log.entity,
        form=np.full(len(log.time), Form.OCCURRENCE, np.uint8),
        value=np.round(START + log.time + 1 + lasts, 3),
        streams=names,
        entities=devices,
    )
    return Simulation(
        events,
        frozenset((names[a], names[b]) for a, b in pairs),
        1.0,
        links=tuple((devices[a], devices[b]) for a, b in links),
        roots=roots(drawn.parent),
    )


def _topology(rng: Rng, devices: int) -> Ints:
    later = np.arange(1, devices)
    tree = np.column_stack([rng.integers(later), later])
    return np.unique(np.vstack([tree, random_dag(rng, devices, devices // 10)]), axis=0)


def _trigger(rng: Rng, design: Alarms, source: int, target: int, neighbours: float) -> Trigger:
    effects = rng.uniform(*design.triggered)
    delay = float(np.exp(rng.uniform(*np.log(design.delay_seconds))))
    if not neighbours:
        return Trigger(source, target, effects, delay)
    away = effects * design.across
    return Trigger(source, target, effects - away, delay, away / neighbours)
