"""Which earlier alarm most probably set off each alarm."""

from dataclasses import dataclass

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.hawkes.index import AlarmIndex, Keyed, count_between
from streamd.hawkes.log import AlarmLog
from streamd.hawkes.model import HawkesModel


@dataclass(frozen=True)
class Attribution:
    """For each alarm of a log, the row of its parent or -1, and the probability of that.

    An alarm is given a parent if it more likely has one than not.
    """

    parent: Ints
    probability: Floats


def roots(parent: Ints) -> Ints:
    """The row of each alarm's first ancestor, which is its own if it has no parent.

    >>> roots(np.array([-1, 0, -1, 1])).tolist()
    [0, 0, 2, 0]
    """
    root = np.where(parent < 0, np.arange(len(parent)), parent)
    while not np.array_equal(older := root[root], root):
        root = older
    return root


def attribute(model: HawkesModel, log: AlarmLog) -> Attribution:
    """The parents of the alarms in any log, whose streams and entities are matched by name.

    Between equal time stamps, the model's links give the order unless they form a loop. A repeat
    of an alarm with the same entity and time stamp is a child of the first.

    >>> from streamd.hawkes.fitting import fit
    >>> from streamd.hawkes.simulation import Trigger, simulate
    >>> drawn = simulate([[1e-3], [1e-4]], [Trigger(0, 1, 0.8, 5.0)], seconds=1e6)
    >>> bool(np.mean(attribute(fit(drawn.log), drawn.log).parent == drawn.parent) > 0.98)
    True
    """
    index = model.index(log)
    found = Attribution(np.full(len(log), -1), np.ones(len(log)))
    ordered = _one_way_links(model)
    for target, name in enumerate(log.names):
        alarms = index.of(target)
        if name in model.intensities:
            parent, probability = _parents(model, index, name, alarms, ordered)
            found.parent[alarms.rows], found.probability[alarms.rows] = parent, probability
        first = alarms.rows[np.searchsorted(alarms.keys, alarms.keys)]
        repeat = first != alarms.rows
        found.parent[alarms.rows[repeat]] = first[repeat]
        found.probability[alarms.rows[repeat]] = 1.0
    return found


def _parents(
    model: HawkesModel, index: AlarmIndex, target: str, alarms: Keyed, ordered: set[tuple[str, str]]
) -> tuple[Ints, Floats]:
    intensity, log = model.intensities[target], index.log
    base = intensity.base.at(log.entity[alarms.rows])
    rate, best, parent = base.copy(), np.zeros(len(base)), np.full(len(base), -1)
    for source, kernel in intensity.kernels.items():
        if source not in log.names:
            continue
        offsets = index.offsets.copy()
        offsets[0] -= (source, target) in ordered
        for side, children in enumerate(kernel[: index.sides]):
            earlier, height = index.of(log.number(source), side), children / np.diff(model.edges)
            counts = count_between(earlier.keys, alarms.keys, offsets)
            rate += height @ counts
            heights = height[:, None] * (counts > 0)
            better = np.flatnonzero(heights.max(axis=0) > best)
            bins = heights[:, better].argmax(axis=0)
            latest = np.searchsorted(earlier.keys, alarms.keys[better] - offsets[bins]) - 1
            best[better], parent[better] = height[bins], earlier.rows[latest]
    alone = 2 * base >= rate
    return np.where(alone, -1, parent), np.where(alone, base, best) / rate


def _one_way_links(model: HawkesModel) -> set[tuple[str, str]]:
    """The links that lie on no loop."""
    import networkx as nx

    graph: nx.DiGraph[str] = nx.DiGraph(list(model.excitations))
    group = {
        name: k for k, names in enumerate(nx.strongly_connected_components(graph)) for name in names
    }
    return {(a, b) for a, b in model.excitations if group[a] != group[b]}
