"""What is learned from, and what counts as an edge."""

from datetime import UTC, datetime
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from streamd.config.base import PositiveSeconds, Section
from streamd.network.findings import Pair, Rules
from streamd.timeline.window import Blank

Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class WindowSettings(Section):
    ticks: int = Field(
        8192, ge=100, description="Ticks of sampled streams to learn from. Empty ones do not count."
    )
    events: int = Field(1_000_000, ge=100, description="Occurrences to learn from.")


class PairPattern(Section):
    source: str = Field(description="Name or shell-style pattern of the cause.")
    target: str = Field(description="Name or shell-style pattern of the effect.")

    def pair(self) -> Pair:
        return Pair(self.source, self.target)


class NetworkSettings(Section):
    refresh: PositiveSeconds = Field(120.0, description="Wall time between inferences.")
    false_discovery_rate: float = Field(
        Rules.false_discovery_rate,
        gt=0,
        le=0.5,
        description="Expected share of false edges among all edges.",
    )
    min_bits: float = Field(
        Rules.min_bits, ge=0, description="Smallest influence, in bits a tick, of a sampled edge."
    )
    min_triggered: float = Field(
        Rules.min_triggered,
        ge=0,
        description="Fewest effects for each cause of an alarm edge, or that share of the target's "
        "alarms.",
    )
    forbid: tuple[PairPattern, ...] = Field((), description="Links that are never edges.")
    require: tuple[PairPattern, ...] = Field(
        (), description="Links that are always edges, unless they are forbidden too."
    )

    def rules(self) -> Rules:
        return Rules(self.false_discovery_rate, self.min_bits, self.min_triggered)


class Maintenance(Section):
    streams: str = Field("*", description="Name or shell-style pattern of the streams.")
    start: Moment = Field(description="ISO 8601 or epoch seconds; UTC unless it has an offset.")
    end: Moment = Field(description="When learning and alerts resume.")

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.end <= self.start:
            raise ValueError("end must be after start")
        return self

    def blank(self) -> Blank:
        return Blank(self.streams, self.start.timestamp(), self.end.timestamp())
