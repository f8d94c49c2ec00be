"""Running a finite feed, such as a file, through the daemon's pipeline."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from streamd.config.settings import Settings
from streamd.events import Delivery, Events
from streamd.network.result import Network
from streamd.pipeline import Pipeline
from streamd.snapshot import Snapshot
from streamd.symbols.evidence import Evidence
from streamd.timeline.log import UNBOUNDED
from streamd.timeline.window import Window

PARTITION = "file"


@dataclass
class Replay:
    """A feed that has been read to its end. Each stage runs when it is first asked for."""

    pipeline: Pipeline

    @property
    def settings(self) -> Settings:
        return self.pipeline.settings

    @cached_property
    def window(self) -> Window:
        return self.pipeline.timeline.with_open_ticks()

    @cached_property
    def evidence(self) -> Evidence:
        return self.pipeline.evidence(self.window)

    @cached_property
    def network(self) -> Network:
        return self.pipeline.inference.network(self.evidence)

    def snapshot(self, monitored: bool = False) -> Snapshot:
        """The result. `monitored` adds each edge's per-step influence, and the forecasts."""
        monitor, tally = self.pipeline.monitor, self.pipeline.timeline.tally
        if monitored:
            monitor.adopt(self.network)
        return Snapshot(
            self.network, monitor.report(), tally.accepted, tally.rejected, self.evidence.end_time
        )


def replay(
    batches: Iterable[Events],
    tick_seconds: float,
    settings: Settings | None = None,
    links: Sequence[tuple[str, str]] = (),
) -> Replay:
    """Read batches that are in time order.

    Each bound of the window that the settings leave unset widens as far as memory allows.
    """
    settings = settings or Settings()
    unset = {"ticks", "events"} - settings.window.model_fields_set
    window = settings.window.model_copy(update=dict.fromkeys(unset, UNBOUNDED))
    pipeline = Pipeline(settings.model_copy(update={"tick": tick_seconds, "window": window}), links)
    for events in batches:
        pipeline.timeline.add(Delivery(PARTITION, events))
        pipeline.timeline.advance(busy=[PARTITION])
    pipeline.timeline.advance(busy=[])
    return Replay(pipeline)
