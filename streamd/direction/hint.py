"""A guess at the direction of a pair that moves together inside one tick."""

import numpy as np
from numpy.typing import ArrayLike

from streamd.direction.filters import cds, complete_rows, residual_independence

PARTS = 3
MAX_ROWS = 3000
MIN_LEVELS = 8
"""Flags and statuses have too few values for a distribution to have a shape."""


def weak_hint(x: ArrayLike, y: ArrayLike) -> int:
    """+1 if x seems to cause y, -1 if y seems to cause x, and 0 for no hint.

    There is a hint only if two filters agree in each third of the rows. NaN is a missed sample.

    >>> rng = np.random.default_rng(0)
    >>> load = rng.uniform(0, 1, 2000)
    >>> latency = load**4 + rng.uniform(0, 0.2, 2000)
    >>> weak_hint(load, latency), weak_hint(latency, load)
    (1, -1)
    """
    first, second = complete_rows(x, y)
    step = -(-len(first) // MAX_ROWS) or 1
    columns = np.stack([first[::step], second[::step]])
    if min(len(np.unique(column)) for column in columns) < MIN_LEVELS:
        return 0
    parts = np.array_split(columns, PARTS, axis=1)
    votes = (np.sign(score(*part)) for score in (cds, residual_independence) for part in parts)
    hint = next(votes)
    return int(hint) if all(vote == hint for vote in votes) else 0
