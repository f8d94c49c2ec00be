"""Generators of events whose causes are known. A seed fixes each one's output."""

from streamd.simulate.dependent import Agdes, agdes
from streamd.simulate.result import START, Simulation
from streamd.simulate.scoring import Score, score
from streamd.simulate.shop import APPEARS, VANISHES, Fault, Service, service
from streamd.simulate.storms import Alarms, alarms
from streamd.simulate.telemetry import FAMILIES, Telemetry, sampled

__all__ = [
    "APPEARS",
    "FAMILIES",
    "START",
    "VANISHES",
    "Agdes",
    "Alarms",
    "Fault",
    "Score",
    "Service",
    "Simulation",
    "Telemetry",
    "agdes",
    "alarms",
    "sampled",
    "score",
    "service",
]
