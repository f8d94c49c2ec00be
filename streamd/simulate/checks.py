"""Refusals of impossible parameters, in the same words for every generator."""

import math
from collections.abc import Sequence

import numpy as np

from streamd.errors import UserError

MAX_EVENTS = 100_000_000
"""The most events that are drawn at once, about 2.5 GB."""

Rng = np.random.Generator


def within(low: float, high: float = math.inf, /, **parameters: float) -> None:
    """Refuse the first named parameter that is not a finite number from `low` to `high`."""
    for name, value in parameters.items():
        if not (low <= value <= high and abs(value) < math.inf):
            bounds = f"at least {low:,}" if high == math.inf else f"from {low:,} to {high:,}"
            raise UserError(f"{name} must be {bounds}, not {value:,}")


def ordered(low: float, high: float, /, **ranges: tuple[float, float]) -> None:
    """Refuse the first named (least, greatest) that is upside down or out of bounds."""
    for name, (least, greatest) in ranges.items():
        if least > greatest:
            raise UserError(f"{name}: the least, {least}, is above the greatest, {greatest}")
        for bound in least, greatest:
            within(low, high, **{name: bound})


def one_of(known: Sequence[str], /, **parameters: str) -> None:
    for name, value in parameters.items():
        if value not in known:
            raise UserError(f"{name} must be one of {', '.join(known)}, not {value!r}")


def affordable(events: float, cause: str) -> None:
    if events > MAX_EVENTS:
        raise UserError(f"{cause} would make more than the limit of {MAX_EVENTS:,} events")


def seeded(seed: int) -> Rng:
    within(0, seed=seed)
    return np.random.default_rng(seed)
