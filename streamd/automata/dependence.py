"""γ, the share of a target's entropy that the source's state removes, and its uncertainty."""

import math

import numpy as np

from streamd.arrays import Floats

Z_95 = 1.96
GRAPH_NATS = 8
"""About what the transitions of a second state cost, beside its probabilities."""


def entropy(distributions: Floats) -> Floats:
    """The entropy in bits of each distribution along the last axis."""
    logs = np.log2(np.where(distributions > 0, distributions, 1))
    bits: Floats = 0.0 - (distributions * logs).sum(axis=-1)
    return bits


def gamma(weight: Floats, emit: Floats) -> float:
    """1 − H(target | state) / H(target), and 0 for a constant target."""
    if len(weight) == 1 or np.count_nonzero(weight @ emit) < 2:
        return 0.0
    return min(max(float(1 - weight @ entropy(emit) / entropy(weight @ emit)), 0.0), 1.0)


def gamma_interval(weight: Floats, emit: Floats, samples: float) -> tuple[float, float]:
    """A 95% interval for γ from this many independent samples.

    It is the delta method's, on counts with two more samples in each state so that a count of
    zero is not taken for certainty. It is widened below by the bias of plug-in entropies. For one
    state it reaches up to the dependence that could hide in so many samples.
    """
    estimate = gamma(weight, emit)
    seen = weight @ emit > 0
    if samples == math.inf:
        return estimate, estimate
    if seen.sum() < 2 or not samples:
        return 0.0, 1.0
    joint = samples * weight[:, None] * emit[:, seen] + 2 / seen.sum()
    joint /= joint.sum()
    marginal = joint.sum(axis=0)
    nats = float(-marginal @ np.log(marginal))
    information = np.log(joint / joint.sum(axis=1, keepdims=True) / marginal)
    centre = float((joint * information).sum()) / nats
    leverage = (information + centre * np.log(marginal)) / nats
    margin = Z_95 * math.sqrt((joint * leverage**2).sum() / samples)
    per_nat = 1 / (samples * nats)
    bias = (len(joint) - 1) * (len(marginal) - 1) / 2 * per_nat
    hidden = (len(marginal) / 2 * math.log1p(samples) + GRAPH_NATS) * per_nat
    low = min(centre, estimate) - margin - bias
    high = max(centre, estimate) + (margin if len(joint) > 1 else max(margin, hidden))
    return max(low, 0.0), min(high, 1.0)
