"""Giving freed memory back to the system."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_free_memory() -> None:
    """glibc would keep a refresh's working memory resident, and the next one would add to it."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)
