"""The API's documents that take work to make."""

from dataclasses import asdict

from streamd.automata.gamma import all_gammas
from streamd.automata.labelled import Model, model_of
from streamd.diagnose.incidents import find_incidents
from streamd.diagnose.suspects import rank_suspects
from streamd.errors import UserError
from streamd.export.views import Json
from streamd.network.findings import Reason
from streamd.network.infer import strongest_lag
from streamd.network.result import Network

MOST_GAMMA_STREAMS = 500
MOST_INCIDENTS = 100

_REASONS = {
    Reason.EDGE: "{source} helps to predict {target}, beyond its own past and its other parents.",
    Reason.REQUIRED: "The settings require this edge.",
    Reason.FORBIDDEN: "The settings forbid this edge.",
    Reason.TOO_LITTLE_DATA: "There is too little data on the two streams to judge.",
    Reason.CONSTANT: "One of the two streams never changes.",
    Reason.UNRELATED: "The past of {source} says nothing about {target}.",
    Reason.OWN_PAST: "What {source} says about {target} is already in the past of {target}.",
    Reason.OTHER_STREAMS: "What {source} says about {target} is explained by {others}.",
    Reason.TOO_SMALL: "The effect is below the smallest that the settings report.",
    Reason.NOT_ENOUGH_EVIDENCE: "There is a hint of a link, but chance could explain it.",
}


def why(network: Network, source: str, target: str) -> Json:
    verdict = network.explain(source, target)
    others = ", ".join(verdict.others) or "other streams"
    sentence = _REASONS[verdict.reason].format(source=source, target=target, others=others)
    return {"source": source, "target": target, **asdict(verdict), "sentence": sentence}


def model(
    network: Network, target: str, source: str | None = None, lag_ticks: int | None = None
) -> Model:
    """For an edge at its own lag, this is the automaton that its γ came from."""
    streams = network.evidence.streams
    if source is not None and lag_ticks is None and (edge := network.by_pair.get((source, target))):
        return Model(edge.automaton, streams[target], streams[source], edge.link.lag_seconds)
    return model_of(network.evidence, target, source, lag_ticks, find_lag=strongest_lag)


def gamma(network: Network, source: str | None, target: str | None) -> Json:
    usable = sum(stream.usable for stream in network.evidence.streams.values())
    if source is None and target is None and usable > MOST_GAMMA_STREAMS:
        raise UserError(f"With more than {MOST_GAMMA_STREAMS} streams, name a source or a target.")
    return {"pairs": all_gammas(network.evidence, source, target).document()}


def suspects(network: Network, since: float, until: float | None) -> Json:
    return {"suspects": [suspect.document() for suspect in rank_suspects(network, since, until)]}


def incidents(network: Network, since: float | None = None, until: float | None = None) -> Json:
    found = find_incidents(network, since, until)
    return {"total": len(found), "incidents": [one.document() for one in found[:MOST_INCIDENTS]]}
