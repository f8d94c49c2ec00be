"""Symbols as bit planes, and the kernel that counts their coincidences 64 ticks at a time."""

from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.typing import NDArray

from streamd.arrays import Symbols
from streamd.kernel import kernel

CLASSES = 4
"""Planes a stream. Larger alphabets are folded onto them, so every table is 4 by 4."""

WORD = 64

Planes = NDArray[np.uint64]
"""Shape (..., CLASSES, words). Bit t of plane k is set where the symbol at t is in class k."""

Counts = NDArray[np.int32]


def pack(symbols: Symbols) -> Planes:
    """Pack the last axis. A missed sample sets no bit, so it is in no table."""
    *leading, ticks = symbols.shape
    planes = np.zeros((*leading, CLASSES, -(-ticks // WORD) * 8), np.uint8)
    # The mask keeps the sign, which only a missed sample has.
    folded = symbols & np.int8(-128 | (CLASSES - 1))
    for k in range(CLASSES):
        planes[..., k, : -(-ticks // 8)] = np.packbits(folded == k, axis=-1, bitorder="little")
    return planes.view(np.uint64)


def advanced(planes: Planes, lags: int) -> Planes:
    """For each lag from 1 to `lags` (under 64), the planes of the symbols that much later."""
    following = np.zeros_like(planes)
    following[..., :-1] = planes[..., 1:]
    shifts = np.arange(1, lags + 1, dtype=np.uint64).reshape(-1, *[1] * planes.ndim)
    later: Planes = (planes >> shifts) | (following << (np.uint64(WORD) - shifts))
    return later


def stratified(planes: Planes, strata: Planes) -> Planes:
    """Split `planes` by the class in `strata`, which becomes the axis before the classes."""
    return strata[..., :, None, :] & planes[..., None, :, :]


def count(sources: Planes, targets: Planes) -> Counts:
    """The table of every pair, with axes (*targets, source, source class, target class).

    >>> a, b = pack(np.array([[0, 0, 1, 1, -1], [0, 1, 1, 1, 0]], np.int8))
    >>> count(a[None], b)[0, :2, :2].tolist()
    [[1, 1], [0, 2]]
    """
    leading = targets.shape[:-2]
    flat = np.ascontiguousarray(targets).reshape(int(np.prod(leading)), *targets.shape[-2:])
    tables = np.zeros((len(flat), len(sources), CLASSES, CLASSES), np.int32)
    _count(np.ascontiguousarray(sources), flat, tables)
    return tables.reshape(*leading, *tables.shape[1:])


@intrinsic  # type: ignore[untyped-decorator]
def _popcount(_context: Any, word: Any) -> Any:
    return word(word), lambda _target, builder, _signature, values: builder.ctpop(values[0])


@kernel
def _count(sources: Planes, targets: Planes, tables: Counts) -> None:
    # Loading words costs more than counting them, so each load serves two classes of a source.
    for s in range(len(sources)):
        for k in range(0, CLASSES, 2):
            if not (_any_set(sources[s, k]) or _any_set(sources[s, k + 1])):
                continue
            for t in range(len(targets)):
                a = b = c = d = e = f = g = h = np.uint64(0)
                for w in range(sources.shape[2]):
                    first, second = sources[s, k, w], sources[s, k + 1, w]
                    a += _popcount(first & targets[t, 0, w])
                    b += _popcount(first & targets[t, 1, w])
                    c += _popcount(first & targets[t, 2, w])
                    d += _popcount(first & targets[t, 3, w])
                    e += _popcount(second & targets[t, 0, w])
                    f += _popcount(second & targets[t, 1, w])
                    g += _popcount(second & targets[t, 2, w])
                    h += _popcount(second & targets[t, 3, w])
                for cell, total in enumerate((a, b, c, d, e, f, g, h)):
                    tables[t, s, k + cell // CLASSES, cell % CLASSES] = total


@kernel
def _any_set(plane: Planes) -> bool:
    union = np.uint64(0)
    for w in range(len(plane)):
        union |= plane[w]
    return bool(union)
