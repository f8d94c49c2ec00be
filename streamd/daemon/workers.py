"""Background threads that never keep the process from ending."""

import threading
import time
from collections.abc import Callable, Iterable


class Workers:
    """Each repeats one job until `stop` is set."""

    def __init__(self, stop: threading.Event) -> None:
        self._stop = stop
        self._threads: list[threading.Thread] = []

    @property
    def dead(self) -> list[str]:
        return [thread.name for thread in self._threads if not thread.is_alive()]

    def repeat(self, name: str, job: Callable[[], None], pause_seconds: float) -> None:
        def loop() -> None:
            while not self._stop.wait(pause_seconds):
                job()

        thread = threading.Thread(target=loop, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)


def run_at_once(jobs: Iterable[Callable[[], None]], timeout_seconds: float) -> None:
    """Run the jobs side by side, and leave behind those that take too long."""
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    deadline = time.monotonic() + timeout_seconds
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0, deadline - time.monotonic()))
