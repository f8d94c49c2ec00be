"""Judging event times against the timestamps of their Kafka records."""

from collections.abc import Iterator

import numpy as np

from streamd.arrays import Bools, Floats

AHEAD_SECONDS = 3600.0
_DAY = 86_400.0
_FACTORS = {1e3: "thousand", 1e6: "million", 1e9: "billion"}
_UNITS = {1e3: "milliseconds", 1e6: "microseconds", 1e9: "nanoseconds"}


def misfits(time: Floats, stamp: Floats, latest: float) -> Iterator[tuple[str, str, Bools]]:
    """For each fault among these times: its reason, its likely cause, and the rows that have it.

    `latest` is the partition's last sound time.
    """
    ahead = time > stamp + AHEAD_SECONDS
    if ahead.any():
        for factor, unit in _UNITS.items():
            if (rows := ahead & (np.abs(time / factor - stamp) < _DAY)).any():
                ahead &= ~rows
                cause = f"is a {_FACTORS[factor]} times too large: probably {unit} read as seconds"
                yield "wrong_time_unit", cause, rows
        yield "future", "is more than an hour after its Kafka timestamp", ahead
    small = time < stamp / 500
    if small.any():
        for factor, unit in _UNITS.items():
            rows = small & (np.abs(time * factor - stamp) < _DAY)
            # A log that counts from zero passes through such times too.
            counts_from_zero = (small & ~rows).any() or 0 <= latest < stamp[0] / 500
            if rows.any() and not counts_from_zero:
                cause = f"is a {_FACTORS[factor]} times too small: probably seconds read as {unit}"
                yield "wrong_time_unit", cause, rows
