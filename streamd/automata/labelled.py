"""The model of a named stream or pair, for the command line, the HTTP API and Python."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from streamd.automata.describe import describe, to_dot
from streamd.automata.infer import infer_pfsa, infer_xpfsa
from streamd.automata.machines import PFSA, XPFSA, Machine
from streamd.errors import UserError
from streamd.events import Kind
from streamd.symbols.evidence import Evidence, Stream
from streamd.symbols.pairs import align


@dataclass(frozen=True)
class Model:
    """A target's PFSA or, with a source, the XPFSA from the source to the target."""

    machine: Machine
    target: Stream
    source: Stream | None = None
    lag_seconds: float | None = None

    @property
    def labels(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        """The names of the symbols that the machine reads, and of those that it predicts."""
        return (self.source or self.target).codebook.labels, self.target.codebook.labels

    @property
    def title(self) -> str:
        if self.source is None:
            return self.target.name
        return f"{self.source.name} → {self.target.name}, lag {self.lag_seconds:g} s"

    def document(self) -> dict[str, Any]:
        return {
            "source": self.source and self.source.name,
            "target": self.target.name,
            "lag_seconds": self.lag_seconds,
            **describe(self.machine, *self.labels),
        }

    def to_dot(self) -> str:
        return to_dot(self.machine, *self.labels, title=self.title)


def model_of(
    evidence: Evidence,
    target: str,
    source: str | None = None,
    lag_ticks: int | None = None,
    *,
    find_lag: Callable[[Evidence, str, str], float],
) -> Model:
    """The labelled model. Without `lag_ticks`, `find_lag` gives the pair's lag in seconds."""
    effect = evidence.stream(target)
    if source is None:
        if lag_ticks is not None:
            raise UserError("A lag needs a source: a stream's own model has none.")
        return Model(own_machine(evidence, target), effect)
    cause = evidence.stream(source)
    if source == target:
        raise UserError("The source is the target. Leave it out for the stream's own model.")
    if lag_ticks is None:
        lag = find_lag(evidence, source, target)
    elif 1 <= lag_ticks < 2**31:
        lag = lag_ticks * evidence.tick_seconds
    else:
        raise UserError(f"The lag must be from 1 to {2**31 - 1:,} ticks, not {lag_ticks:,}.")
    machine = pair_machine(evidence, source, target, lag)
    if not machine.samples:
        raise UserError(f"{target!r} has no sample that comes {lag:g} s after one of {source!r}.")
    return Model(machine, effect, cause, lag)


def own_machine(evidence: Evidence, name: str) -> PFSA:
    """A stream's PFSA. It steps by events for a sequence, and otherwise by ticks."""
    stream = evidence.stream(name)
    # Occurrences are put in bins of twice the lag.
    lag = evidence.tick_seconds / (2 if stream.kind is Kind.OCCURRENCE else 1)
    rows = align(evidence, name, name, lag)
    return infer_pfsa(rows.target, stream.codebook.size, rows.weights)


def pair_machine(evidence: Evidence, source: str, target: str, lag_seconds: float) -> XPFSA:
    """The XPFSA of the source, delayed by the lag less one step, and the target."""
    rows = align(evidence, source, target, lag_seconds)
    source_size, target_size = (evidence.stream(name).codebook.size for name in (source, target))
    return infer_xpfsa(rows.source, rows.target, source_size, target_size, rows.weights)
