"""What each method of inference is given, and what it hands back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum

from streamd.events import matches


@dataclass(frozen=True)
class Pair:
    """A source and a target, as names or as shell-style patterns."""

    source: str
    target: str

    def matches(self, source: str, target: str) -> bool:
        return matches(source, self.source) and matches(target, self.target)


@dataclass(frozen=True)
class Rules:
    """The standard of evidence. `pairs` is how many ordered pairs share the error budget.

    `forbidden` and `required` hold exact (source, target) names.
    """

    false_discovery_rate: float = 0.01
    min_bits: float = 0.002
    min_triggered: float = 0.001
    max_lag_ticks: int = 32
    max_delay_seconds: float = 1800.0
    pairs: int = 1
    forbidden: frozenset[tuple[str, str]] = frozenset()
    required: frozenset[tuple[str, str]] = frozenset()


@dataclass(frozen=True)
class Triggering:
    """The Hawkes view of an alarm edge: effects for each cause, with a 95% credible interval."""

    triggered: float
    interval: tuple[float, float]
    delay_seconds: float
    neighbour_share: float = 0.0


@dataclass(frozen=True)
class Link:
    """A direct link that a method proposes. Error control decides if it becomes an edge.

    `p_value` is given the target's own past and other parents, and allows for every lag and
    shape that was tried on this pair, but not for the number of pairs.
    """

    source: str
    target: str
    lag_seconds: float
    bits: float
    p_value: float
    triggering: Triggering | None = None


@dataclass(frozen=True)
class Coupling:
    """Two streams that move together inside one tick, given the others."""

    streams: tuple[str, str]
    bits: float


class Reason(StrEnum):
    EDGE = "edge"
    REQUIRED = "required"
    FORBIDDEN = "forbidden"
    TOO_LITTLE_DATA = "too_little_data"
    CONSTANT = "constant"
    UNRELATED = "unrelated"
    OWN_PAST = "explained_by_own_past"
    OTHER_STREAMS = "explained_by_other_streams"
    TOO_SMALL = "below_smallest_effect"
    NOT_ENOUGH_EVIDENCE = "not_enough_evidence"


@dataclass(frozen=True)
class Verdict:
    """Why a pair is or is not an edge. `others` names the streams that explain it."""

    reason: Reason
    others: tuple[str, ...] = ()
    p_value: float | None = None
    bits: float | None = None


@dataclass(frozen=True)
class Findings:
    """One method's result. `explain` works out, on request, why a pair has no link."""

    links: Sequence[Link]
    explain: Callable[[str, str], Verdict]
    couplings: Sequence[Coupling] = ()
