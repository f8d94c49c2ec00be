"""Direct links into and out of sampled streams: screened by count tables, then confirmed."""

from streamd.network.sampled.explain import strongest_lag_ticks
from streamd.network.sampled.search import SampledSearch

__all__ = ["SampledSearch", "strongest_lag_ticks"]
