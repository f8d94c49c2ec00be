"""streamd for notebooks and programs. It runs the same pipeline as the daemon."""

from streamd.api.analysis import Analysis, analyze
from streamd.api.live import Live

__all__ = ["Analysis", "Live", "analyze"]
