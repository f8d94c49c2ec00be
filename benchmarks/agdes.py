"""How well AGDES graphs are recovered as noise grows and dependence weakens, and false edges."""

import argparse

import numpy as np

from streamd import simulate
from streamd.events import Events
from streamd.ingest.tick import find_tick
from streamd.replay import replay
from tests.sequences.feeds import TRAPS, unrelated

VARIANTS = {
    "deterministic": {"strength": 1.0},
    "strength 0.2": {"strength": 0.2},
    "busy transducers, load 0.7": {"load": 0.7},
    "20% replaced": {"noise": 0.2},
    "20% inserted or deleted": {"noise": 0.2, "noise_kind": "insert-delete"},
    "50% inserted or deleted": {"noise": 0.5, "noise_kind": "insert-delete"},
    "50% inserted or deleted, propagated": {
        "noise": 0.5,
        "noise_kind": "insert-delete",
        "propagate": True,
    },
    "same times, unrelated symbols": {"carrier": "times"},
    "times say nothing": {"carrier": "symbols"},
    **{
        f"times say nothing, strength {strength}": {"carrier": "symbols", "strength": strength}
        for strength in (0.6, 0.4, 0.2)
    },
    **{
        f"times say nothing, {noise:.0%} replaced": {"carrier": "symbols", "noise": noise}
        for noise in (0.1, 0.2, 0.4)
    },
}


def edges(events: Events) -> set[tuple[str, str]]:
    """What `streamd analyze` finds."""
    return set(replay([events], find_tick(events)).snapshot(monitored=False).network.by_pair)


def accuracy(name: str, design: dict, seeds: int) -> None:
    runs = (simulate.agdes(seed, **design) for seed in range(seeds))
    scores = [simulate.score(edges(run.events), run.truth) for run in runs]
    f1, precision, recall = np.mean([(s.f1, s.precision, s.recall) for s in scores], axis=0)
    print(f"| {name} | {seeds} | {f1:.3f} | {precision:.3f} | {recall:.3f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=6, help="the default design gets at least 20")
    seeds = parser.parse_args().seeds
    print("| design | seeds | F1 | precision | recall |\n|---|---|---|---|---|")
    accuracy("default", {}, max(seeds, 20))
    for name, design in VARIANTS.items():
        accuracy(name, design, seeds)
    print("\n| what 6 unrelated sequences share | runs | false edges |\n|---|---|---|")
    for trap in TRAPS:
        false = sum(len(edges(unrelated(trap, seed))) for seed in range(2 * seeds))
        print(f"| {trap.__name__.replace('_', ' ')} | {2 * seeds} | {false} |", flush=True)


if __name__ == "__main__":
    main()
