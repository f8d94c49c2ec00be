"""Predictors, watched pairs and alerts."""

from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from streamd.config.base import PositiveSeconds, Section, as_list
from streamd.diagnose.alerts import AlertOptions
from streamd.influence.predictors import Predictor
from streamd.influence.study import InfluenceOptions, Watch


class WatchSettings(Section):
    source: str = Field(description="Name of the stream whose influence is measured.")
    target: str = Field(description="Name of the stream that it acts on.")
    lag: PositiveSeconds | None = Field(
        None, description="Delay from source to target. By default the pair's strongest."
    )
    given: Annotated[tuple[str, ...] | None, BeforeValidator(as_list)] = Field(
        None, description="Side streams to condition on. By default the target's other parents."
    )

    @model_validator(mode="after")
    def _distinct(self) -> Self:
        names = [self.source, self.target, *(self.given or ())]
        if len(set(names)) < len(names):
            raise ValueError("the source, the target and the given streams must all differ")
        return self


class InfluenceSettings(Section):
    predictor: Predictor = Field(
        InfluenceOptions.predictor,
        description="Sequential predictor: adaptive, ctw, bic, markov, markov_ml or grid.",
    )
    depth: int = Field(
        InfluenceOptions.depth,
        ge=1,
        le=16,
        description="Past symbols of each stream that a predictor may use.",
    )
    watch: tuple[WatchSettings, ...] = Field(
        (), description="Pairs whose influence is measured even if they are not edges."
    )

    def options(self) -> InfluenceOptions:
        watched = tuple(Watch(w.source, w.target, w.lag, w.given) for w in self.watch)
        return InfluenceOptions(self.predictor, self.depth, watched)


class AlertSettings(Section):
    ticks_per_false_alert: float = Field(
        AlertOptions.ticks_per_false_alert,
        ge=100,
        le=1e15,
        description="False-alert budget: an unchanging network raises at most one in this many.",
    )
    min_bits: float = Field(
        AlertOptions.min_bits,
        gt=0,
        allow_inf_nan=False,
        description="Bits a tick that a link must gain or lose to raise an alert.",
    )
    hold: PositiveSeconds = Field(
        AlertOptions.hold_seconds, description="Event time after which an alert resolves."
    )

    def options(self) -> AlertOptions:
        return AlertOptions(self.ticks_per_false_alert, self.min_bits, self.hold)
