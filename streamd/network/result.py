"""The inferred network, and the JSON document that describes it."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, cast

from streamd.network.findings import Coupling, Link, Verdict
from streamd.symbols.evidence import Evidence

if TYPE_CHECKING:
    import networkx as nx

    from streamd.automata.machines import XPFSA
    from streamd.hawkes.model import HawkesModel


@dataclass(frozen=True)
class Edge:
    """A link that passed error control, or that the operator requires."""

    link: Link
    q_value: float
    automaton: "XPFSA"
    gamma: float
    gamma_interval: tuple[float, float]
    required: bool = False

    @property
    def pair(self) -> tuple[str, str]:
        return self.link.source, self.link.target

    def document(self) -> dict[str, Any]:
        link = self.link
        return {
            "source": link.source,
            "target": link.target,
            "lag_seconds": link.lag_seconds,
            "gamma": self.gamma,
            "gamma_interval": list(self.gamma_interval),
            "states": self.automaton.size,
            "bits": link.bits,
            "q_value": self.q_value,
            "required": self.required,
            **({"hawkes": asdict(link.triggering)} if link.triggering else {}),
        }


@dataclass(frozen=True)
class Coupled:
    """A coupling with a weak hint at which of its streams is the cause, if there is one."""

    coupling: Coupling
    weak_hint: str | None

    def document(self) -> dict[str, Any]:
        return {
            "streams": list(self.coupling.streams),
            "bits": self.coupling.bits,
            "weak_cause_hint": self.weak_hint,
        }


@dataclass(frozen=True)
class Network:
    """Edges and couplings, with the evidence that they were drawn from.

    `alarms` is the fitted Hawkes model of the occurrences, if there are any.
    `explain` says why a pair of known streams is or is not an edge, and may take a moment.
    """

    evidence: Evidence
    edges: tuple[Edge, ...]
    coupled: tuple[Coupled, ...]
    explain: Callable[[str, str], Verdict]
    alarms: "HawkesModel | None" = None

    @cached_property
    def by_pair(self) -> dict[tuple[str, str], Edge]:
        return {edge.pair: edge for edge in self.edges}

    @cached_property
    def parents(self) -> dict[str, list[Edge]]:
        """The edges into each stream that has any, strongest first."""
        parents: dict[str, list[Edge]] = {}
        for edge in sorted(self.edges, key=lambda edge: -edge.link.bits):
            parents.setdefault(edge.link.target, []).append(edge)
        return parents

    def document(self) -> dict[str, Any]:
        """The network in networkx's node-link form."""
        evidence = self.evidence
        return {
            "directed": True,
            "multigraph": False,
            "nodes": [
                {"id": s.name, "kind": s.kind.value, "status": s.status.value, "events": s.events}
                for s in evidence.streams.values()
            ],
            "edges": [edge.document() for edge in self.edges],
            "graph": {
                "coupled": [pair.document() for pair in self.coupled],
                "tick_seconds": evidence.tick_seconds,
                "time": evidence.end_time,
                "entities": len(evidence.entities),
            },
        }

    def graph(self) -> "nx.DiGraph[str]":
        import networkx as nx

        return cast("nx.DiGraph[str]", nx.node_link_graph(self.document(), edges="edges"))
