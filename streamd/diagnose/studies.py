"""The pairs of a network whose influence is measured: its edges, and those that are watched."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain

from streamd.errors import UserError
from streamd.hawkes.influence import fit_pair
from streamd.hawkes.model import HawkesModel
from streamd.influence.study import Cause, Pair, Study, Watch
from streamd.network.infer import strongest_lag
from streamd.network.result import Network
from streamd.symbols.evidence import Evidence

_MOST_SIDES = 8


def studies_of(network: Network, watched: Sequence[Watch]) -> dict[Pair, Study]:
    """Each target's edges, strongest first, and then the watched pairs whose streams exist."""
    evidence = network.evidence
    studies = {}
    for edge in chain.from_iterable(network.parents.values()):
        cause = Cause(edge.link.source, edge.link.lag_seconds)
        studies[edge.pair] = Study(cause, edge.link.target, _other_parents(network, edge.pair))
    for watch in watched:
        pair = watch.source, watch.target
        if not _usable(evidence, pair):
            continue
        lag = watch.lag_seconds or _lag(network, *pair)
        given = [name for name in watch.given or () if _usable(evidence, [name])]
        sides = tuple(Cause(name, _lag(network, name, watch.target)) for name in given)
        if watch.given is None:
            sides = _other_parents(network, pair)
        studies[pair] = Study(Cause(watch.source, lag), watch.target, sides)
    return studies


def alarm_models(network: Network, studies: Iterable[Study]) -> dict[Pair, HawkesModel]:
    """The network's own model where it fits the study, else one for the pair alone."""
    models = {}
    for study in studies:
        usual = study.sides == _other_parents(network, study.pair)
        if usual and network.alarms and network.alarms.has(*study.pair):
            models[study.pair] = network.alarms
        else:
            with suppress(UserError):  # Too few alarms so far.
                models[study.pair] = pair_model(network.evidence, study)
    return models


def pair_model(evidence: Evidence, study: Study) -> HawkesModel:
    given = [side.name for side in study.sides if side.name in evidence.occurrences.names]
    return fit_pair(evidence, *study.pair, given)


def _other_parents(network: Network, pair: Pair) -> tuple[Cause, ...]:
    others = [edge.link for edge in network.parents.get(pair[1], []) if edge.pair != pair]
    return tuple(Cause(link.source, link.lag_seconds) for link in others[:_MOST_SIDES])


def _lag(network: Network, source: str, target: str) -> float:
    edge = network.by_pair.get((source, target))
    return edge.link.lag_seconds if edge else strongest_lag(network.evidence, source, target)


def _usable(evidence: Evidence, names: Iterable[str]) -> bool:
    return all(name in evidence.streams and evidence.streams[name].usable for name in names)
