"""Keeping a slow broker and its complaints off the polling thread."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

log = logging.getLogger(__package__)

Result = TypeVar("Result")

_REPEAT_SECONDS = 60


def in_background(work: Callable[[], Result]) -> Future[Result]:
    """Unlike an executor's, this thread does not delay the exit while a broker is silent."""
    future: Future[Result] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="streamd-kafka", daemon=True).start()
    return future


class Trouble:
    """A condition that is logged at most once a minute while it lasts, and when it ends."""

    def __init__(self, ended: str) -> None:
        self.message = ""
        self._ended = ended
        self._logged_at = -float("inf")
        self._announced = False

    def report(self, message: object) -> None:
        self.message = str(message)
        if time.monotonic() - self._logged_at >= _REPEAT_SECONDS:
            self._logged_at, self._announced = time.monotonic(), True
            log.warning("%s", message)

    def clear(self) -> None:
        if self._announced:
            log.info("%s", self._ended)
        self.message, self._announced = "", False
