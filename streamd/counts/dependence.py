"""How far count tables are from independence."""

from functools import lru_cache

import numpy as np

from streamd.arrays import Floats
from streamd.counts.planes import CLASSES, Counts
from streamd.kernel import kernel


def dependence(tables: Counts, ticks: int) -> Floats:
    """Score tables of at most `ticks` samples, with axes (lag, stratum, source, class, class).

    The result, with axes (lag, source), is the G statistic, summed over strata, as a normal
    deviate. It is 0 for tables that are closer to independence than chance makes them.
    """
    scores = np.zeros((tables.shape[0], tables.shape[2]))
    _score(tables, _n_log_n(ticks.bit_length()), scores)
    return scores


@lru_cache(maxsize=1)
def _n_log_n(bits: int) -> Floats:
    n = np.arange(1 << bits, dtype=np.float64)
    return n * np.log(np.maximum(n, 1))


@kernel
def _score(tables: Counts, n_log_n: Floats, scores: Floats) -> None:
    for lag in range(tables.shape[0]):
        for source in range(tables.shape[2]):
            g, freedom = 0.0, 0
            for stratum in range(tables.shape[1]):
                total = rows = columns = 0
                for i in range(CLASSES):
                    row = column = 0
                    for j in range(CLASSES):
                        cell = tables[lag, stratum, source, i, j]
                        g += n_log_n[np.uint32(cell)]
                        row += cell
                        column += tables[lag, stratum, source, j, i]
                    g -= n_log_n[np.uint32(row)] + n_log_n[np.uint32(column)]
                    total += row
                    rows += row > 0
                    columns += column > 0
                g += n_log_n[total]
                freedom += max(rows - 1, 0) * max(columns - 1, 0)
            if 2 * g > freedom > 0:
                deviance = 2 * g - freedom - freedom * np.log(2 * g / freedom)
                scores[lag, source] = np.sqrt(max(deviance, 0.0))
