"""Epoch numbers in any unit, and the times that users type."""

import math
from datetime import UTC, datetime

from streamd.errors import UserError

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}

LATEST = 1e11
"""Seconds beyond this (the year 5138) are no time, but a number in a finer unit."""


def likely_unit(epoch: float) -> str:
    """The coarsest unit in which a number is a plausible time.

    >>> likely_unit(0), likely_unit(1767225600), likely_unit(1767225600123)
    ('s', 's', 'ms')
    """
    return next((unit for unit, per in PER_SECOND.items() if abs(epoch) < LATEST * per), "ns")


def parse_time(text: str) -> float:
    """Epoch seconds from an epoch number or ISO 8601. A time without a zone is in UTC.

    >>> parse_time("1767225600000"), parse_time("2026-01-01T01:00+01:00")
    (1767225600.0, 1767225600.0)
    """
    try:
        epoch = float(text)
    except ValueError:
        epoch = math.nan
    if math.isfinite(epoch):
        return epoch / PER_SECOND[likely_unit(epoch)]
    try:
        return iso_seconds(text.strip())
    except ValueError:
        raise UserError(
            f"{text!r} is not a time: give epoch seconds, or ISO 8601 such as 2026-01-01T12:00:00Z"
        ) from None


def iso_seconds(text: str) -> float:
    """Epoch seconds from ISO 8601, in UTC unless it names a zone. Raises `ValueError`."""
    moment = datetime.fromisoformat(text)
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
