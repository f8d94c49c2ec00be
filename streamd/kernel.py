"""The one way that loops are compiled."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    """Compile on first call, cache on disk, and release the GIL while running."""
    compiled = numba.njit(nogil=True, error_model="numpy")(function)
    # numba raises this if neither the package's folder nor the user's cache can be written.
    with suppress(RuntimeError):
        compiled.enable_caching()
    return cast(Function, compiled)
