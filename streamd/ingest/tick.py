"""The tick that suits some events."""

from collections.abc import Iterator

import numpy as np

from streamd.arrays import Floats, Ids
from streamd.events import Events, Form

_ROUND_STEPS = np.array(
    [
        *(digit * 10.0**power for power in range(-3, 0) for digit in (1, 2, 2.5, 5)),
        *(unit * count for unit in (1, 60) for count in (1, 2, 3, 4, 5, 6, 10, 12, 15, 20, 30, 45)),
        *(3600 * hours for hours in (1, 2, 3, 4, 6, 8, 12, 24, 168)),
    ]
).round(4)
_SHORTEST = 0.001
_MOST_GAPS = 1000


def find_tick(events: Events) -> float:
    """The sampling step or, for occurrences, the time stamps' resolution but at least a second.

    Where streams differ it is the median stream's step, so that at least half of them have a
    sample in every tick. Texts that keep no beat count as occurrences.
    """
    steps = sorted(_sampling_steps(events.take(events.form < Form.OCCURRENCE)))
    if steps:
        return max(steps[len(steps) // 2], _SHORTEST)
    milliseconds = np.round(np.diff(events.time) * 1000).astype(np.int64)
    common = int(np.gcd.reduce(milliseconds)) / 1000
    steps = _ROUND_STEPS[_ROUND_STEPS >= 1].tolist()
    return float(max((step for step in steps if common and common % step == 0), default=1))


def _sampling_steps(events: Events) -> Iterator[float]:
    """The usual time between one entity's samples, for each stream that has enough to tell."""
    numbers = np.bincount(events.stream, events.form != Form.TEXT)
    for stream, gaps in gaps_by_stream(events.time, events.stream, events.entity).items():
        step = _step(gaps)
        if numbers[stream] or _keeps_beat(gaps, step):
            yield step


def _keeps_beat(gaps: Floats, step: float) -> bool:
    """Whether the step is the rule, and not just the spacing inside bursts. Outages aside."""
    gaps = np.sort(gaps)[: len(gaps) - len(gaps) // 100 - (len(gaps) > 2)]
    steady = np.abs(gaps - step) < 0.25 * step
    return bool(steady.mean() >= 0.5 and gaps[steady].sum() >= gaps.sum() / 5)


def gaps_by_stream(time: Floats, stream: Ids, entity: Ids) -> dict[int, Floats]:
    """Up to a thousand of each stream's gaps between the events of one entity."""
    if not len(time):
        return {}
    series = stream.astype(np.int64) * (int(entity.max()) + 1) + entity
    order = np.argsort(time, kind="stable")
    # numpy sorts small integers many times faster.
    order = order[np.argsort(series[order].astype(np.min_scalar_type(series.max())), kind="stable")]
    gaps = np.diff(time[order])
    real = (np.diff(series[order]) == 0) & (gaps > 5e-7)
    gaps, owner = gaps[real], stream[order][1:][real]
    starts = np.flatnonzero(np.diff(owner, prepend=-1))
    return {
        int(owner[start]): some[:: len(some) // _MOST_GAPS + 1]
        for start, some in zip(starts, np.split(gaps, starts)[1:], strict=True)
    }


def _step(gaps: Floats) -> float:
    """The commonest gap, allowing for jitter, missed samples and outages."""
    gaps = np.sort(gaps)
    # The densest band from g to 2g; of bands nearly as dense, the first. Missed samples make
    # only longer gaps.
    counts = np.searchsorted(gaps, 1.9 * gaps) - np.arange(len(gaps))
    first = int(np.argmax(counts >= 0.9 * counts.max()))
    band = gaps[first : first + counts[first]]
    for _ in range(3):
        step = float(band.mean())
        band = gaps[(gaps > 0.5 * step) & (gaps < 1.5 * step)]
    if len(band) > 2 and band[len(band) * 3 // 4] - band[len(band) // 4] < 1e-6 * min(step, 1):
        return round(float(band[len(band) // 2]), 6)
    return _rounded(step, doubt=3 * float(band.std()) / len(band) ** 0.5)


def _rounded(step: float, doubt: float) -> float:
    nearest = float(_ROUND_STEPS[np.abs(_ROUND_STEPS - step).argmin()])
    return nearest if abs(nearest - step) <= doubt + 0.02 * step else float(f"{step:.3g}")
