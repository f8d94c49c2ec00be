"""Troubles of real telemetry, laid over random networks from `streamd.simulate`.

Each family maps a seed to evidence and the true edges. The benchmarks use them too.
"""

from functools import partial

import numpy as np
from scipy.signal import lfilter

from streamd import simulate
from streamd.events import Events
from streamd.network.control import q_values
from streamd.network.findings import Rules
from streamd.network.sampled import SampledSearch
from streamd.symbols.build import evidence_of

TICKS = 5000


def remembered(shocks, memory):
    return lfilter([1], [1, -memory], shocks)


def later(values, lag):
    return np.concatenate([values[:lag], values[:-lag]])


def evidence(columns):
    return evidence_of(Events.from_columns(columns), 1.0)


def find(seen, known=(), **rules):
    streams = len(seen.streams)
    return SampledSearch().find(seen, Rules(pairs=streams * (streams - 1), **rules), known)


def controlled(links, streams):
    """The links that pass error control at 1%, by pair."""
    adjusted = q_values([link.p_value for link in links], streams * (streams - 1))
    return {(k.source, k.target): k for k, q in zip(links, adjusted, strict=True) if q <= 0.01}


def edges(seen):
    return controlled(find(seen).links, len(seen.streams))


def simulated(seed, trouble=None, **design):
    """A simulation, which `trouble(rng, values[stream, tick])` may spoil."""
    simulation = simulate.sampled(seed, **design)
    events = simulation.events
    if trouble is None:
        return evidence_of(events, simulation.tick_seconds), simulation.truth
    ticks = ((events.time - events.time.min()) / simulation.tick_seconds).round().astype(int)
    values = np.full((len(events.streams), ticks.max() + 1), np.nan)
    values[events.stream, ticks] = events.value
    values = (values - values.mean(axis=1)[:, None]) / values.std(axis=1)[:, None]
    spoiled = trouble(np.random.default_rng([seed, 1]), values)
    return evidence(dict(zip(events.streams, spoiled, strict=True))), simulation.truth


def _gains(rng, values, low, high):
    return rng.uniform(low, high, (len(values), 1))


def _smooth(rng):
    load = remembered(remembered(rng.normal(size=2 * TICKS), 0.99), 0.99)[TICKS:]
    return (load - load.mean()) / load.std()


def odd_cycle(rng, values):
    period = np.exp(rng.uniform(np.log(8), np.log(8000)))
    angle = 2 * np.pi * np.arange(TICKS) / period + _gains(rng, values, 0, 1)
    return values + _gains(rng, values, 1, 8) * np.maximum(np.sin(angle), -0.3)


def long_cycle(rng, values):
    """A cycle that the window holds too few times for it to be found."""
    angle = 2 * np.pi * (np.arange(TICKS) / rng.uniform(2000, 8000) + rng.random())
    shape = np.maximum(np.sin(angle + _gains(rng, values, 0, 1)), -0.3)
    return values + _gains(rng, values, 1, 8) * shape


def jobs(rng, values):
    for period in rng.choice([30, 47.5, 90, 137, 360, 600], 2, replace=False):
        phase = (np.arange(TICKS) - _gains(rng, values, 0, 8)) % period
        running = phase < _gains(rng, values, 1, 4)
        values = values + running * _gains(rng, values, 0, 8) * rng.uniform(0.7, 1.3, values.shape)
    return values


def shifts(rng, values):
    for tick in rng.integers(TICKS, size=8):
        values[:, tick:] += rng.choice([-1, 1]) * _gains(rng, values, 0, 6)
    return values + np.arange(TICKS) * _gains(rng, values, -0.003, 0.003)


def hidden_load(rng, values):
    return values + _gains(rng, values, 1, 6) * _smooth(rng)


def storms(rng, values):
    return values * np.exp(0.7 * _smooth(rng))


def skew(_rng, values):
    return np.exp(1.2 * values)


def walks(_rng, values):
    values[::2] = np.cumsum(values[::2], axis=1)
    return values


def noise(rng, values):
    return values + 0.5 * rng.normal(size=values.shape)


def two_rates(rng, values):
    for row in values[::4]:
        row[np.arange(TICKS) % 6 != rng.integers(6)] = np.nan
    return values


_DESIGNS = {
    **simulate.FAMILIES,
    "weak": {"strength": 0.14, "lags": (1, 30)},
    "slow": {"memory": (0.95, 0.995)},
    "dense": {"edges": 30, "lags": (1, 8)},
    "short": {"ticks": 400, "streams": 8, "strength": 0.8},
    "entities": {"ticks": 200, "entities": 25, "kinds": ("gauge", "counter", "flag", "status")},
    "heavy-tails": {"heavy_tails": True},
    "missing": {"missed": 0.25, "strength": 0.7},
    "noise": {"trouble": noise, "memory": (0.5, 0.95), "strength": 0.7},
    "two-rates": {"trouble": two_rates, "strength": 0.7},
    "walks": {"trouble": walks, "memory": (0, 0.5)},
    "skew": {"trouble": skew},
}
for _trouble in (odd_cycle, long_cycle, jobs, shifts, hidden_load, storms):
    _name = _trouble.__name__.replace("_", "-")
    _DESIGNS[_name] = {"trouble": _trouble}
    _DESIGNS[f"null-{_name}"] = {"trouble": _trouble, "edges": 0}

FAMILIES = {name: partial(simulated, **design) for name, design in _DESIGNS.items()}
NULLS = [name for name in FAMILIES if name.startswith("null")]
