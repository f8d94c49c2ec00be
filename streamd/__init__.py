"""Live causal networks of telemetry and alarm streams.

`analyze` takes a file, arrays or a data frame. `Live` takes a stream step by step.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from streamd.errors import UserError

if TYPE_CHECKING:
    from streamd.api import Analysis, Live, analyze

__all__ = ["Analysis", "Live", "UserError", "analyze"]


def __getattr__(name: str) -> object:
    # The API loads numba and polars, which `streamd --help` must not wait for.
    if name in __all__:
        return getattr(import_module("streamd.api"), name)
    raise AttributeError(f"module 'streamd' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
