"""Generators of events whose causes are known. A seed fixes each one's output."""

from streamd.simulate.result import START, Simulation
from streamd.simulate.scoring import Score, score
from streamd.simulate.shop import APPEARS, VANISHES, Fault, Service, service
from streamd.simulate.telemetry import FAMILIES, Telemetry, sampled

__all__ = [
    "APPEARS",
    "FAMILIES",
    "START",
    "VANISHES",
    "Fault",
    "Score",
    "Service",
    "Simulation",
    "Telemetry",
    "sampled",
    "score",
    "service",
]
