"""Keeping resident memory close to what is in use, where the C library is glibc."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_TRIM_THRESHOLD, _MMAP_THRESHOLD, _ARENA_MAX = -1, -3, -8


def share_free_memory() -> None:
    """By default each thread has a heap of its own, and what one frees is of no use to the next.

    So use one heap, and give large arrays their own pages. Call this before starting threads.
    """
    if _GLIBC:
        _GLIBC.mallopt(_ARENA_MAX, 1)
        _GLIBC.mallopt(_MMAP_THRESHOLD, 8 << 20)
        _GLIBC.mallopt(_TRIM_THRESHOLD, 32 << 20)


def release_free_memory() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
