"""Handing events out in step with the wall clock."""

import math
import time
from collections.abc import Iterator

from streamd.events import Events
from streamd.simulate.shop import Service

_BATCH_SECONDS = 0.1
_MOST_TICKS = 10_000


def paced(events: Events, rate: float) -> Iterator[Events]:
    """Batches that keep to `rate` events a second, and catch up after a delay."""
    began, size = time.monotonic(), math.ceil(rate * _BATCH_SECONDS)
    for first in range(0, len(events), size):
        time.sleep(max(began + first / rate - time.monotonic(), 0))
        yield events.take(slice(first, first + size))


def live(feed: Service) -> Iterator[Events]:
    """The feed's events for ever, each once the wall clock has reached its time."""
    while True:
        due = math.floor((time.time() - feed.time) / feed.tick_seconds) + 1
        if due > 0:
            yield feed.draw(min(due, _MOST_TICKS)).events
        else:
            time.sleep(min(feed.tick_seconds, _BATCH_SECONDS))
