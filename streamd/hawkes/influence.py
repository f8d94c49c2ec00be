"""How much a source's alarms change the rate expected of a target, moment by moment.

Influence is the KL divergence between the complete and the restricted rate, summed over
entities. Both rates are constant between the edges of their bins, so the integral is exact.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import Floats, Ints
from streamd.errors import UserError
from streamd.hawkes.design import Design
from streamd.hawkes.fitting import fit_targets
from streamd.hawkes.index import AlarmIndex
from streamd.hawkes.log import AlarmLog
from streamd.hawkes.model import BaseRates, HawkesModel, Intensity
from streamd.symbols.evidence import Evidence


@dataclass(frozen=True)
class AlarmInfluence:
    """One link over one period, in bits.

    `bits` is the influence in the whole period, `latest` in its last tick, and `series` between
    consecutive boundaries. `log_ratio` is the log-likelihood of the target's `events` alarms with
    the source, less that without: its mean is `bits` while the link holds, and negative if not.
    """

    bits: float
    latest: float
    series: Floats
    log_ratio: float
    events: int


def alarm_influence(
    model: HawkesModel,
    evidence: Evidence,
    pairs: Iterable[tuple[str, str]],
    since: float,
    until: float,
    boundaries: ArrayLike = (),
) -> dict[tuple[str, str], AlarmInfluence]:
    """The influence of each pair that the model has, from `since` to `until`.

    The evidence must reach back `model.reach_seconds` before `since`. Adjoining periods add up.
    Boundaries outside the period count as its ends.
    """
    sources = defaultdict(list)
    for source, target in pairs:
        if model.has(source, target) and target in evidence.occurrences.names:
            sources[target].append(source)
    if not sources:
        return {}
    log = AlarmLog.from_evidence(evidence)
    index = model.index(log.take((log.time >= since - model.reach_seconds) & (log.time < until)))
    times = np.concatenate([[since, until - evidence.tick_seconds, until], np.asarray(boundaries)])
    marks = log.watched(np.clip(times, since, until))
    found = {}
    for target, names in sources.items():
        sweep = _Sweep(model, index, target, since)
        for source in names:
            found[source, target] = sweep.against(
                model.excitations[source, target].restricted, marks
            )
    return found


def fit_pair(
    evidence: Evidence,
    source: str,
    target: str,
    given: Sequence[str] = (),
    max_delay_seconds: float = 1800.0,
) -> HawkesModel:
    """A model of one pair, link or not, given the target's own past and these streams only."""
    log = AlarmLog.from_evidence(evidence)
    for name in (source, target, *given):
        log.number(name)
    if source == target:
        raise UserError(f"{source!r} cannot be both the source and the target")
    log = log.only({source, target, *given})
    design = Design(log, evidence.tick_seconds, max_delay_seconds)
    required = {(name, target) for name in (source, *given)}
    model = fit_targets(design, [log.number(target)], 1.0, (), required)
    if not model.has(source, target):
        raise UserError(f"{target!r} has no alarm in the watched period")
    return model


class _Sweep:
    """The moments at which a target's rate steps, in order of entity and time."""

    def __init__(self, model: HawkesModel, index: AlarmIndex, target: str, since: float) -> None:
        log, complete = index.log, model.intensities[target]
        self.model, self.index, self.complete = model, index, complete
        self.blocks = [
            (name, side)
            for name, kernel in complete.kernels.items()
            for side in range(min(len(kernel), index.sides))
            if name in log.names
        ]
        parents = [index.of(log.number(name), side).keys for name, side in self.blocks]
        keys = np.concatenate([np.empty(0, np.int64), *parents])[:, None] + index.offsets
        block = np.repeat(np.arange(len(parents)), [len(part) for part in parents])
        order = np.argsort(keys, axis=None, kind="stable")
        self.keys = keys.ravel()[order]
        self.step = (block[:, None] * len(index.offsets) + np.arange(len(index.offsets))).ravel()[
            order
        ]
        edge = self.step % len(index.offsets)
        self.excited = np.cumsum((edge == 0) * 1 - (edge == len(index.offsets) - 1)) > 0
        self.entity, moment = np.divmod(self.keys, index.stride)
        watched = log.watched(index.origin + moment * index.unit)
        self.order = np.argsort(watched, kind="stable")
        self.watched = watched[self.order]
        onsets = index.onsets(log.number(target))
        self.onsets = onsets.take(log.time[onsets.rows] >= since)

    def against(self, restricted: Intensity, marks: Floats) -> AlarmInfluence:
        """`marks` holds the watched seconds at the start, last tick, end and boundaries."""
        (full, full_base, full_seen), (rest, rest_base, rest_seen) = map(
            self._rates, (self.complete, restricted)
        )
        calm_divergence, calm_difference = _calm(self.complete.base, restricted.base, self.model)
        # An entity that the model has not seen counts only while one of its alarms acts.
        known = self.entity < len(self.model.entities)
        extra = _divergence(full, rest) - known * _divergence(full_base, rest_base)
        bits = self._integral(extra, calm_divergence, marks) / np.log(2)
        extra = full - rest - known * (full_base - rest_base)
        expected = self._integral(extra, calm_difference, marks[:3])
        log_ratio = np.log(full_seen / rest_seen).sum() - (expected[2] - expected[0])
        return AlarmInfluence(
            bits=max(float(bits[2] - bits[0]), 0.0),
            latest=max(float(bits[2] - bits[1]), 0.0),
            series=np.maximum(np.diff(bits[3:]), 0.0),
            log_ratio=float(log_ratio / np.log(2)),
            events=len(self.onsets.keys),
        )

    def _rates(self, intensity: Intensity) -> tuple[Floats, Floats, Floats]:
        """The rate and the base rate after each step, and the rate at each of the onsets."""
        heights = np.zeros((len(self.blocks), len(self.index.offsets) + 1))
        for row, (name, side) in enumerate(self.blocks):
            if name in intensity.kernels:
                heights[row, 1:-1] = intensity.kernels[name][side] / np.diff(self.model.edges)
        raised = np.maximum(np.cumsum(np.diff(heights).ravel()[self.step]), 0) * self.excited
        base = intensity.base.at(self.entity)
        seen = np.append(0.0, raised)[np.searchsorted(self.keys, self.onsets.keys)]
        return base + raised, base, intensity.base.at(self.onsets.keys // self.index.stride) + seen

    def _integral(self, extra: Floats, calm: float, marks: Floats) -> Floats:
        """The integral up to each mark of `calm`, plus `extra` wherever an alarm acts."""
        steady = calm * (marks - marks[0])
        if not len(extra):
            return np.asarray(steady)
        slope = np.cumsum(np.diff(extra * self.excited, prepend=0.0)[self.order])
        total = np.append(0.0, np.cumsum(slope[:-1] * np.diff(self.watched)))
        return np.asarray(steady + np.interp(marks, self.watched, total))


def _divergence(complete: Floats, restricted: Floats) -> Floats:
    """Nats a second between two Poisson processes."""
    return np.asarray(complete * np.log(complete / restricted) - complete + restricted)


def _calm(complete: BaseRates, restricted: BaseRates, model: HawkesModel) -> tuple[float, float]:
    """The divergence and the difference of two base rates, summed over the model's entities."""
    listed: Ints = np.append(complete.entities, len(model.entities))
    times = np.append(np.ones(len(listed) - 1), len(model.entities) - len(complete.entities))
    full, rest = complete.at(listed), restricted.at(listed)
    return float(times @ _divergence(full, rest)), float(times @ (full - rest))
