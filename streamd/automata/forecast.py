"""Next-symbol forecasts of sampled streams, from their own models and their parents'."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from streamd.arrays import Ints, Symbols
from streamd.automata.experts import Expert, Experts, opinions, score
from streamd.automata.fusion import Fusion, gamma_weights, pooled_exponents
from streamd.automata.labelled import own_machine
from streamd.automata.machines import XPFSA
from streamd.symbols.evidence import Evidence, Panel
from streamd.symbols.pairs import with_occurrences

SYNCHRONISING_TICKS = 32

Parent = tuple[str, float, XPFSA]
"""A source, its lag in seconds, and the automaton from it to the target."""


@dataclass(frozen=True)
class Forecast:
    """One target's outlook and record. With several entities the first two are their mean.

    `surprise` is in bits, at the newest sample that was scored. `bits_saved` is how much less
    surprised than the target's own model the forecasts were, summed over `ticks` samples.
    """

    probabilities: dict[str, float]
    surprise: float | None
    bits_saved: float
    ticks: int


class Forecaster:
    """Fitted to one window, and never changed by use. Fitting takes milliseconds a target."""

    def __init__(
        self,
        evidence: Evidence,
        parents: Mapping[str, Sequence[Parent]],
        fusion: Fusion = Fusion.POOLED,
    ) -> None:
        targets = [name for name in evidence.panel.names if name in parents]
        sources = {source for name in targets for source, _, _ in parents[name]}
        self._labels = {name: evidence.streams[name].codebook.labels for name in targets}
        self._reads_irregular = not sources <= set(evidence.panel.names)
        self._geometric = fusion is Fusion.POOLED
        panel = self._panel(evidence)
        rows = {name: row for row, name in enumerate(panel.names)}
        self._experts = Experts.pack([_team(evidence, rows, t, parents[t]) for t in targets])
        if self._geometric:
            symbols, clock = _columns(panel)
            trust = [
                pooled_exponents(opinions(self._experts, index, symbols, clock), symbols[rows[t]])
                for index, t in enumerate(targets)
            ]
        else:
            trust = [gamma_weights([xpfsa.gamma for *_, xpfsa in parents[t]]) for t in targets]
        self._trust = np.concatenate([np.empty(0), *trust])
        ticks = int(self._experts.delay.max(initial=0)) + SYNCHRONISING_TICKS
        self.lookback_seconds = ticks * evidence.tick_seconds
        """How much history `advance` needs before the first tick that it scores."""

    def advance(self, recent: Evidence, since: float) -> dict[str, Forecast]:
        """Score the ticks from `since` on, and forecast the one after the last.

        `recent` must have the streams and codebooks of the evidence that was fitted.
        """
        panel = self._panel(recent)
        real = panel.entity >= 0
        if not (self._labels and real.any()):
            return {}
        scored = real & ((panel.tick + 0.5) * recent.tick_seconds > since)
        newest = real & (panel.tick == panel.tick[real].max())
        chances, surprise, saved, samples = score(
            self._experts,
            self._trust,
            self._geometric,
            *_columns(panel),
            panel.tick,
            scored,
            newest,
        )
        columns = (each.tolist() for each in (chances / newest.sum(), surprise, saved, samples))
        return {
            name: Forecast(dict(zip(labels, row, strict=False)), bits if n else None, gain, int(n))
            for (name, labels), row, bits, gain, n in zip(
                self._labels.items(), *columns, strict=True
            )
        }

    def _panel(self, evidence: Evidence) -> Panel:
        return with_occurrences(evidence) if self._reads_irregular else evidence.panel


def _team(
    evidence: Evidence, rows: Mapping[str, int], target: str, parents: Sequence[Parent]
) -> list[Expert]:
    own = own_machine(evidence, target)
    anything = np.zeros_like(own.next[:1])
    frequencies = XPFSA(anything, (own.weight @ own.emit)[None], np.ones(1), own.samples)
    return [
        Expert(frequencies, rows[target]),
        Expert(own, rows[target]),
        *(
            Expert(machine, rows[source], max(round(lag / evidence.tick_seconds) - 1, 0))
            for source, lag, machine in parents
        ),
    ]


def _columns(panel: Panel) -> tuple[Symbols, Ints]:
    """The symbols, and a clock that jumps between entities and over outages."""
    clock = panel.tick + (panel.entity.astype(np.int64) << 44)
    return np.ascontiguousarray(panel.symbols), clock
