"""Watches the board, and hands each change of an alert to every receiver's courier."""

import threading
import time
from collections.abc import Callable

from streamd.config.export import NotifySettings
from streamd.config.kafka import KafkaSettings
from streamd.export.notify.courier import Courier
from streamd.export.notify.notices import Tracker
from streamd.export.notify.receivers import receivers_of
from streamd.snapshot import Board

LOOK_SECONDS = 0.25
STOP_SECONDS = 2.0


class Notifier:
    """Nothing here blocks its caller. With no receiver in the settings, it does nothing."""

    def __init__(
        self,
        settings: NotifySettings,
        kafka: KafkaSettings,
        board: Callable[[], Board],
        page_url: str,
    ) -> None:
        self._board = board
        self._tracker = Tracker(page_url, settings.labels)
        self._couriers = [Courier(receiver) for receiver in receivers_of(settings, kafka)]
        self._repeated = dict.fromkeys(self._couriers, time.monotonic())
        self._stopping = threading.Event()
        self._threads = [courier.thread for courier in self._couriers]
        if self._couriers:
            self._threads.append(threading.Thread(target=self._watch, name="notify", daemon=True))

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Give waiting notices two seconds to leave. Firing alerts stay firing."""
        self._stopping.set()
        deadline = time.monotonic() + STOP_SECONDS
        for thread in self._threads:
            if thread.is_alive():
                thread.join(max(0.0, deadline - time.monotonic()))

    @property
    def alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    @property
    def deliveries(self) -> dict[tuple[str, str], int]:
        """How many notices each receiver has had, by outcome."""
        return {
            (courier.receiver.name, outcome): count
            for courier in self._couriers
            for outcome, count in courier.counts.items()
        }

    def _watch(self) -> None:
        stopping = False
        while not stopping:
            stopping = self._stopping.wait(LOOK_SECONDS)
            self._look()
        for courier in self._couriers:
            courier.close()

    def _look(self) -> None:
        changes = self._tracker.update(self._board(), time.time())
        firing, now = self._tracker.firing, time.monotonic()
        for courier in self._couriers:
            due = now - self._repeated[courier] >= courier.receiver.repeat_seconds
            if due:
                self._repeated[courier] = now
            courier.post([*changes, *firing.values()] if due else changes, firing)
