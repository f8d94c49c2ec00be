"""How far to trust each of a target's experts."""

from collections.abc import Sequence
from enum import StrEnum

import numpy as np

from streamd.arrays import Floats, Symbols
from streamd.automata.experts import FIRST_PARENT, FREQUENCIES, OWN_MODEL

FITTED_SAMPLES = 2048
RIDGE = 2.0
"""The pull of the exponents towards the own model alone, which decides where data is scarce."""
MAX_STEPS = 20
SETTLED_NATS = 0.5


class Fusion(StrEnum):
    POOLED = "pooled"
    """The product of the own model, the parents' and the frequencies, each to a fitted power."""
    GAMMA = "gamma"
    """The paper's: the mean of the parents' forecasts, weighted by γ."""


def gamma_weights(gammas: Sequence[float]) -> Floats:
    """Each parent's share of the summed γ. If that is 0, the target's frequencies stand in."""
    trust: Floats = np.append(np.zeros(FIRST_PARENT), gammas)
    trust[FREQUENCIES] = not trust.any()
    return trust / float(trust.sum())


def pooled_exponents(said: Floats, actual: Symbols) -> Floats:
    """The powers under which the product of `said[expert, column]` best predicts `actual`.

    Experts that repeat each other share their weight, and a negative power on the frequencies
    takes out what all of them know. The loss is convex, and is minimised by Newton's method.
    """
    columns = np.flatnonzero(actual >= 0)
    columns = columns[:: len(columns) // FITTED_SAMPLES + 1]
    # [expert, outcome, sample], relative to the outcome that came.
    logs = np.log(said[:, columns].transpose(0, 2, 1), order="C")
    logs -= logs[:, actual[columns], np.arange(len(columns))][:, None]
    start: Floats = np.eye(len(said))[OWN_MODEL]
    best, least, step = start, np.inf, np.zeros(len(said))
    for _ in range(MAX_STEPS):
        trial = best - step
        loss, chances = _log_loss(logs, trial)
        loss += RIDGE / 2 * float(np.square(trial - start).sum())
        if loss >= least:
            step /= 2
            continue
        best, least = trial, loss
        weighted = logs * chances
        means = weighted.sum(axis=1)
        gradient = means.sum(axis=1) + RIDGE * (best - start)
        curvature = weighted.reshape(len(said), -1) @ logs.reshape(len(said), -1).T
        step = np.linalg.solve(curvature - means @ means.T + RIDGE * np.eye(len(said)), gradient)
        if gradient @ step < SETTLED_NATS:
            return best - step
    return best


def _log_loss(logs: Floats, exponents: Floats) -> tuple[float, Floats]:
    scores = np.tensordot(exponents, logs, axes=1)
    top = scores.max(axis=0)
    odds = np.exp(scores - top)
    totals = odds.sum(axis=0)
    return float((top + np.log(totals)).sum()), odds / totals
