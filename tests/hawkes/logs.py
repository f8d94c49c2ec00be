"""Small steps that the alarm tests share."""

from dataclasses import replace

import numpy as np

from streamd.events import Events, Form
from streamd.hawkes.log import AlarmLog
from streamd.hawkes.simulation import Simulation, Trigger, simulate
from streamd.symbols.build import evidence_of
from streamd.symbols.evidence import Evidence


def events_of(log: AlarmLog) -> Events:
    forms = np.full(len(log), Form.OCCURRENCE, np.uint8)
    return Events(log.time, log.stream, log.entity, forms, log.end, log.names, log.entities)


def linked_names(log: AlarmLog) -> list[tuple[str, str]]:
    return [(log.entities[a], log.entities[b]) for a, b in log.links]


def evidence(log: AlarmLog, tick_seconds: float = 1.0) -> Evidence:
    return evidence_of(events_of(log), tick_seconds, linked_names(log))


def fleet(
    triggers: list[Trigger],
    seed: int = 0,
    streams: int = 4,
    devices: int = 20,
    alarms: float = 400,
    ring: bool = False,
) -> Simulation:
    """Streams named a, b, c..., each with about `alarms` unparented alarms on unequal devices."""
    rng, seconds = np.random.default_rng(seed), 5e5
    base = rng.lognormal(0, 0.8, devices) * rng.uniform(0.5, 1.5, (streams, devices))
    base *= alarms / seconds / base.sum(axis=1, keepdims=True)
    links = [(k, (k + 1) % devices) for k in range(devices)] if ring else []
    drawn = simulate(base, triggers, seconds, links=links, seed=rng)
    return replace(drawn, log=replace(drawn.log, names=tuple("abcdefghijkl"[:streams])))
