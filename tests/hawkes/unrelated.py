"""Logs of alarms that have no links, though they have much in common.

Each function draws one stream; streams that are given the same `shared` seed share the trap.
"""

from collections.abc import Callable

import numpy as np

from streamd.hawkes.log import AlarmLog

DAY = 86400.0
SECONDS = 10 * DAY
SITE = 10
Rng = np.random.Generator
Drawn = tuple[np.ndarray, np.ndarray]
Trap = Callable[[Rng, Rng, int], Drawn]


def steady(rng: Rng, shared: Rng, devices: int, count: int = 800) -> Drawn:
    """Some devices are far noisier than others."""
    weights = shared.lognormal(0, 1.5, devices)
    return rng.uniform(0, SECONDS, count), rng.choice(devices, count, p=weights / weights.sum())


def self_exciting(rng: Rng, shared: Rng, devices: int) -> Drawn:
    time, device = steady(rng, shared, devices, 300)
    repeats = rng.geometric(0.3, len(time))
    time, device = np.repeat(time, repeats), np.repeat(device, repeats)
    return time + rng.exponential(40, len(time)), device


def daily_cycle(rng: Rng, shared: Rng, devices: int, period: float = DAY) -> Drawn:
    time, device = steady(rng, shared, devices, 4000)
    kept = rng.random(len(time)) < np.exp(2 * np.sin(2 * np.pi * time / period) - 2)
    return time[kept], device[kept]


def hourly_cycle(rng: Rng, shared: Rng, devices: int) -> Drawn:
    return daily_cycle(rng, shared, devices, 3600.0)


def scheduled_job(
    rng: Rng, shared: Rng, devices: int, period: float = 3600.0, spread: float = 0.0
) -> Drawn:
    """Each stream has its own step of a job, up to two minutes after its start."""
    starts = np.arange(0, SECONDS, period)[:, None] + shared.uniform(0, spread, devices)
    run, device = np.nonzero(rng.random(starts.shape) < min(0.7, 1000 / starts.size))
    time = starts[run, device] + rng.uniform(0, 120) + rng.normal(0, 3, len(run))
    others = steady(rng, shared, devices, 200)
    return np.append(time, others[0]), np.append(device, others[1])


def nightly_job(rng: Rng, shared: Rng, devices: int) -> Drawn:
    return scheduled_job(rng, shared, devices, DAY)


def staggered_job(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """Every 47 minutes, at another time on each device."""
    return scheduled_job(rng, shared, devices, 2820.0, spread=2820.0)


def storms(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """All devices at once, for a minute to an hour."""
    starts, lengths = shared.uniform(0, SECONDS, 25), 60 * 60 ** shared.random(25)
    time, device = steady(rng, shared, devices, 1000)
    storm = rng.integers(25, size=700)
    time[:700] = starts[storm] + lengths[storm] * rng.random(700)
    return time, device


def waves(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """Storms that reach the streams one after another, on all devices alike."""
    time, device = steady(rng, shared, devices, 1000)
    starts = shared.uniform(0, SECONDS, 25) + rng.uniform(0, 300)
    time[:700] = rng.choice(starts, 700) + rng.exponential(30, 700)
    return time, device


def device_bursts(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """One device at a time, for a minute to three hours."""
    starts, places = steady(shared, shared, devices, 150)
    lengths, weights = 60 * 180 ** shared.random(150), shared.exponential(size=150)
    time, device = steady(rng, shared, devices)
    burst = rng.choice(150, 500, p=weights / weights.sum())
    time[:500], device[:500] = starts[burst] + lengths[burst] * rng.random(500), places[burst]
    return time, device


def churn(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """Devices live for an hour to two days."""
    births, lives = shared.uniform(0, SECONDS, devices), 3600 * 48 ** shared.random(devices)
    _, device = steady(rng, shared, devices)
    return births[device] + lives[device] * rng.random(len(device)), device


def outages(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """The collector loses about half of all hours, and nobody is told."""
    time, device = steady(rng, shared, devices, 2000)
    kept = (shared.random(int(SECONDS // 3600) + 1) < 0.5)[(time // 3600).astype(int)]
    return time[kept], device[kept]


def coarse_stamps(rng: Rng, shared: Rng, devices: int) -> Drawn:
    time, device = steady(rng, shared, devices, 3000)
    return time // 300 * 300, device


def tied(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """One fault raises several alarms, some more than once, all with the same time stamp."""
    time, device = steady(shared, shared, devices)
    repeats = rng.poisson(0.8, len(time))
    return np.repeat(np.floor(time), repeats), np.repeat(device, repeats)


def site_faults(rng: Rng, shared: Rng, devices: int) -> Drawn:
    """Each fault raises one stream's alarm on most devices of a site, within two seconds."""
    time, device = steady(rng, shared, devices, 150)
    fault, member = np.nonzero(rng.random((150, SITE)) < 0.8)
    place = (device[fault] // SITE * SITE + member) % devices
    return np.floor(time[fault] + rng.uniform(0, 1.5, len(fault))), place


TRAPS: tuple[Trap, ...] = (
    steady,
    self_exciting,
    daily_cycle,
    hourly_cycle,
    scheduled_job,
    nightly_job,
    staggered_job,
    storms,
    waves,
    device_bursts,
    churn,
    outages,
    coarse_stamps,
    tied,
    site_faults,
)


def unrelated(
    trap: Trap, seed: int, streams: int = 8, devices: int = 30, linked: bool = False
) -> AlarmLog:
    """If `linked`, the devices of each site are linked to its first one."""
    drawn = [
        trap(np.random.default_rng([seed, 1, stream]), np.random.default_rng([seed, 2]), devices)
        for stream in range(streams)
    ]
    time, device = map(np.concatenate, zip(*drawn, strict=True))
    stream = np.repeat(range(streams), [len(t) for t, _ in drawn])
    links = [(k, k // SITE * SITE) for k in range(devices) if linked and k % SITE]
    return AlarmLog.of(time, stream, device, links=links)
