"""Fit a Hawkes process to a log, and find its direct links."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np

from streamd.errors import UserError
from streamd.hawkes import estimates, ties
from streamd.hawkes.design import Design
from streamd.hawkes.log import AlarmLog
from streamd.hawkes.model import Excitation, HawkesModel, Intensity
from streamd.hawkes.regression import Regression

Pairs = Collection[tuple[str, str]]
ECHO_RATIO = 0.5
ECHO_TRIGGERED = 0.1


def fit(
    log: AlarmLog,
    *,
    tick_seconds: float = 1.0,
    max_delay_seconds: float = 1800.0,
    level: float | None = None,
    forbidden: Pairs = (),
    required: Pairs = (),
) -> HawkesModel:
    """The model of a log, with the links whose p-value is at most `level`.

    By default, the chance of any false link is about 1%. Pairs are (source, target) names.

    >>> from streamd.hawkes.simulation import Trigger, simulate
    >>> drawn = simulate([[0.002], [0.001]], [Trigger(0, 1, 0.5, 10.0)], seconds=1e6)
    >>> [(pair, round(link.triggered, 1)) for pair, link in fit(drawn.log).excitations.items()]
    [(('0', '1'), 0.5)]
    """
    if level is None:
        level = 0.01 / max(1, len(log.names) * (len(log.names) - 1))
    if not 0 < level <= 1:
        raise UserError(f"level must be above 0 and at most 1, not {level}")
    design = Design(log, tick_seconds, max_delay_seconds)
    return fit_targets(design, range(len(log.names)), level, forbidden, required)


def fit_targets(
    design: Design, targets: Iterable[int], level: float, forbidden: Pairs, required: Pairs
) -> HawkesModel:
    """The model of some streams of a log. Those with no watched alarm are left out."""
    log = design.log
    barred, forced = _sources_by_target(log, forbidden), _sources_by_target(log, required)
    intensities, found = {}, {}
    tied: dict[tuple[str, str], float] = {}
    for target in targets:
        regression = Regression(design, target)
        if not regression.size:
            continue
        mixture, p_values = regression.select(forced[target], barred[target], level)
        mixture = regression.trimmed(mixture)
        intensities[log.names[target]] = estimates.intensity(regression, mixture)
        for source, p_value in sorted(p_values.items()):
            if p_value <= level or source in forced[target]:
                link = estimates.excitation(regression, mixture, source, p_value)
                found[link.source, link.target] = link
        for other, bits in ties.companions(regression, mixture, level / len(log.names)).items():
            one, two = sorted((log.names[target], log.names[other]))
            tied[one, two] = max(bits, tied.get((one, two), 0.0))
    links = {
        pair: link
        for pair, link in found.items()
        if pair in required or not (pair[::-1] in found and _is_echo(design, intensities, link))
    }
    return HawkesModel(
        design.edges, log.entities, design.index.neighbours.links, intensities, links, tied
    )


def _sources_by_target(log: AlarmLog, pairs: Pairs) -> list[list[int]]:
    sources: list[list[int]] = [[] for _ in log.names]
    for source, target in sorted(set(pairs)):
        if source != target:
            sources[log.number(target)].append(log.number(source))
    return sources


def _is_echo(design: Design, intensities: Mapping[str, Intensity], link: Excitation) -> bool:
    """Whether a link is a faint reflection of the opposite one, with no delay of its own.

    Skewed clocks and faults that raise their alarm again put some effects before their cause.
    """

    def children(source: str, target: str) -> np.ndarray:
        kernel = intensities[target].kernels.get(source, np.zeros(1))
        return np.asarray(design.sizes[design.log.number(source)] * kernel)

    own, opposite = children(link.source, link.target), children(link.target, link.source)
    stands_out = (own - opposite > 3 * np.sqrt(own + opposite)).any()
    faint = link.triggered < ECHO_TRIGGERED and own.sum() < ECHO_RATIO * opposite.sum()
    return bool(faint and not stands_out)
