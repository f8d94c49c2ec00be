"""Forecasts on unseen data: the paper's fusion by γ, log-linear pooling, and the own model.

Each simulated system is fitted on its first part, with its true parents and lags, and scored
on the rest. Figures are bits of surprise a sample, so lower is better.
"""

import argparse

import numpy as np

from streamd import simulate
from streamd.automata.forecast import Forecaster, Parent
from streamd.automata.fusion import Fusion
from streamd.automata.labelled import own_machine, pair_machine
from streamd.symbols.build import build_evidence, recent_evidence
from streamd.timeline.window import Window

FAMILIES = ("linear", "nonlinear", "spread", "long-lag", "feedback", "statuses", "mixed")


def surprises(family: str, seed: int, ticks: int) -> np.ndarray:
    """A row for each target: its own model's surprise, then each fusion's."""
    system = simulate.sampled(seed, **{**simulate.FAMILIES[family], "ticks": 2 * ticks})
    window = Window.of(system.events, system.tick_seconds)
    split = window.end_time - ticks * system.tick_seconds
    past = build_evidence(window.between(-np.inf, split))
    future = recent_evidence(window, past, split)
    parents: dict[str, list[Parent]] = {}
    for (source, target), lag in system.lags.items():
        machine = pair_machine(past, source, target, lag)
        parents.setdefault(target, []).append((source, lag, machine))
    results = [Forecaster(past, parents, fusion).advance(future, split) for fusion in Fusion]
    rows = []
    for target in parents:
        symbols = future.panel.symbols[future.panel.names.index(target)]
        seen = np.flatnonzero(symbols >= 0)
        chances = own_machine(past, target).predict(symbols)[seen, symbols[seen]]
        own = -np.log2(chances.clip(0.5 / ticks)).mean()
        rows.append([own, *(own - r[target].bits_saved / r[target].ticks for r in results)])
    return np.array(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--ticks", type=int, default=5000, help="ticks fitted, and ticks scored")
    args = parser.parse_args()
    print(f"| family | targets | own model | {' | '.join(Fusion)} | targets where pooled wins |")
    print("|---|---|---|---|---|---|")
    for family in FAMILIES:
        rows = np.vstack([surprises(family, seed, args.ticks) for seed in range(args.seeds)])
        means = " | ".join(f"{mean:.3f}" for mean in rows.mean(axis=0))
        print(f"| {family} | {len(rows)} | {means} | {(rows[:, 1] < rows[:, 2]).sum()} |")


if __name__ == "__main__":
    main()
