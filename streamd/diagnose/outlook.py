"""The latest forecasts, and the running record of how good they have been."""

from collections.abc import Mapping
from dataclasses import replace

from streamd.automata.forecast import Forecaster
from streamd.diagnose.report import Forecast
from streamd.network.result import Network
from streamd.symbols.evidence import Evidence

_HALF_LIFE_SAMPLES, _SEED_TICKS = 2000, 256


class Outlook:
    """`record` holds each target's bits saved and samples scored, with old ones fading."""

    def __init__(self) -> None:
        self.record: dict[str, tuple[float, float]] = {}
        self.forecasts: dict[str, Forecast] = {}
        self._forecaster: Forecaster | None = None

    @property
    def lookback_seconds(self) -> float:
        return self._forecaster.lookback_seconds if self._forecaster else 0.0

    def adopt(self, network: Network) -> None:
        """A new target's record starts from the end of the window; the others keep theirs."""
        evidence = network.evidence
        parents = {
            target: [(e.link.source, e.link.lag_seconds, e.automaton) for e in edges]
            for target, edges in network.parents.items()
        }
        kept = {name: record for name, record in self.record.items() if name in parents}
        self._forecaster, self.record, self.forecasts = Forecaster(evidence, parents), {}, {}
        self.advance(evidence, evidence.end_time - _SEED_TICKS * evidence.tick_seconds)
        self.record |= kept
        self.forecasts = {
            name: replace(forecast, skill_bits=self._skill(name))
            for name, forecast in self.forecasts.items()
        }

    def advance(self, recent: Evidence, since: float) -> None:
        for name, new in (
            self._forecaster.advance(recent, since) if self._forecaster else {}
        ).items():
            saved, samples = self.record.get(name, (0.0, 0.0))
            fading = 0.5 ** (new.ticks / _HALF_LIFE_SAMPLES)
            self.record[name] = fading * saved + new.bits_saved, fading * samples + new.ticks
            old = self.forecasts[name].surprise_bits if name in self.forecasts else 0.0
            surprise = old if new.surprise is None else new.surprise
            self.forecasts[name] = Forecast(new.probabilities, surprise, self._skill(name))

    def restore(self, record: Mapping[str, list[float]]) -> None:
        self.record = {name: (saved, samples) for name, (saved, samples) in record.items()}

    def _skill(self, name: str) -> float:
        saved, samples = self.record[name]
        return saved / max(samples, 1.0)
