"""One error control for the links of all methods."""

import numpy as np
from numpy.typing import ArrayLike

from streamd.arrays import Floats


def q_values(p_values: ArrayLike, tests: int) -> Floats:
    """Benjamini and Hochberg's adjustment, where the tests that are not listed have p = 1.

    >>> q_values([0.001, 0.04, 0.002], tests=10).round(3).tolist()
    [0.01, 0.133, 0.01]
    """
    p = np.asarray(p_values, np.float64)
    order = np.argsort(p)
    scaled = p[order] * max(tests, len(p)) / np.arange(1, len(p) + 1)
    q = np.empty(len(p))
    q[order] = np.minimum.accumulate(np.minimum(scaled, 1)[::-1])[::-1]
    return q
