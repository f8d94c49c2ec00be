"""The grid of ticks on event time."""

import numpy as np

from streamd.arrays import Floats, Ints

# Keeps a time such as 0.3 from falling short of its tick of 0.1 by a rounding error.
SLACK_SECONDS = 1e-6


def tick_of(time: Floats, tick_seconds: float) -> Ints:
    return np.floor((time + SLACK_SECONDS) / tick_seconds).astype(np.int64)


def tick_start(time: float, tick_seconds: float) -> float:
    """The start of the tick that holds this time. Infinite times stay infinite."""
    return float(np.floor((time + SLACK_SECONDS) / tick_seconds) * tick_seconds)


def rows_before(time: Floats, border: float) -> int:
    """How many of these sorted times lie in ticks before the border."""
    return int(np.searchsorted(time, border - SLACK_SECONDS))
