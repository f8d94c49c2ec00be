"""Draw alarms from a Hawkes process, a generation at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import Floats, Ids, Ints
from streamd.errors import UserError
from streamd.hawkes.log import AlarmLog, Neighbours

MAX_ALARMS = 20_000_000
Generation = tuple[Floats, Ints, Ints, Ints]
"""The time, stream, entity and parent of some alarms."""


@dataclass(frozen=True)
class Trigger:
    """One `source` alarm sets off a Poisson number of `target` alarms.

    The mean is `triggered` on its own entity and `across` on each linked one. `delay_seconds`
    is the mean of an exponential delay, or the bounds of a uniform one.
    """

    source: int
    target: int
    triggered: float
    delay_seconds: float | tuple[float, float]
    across: float = 0.0

    def delays(self, rng: np.random.Generator, count: int) -> Floats:
        if isinstance(self.delay_seconds, tuple):
            return rng.uniform(*self.delay_seconds, count)
        return rng.exponential(self.delay_seconds, count)


@dataclass(frozen=True)
class Simulation:
    """A log in time order, with the row of each alarm's true parent, or -1 if it has none."""

    log: AlarmLog
    parent: Ints


def simulate(
    base: ArrayLike,
    triggers: Sequence[Trigger],
    seconds: float,
    *,
    links: ArrayLike = (),
    seed: int | np.random.Generator = 0,
) -> Simulation:
    """Alarms from time 0 to `seconds`. Streams and entities are named by their indices.

    `base[stream, entity]` is the rate a second of alarms that have no parent, and `links`
    holds pairs of linked entities.

    >>> drawn = simulate([[0.01], [0.0]], [Trigger(0, 1, 0.5, 10.0)], seconds=1e6)
    >>> round(float(np.mean(drawn.parent >= 0)), 1)
    0.3
    """
    rates, rng = np.asarray(base, float), np.random.default_rng(seed)
    linked = np.asarray(links, np.int32).reshape(-1, 2)
    _check(rates, triggers, seconds, linked)
    neighbours = Neighbours(linked, rates.shape[1])
    cells = _repeated(rng, rates.ravel() * seconds, MAX_ALARMS)
    stream, entity = np.divmod(cells, rates.shape[1])
    generations = [(rng.uniform(0, seconds, len(cells)), stream, entity, np.full(len(cells), -1))]
    first = 0
    while triggers and (size := len(generations[-1][0])):
        broods, room = [], MAX_ALARMS - first - size
        for trigger in triggers:
            broods.append(_children(rng, generations[-1], trigger, neighbours, room))
            room -= len(broods[-1][0])
        time, stream, entity, parent = map(np.concatenate, zip(*broods, strict=True))
        kept = time <= seconds
        generations.append((time[kept], stream[kept], entity[kept], parent[kept] + first))
        first += size
    time, stream, entity, parent = map(np.concatenate, zip(*generations, strict=True))
    order = np.argsort(time, kind="stable")
    names, entities = (tuple(map(str, range(count))) for count in rates.shape)
    log = AlarmLog(
        time[order],
        stream[order].astype(np.int32),
        entity[order].astype(np.int32),
        np.full(len(time), np.nan),
        np.array([[0.0, seconds]]),
        linked,
        names,
        entities,
    )
    return Simulation(log, np.append(np.argsort(order), -1)[parent[order]])


def _children(
    rng: np.random.Generator,
    parents: Generation,
    trigger: Trigger,
    neighbours: Neighbours,
    room: int,
) -> Generation:
    time, stream, entity, _ = parents
    own = np.flatnonzero(stream == trigger.source)
    rows, others = neighbours.spread(entity[own] if trigger.across else entity[:0])
    means = np.repeat([trigger.triggered, trigger.across], [len(own), len(rows)])
    born = _repeated(rng, means, room)
    parent = np.concatenate([own, own[rows]])[born]
    place = np.concatenate([entity[own], others])[born]
    onset = time[parent] + trigger.delays(rng, len(born))
    return onset, np.full(len(born), trigger.target), place, parent


def _repeated(rng: np.random.Generator, means: Floats, room: int) -> Ints:
    """Each index, a Poisson number of times."""
    if means.sum() > room:
        raise UserError(
            f"the simulation would pass {MAX_ALARMS:,} alarms: shorten it, or weaken its loops"
        )
    return np.repeat(np.arange(len(means)), rng.poisson(means))


def _check(rates: Floats, triggers: Sequence[Trigger], seconds: float, links: Ids) -> None:
    if rates.ndim != 2 or not rates.size or not (rates >= 0).all():
        raise UserError("base must hold a rate of zero or more for each stream and entity")
    if not 0 < seconds < np.inf:
        raise UserError(f"seconds must be positive and finite, not {seconds}")
    if links.size and not 0 <= links.min() <= links.max() < rates.shape[1]:
        raise UserError(f"links must join entities from 0 to {rates.shape[1] - 1}")
    for trigger in triggers:
        if not (0 <= trigger.source < len(rates) and 0 <= trigger.target < len(rates)):
            raise UserError(f"{trigger} must join streams from 0 to {len(rates) - 1}")
        if not (np.hstack([trigger.triggered, trigger.across, trigger.delay_seconds]) >= 0).all():
            raise UserError(f"{trigger} must have no negative number")
