"""A simulated service as a live feed."""

import time
from collections.abc import Collection, Mapping

from streamd import simulate
from streamd.config.settings import Settings
from streamd.events import Delivery
from streamd.ingest.source import Poll, Position

PARTITION = "demo:0"
HISTORY_TICKS = 1500
FIRST_CHANGE_TICKS = 900
CHANGE_TICKS = 3000
ALERT_TICKS = 900


def demo_settings(settings: Settings, ticks_a_second: float) -> Settings:
    """Short ticks make hours of a service's life pass in minutes of real time."""
    tick = 1 / ticks_a_second
    network = settings.network.model_copy(update={"refresh": max(2.0, 50 * tick)})
    window = settings.window.model_copy(update={"ticks": HISTORY_TICKS})
    changes = {"tick": tick, "lateness": 2 * tick, "network": network, "window": window}
    alerts = settings.alerts.model_copy(update={"hold": ALERT_TICKS * tick})
    return settings.model_copy(update={**changes, "alerts": alerts})


class DemoSource:
    """Starts with some history, and then keeps to the wall clock."""

    def __init__(self, tick_seconds: float) -> None:
        start = (time.time() // tick_seconds - HISTORY_TICKS + 0.5) * tick_seconds
        changes = range(HISTORY_TICKS + FIRST_CHANGE_TICKS, 10**12, CHANGE_TICKS)
        self._service = simulate.Service(0, start=start, tick_seconds=tick_seconds, changes=changes)
        self._tick_seconds = tick_seconds

    def poll(self, timeout_seconds: float) -> Poll:
        time.sleep(timeout_seconds)
        ticks = min(int((time.time() - self._service.time) / self._tick_seconds), 10_000)
        due = [Delivery(PARTITION, self._service.draw(ticks).events)] if ticks > 0 else []
        return Poll(due, lag={PARTITION: 0})

    def seek(self, positions: Mapping[str, Position]) -> None:
        """The feed has no past to go back to."""

    def restrict(self, partitions: Collection[str] | None) -> None:
        """Nobody shares the feed."""

    def pause(self, partitions: Collection[str]) -> None:
        """A lone partition is never ahead."""

    def commit(self, positions: Mapping[str, Position]) -> None:
        """Nobody watches the feed's lag."""

    def close(self) -> None:
        """The feed holds nothing open."""
