"""The change-point experiment of Schamberg and Coleman's sample-path measure.

    python docs/examples/change_point.py [PICTURE] [--seed N]

Y drives X for 300 steps, and then X drives Y. The picture sets the Bayesian grid's estimate
beside the exact influence. It needs the extra `plot`.
"""

import argparse

import numpy as np
from scipy.special import expit, rel_entr

from streamd.influence.sample_path import influence

X, Y = 0, 1
# For each stream: P(1) = σ(bias + own · its last symbol + other · the other's last symbol).
BEFORE = np.array([[0, 0, 0.7], [-0.5, 0, 0]])
AFTER = np.array([[-2, 0, 0.2], [-2, 0, 1.5]])
CHANGE = 300
REGIMES = [BEFORE] * CHANGE + [AFTER] * CHANGE


def chance_of_one(parameters, own, other):
    return expit(parameters[0] + parameters[1] * own + parameters[2] * other)


def both(chance):
    return np.array([1 - chance, chance])


def simulate(regimes, seed):
    rng, path = np.random.default_rng(seed), np.zeros((2, len(regimes)), int)
    for t in range(1, len(regimes)):
        path[:, t] = rng.random(2) < chance_of_one(regimes[t].T, path[:, t - 1], path[::-1, t - 1])
    return path


def exact_influence(regimes, path, source, target):
    """The restricted prediction averages over the source, which it follows by filtering."""
    bits, belief, hidden = np.zeros(len(regimes)), np.array([1.0, 0.0]), np.arange(2)
    for t in range(1, len(regimes)):
        last = path[target, t - 1]
        outcomes = both(chance_of_one(regimes[t][target], last, hidden))
        complete, restricted = outcomes[:, path[source, t - 1]], outcomes @ belief
        bits[t] = rel_entr(complete, restricted).sum() / np.log(2)
        moves = both(chance_of_one(regimes[t][source], hidden, last))
        belief = moves @ (belief * outcomes[path[target, t]])
        belief /= belief.sum()
    return bits


def estimated_influence(path, source, target):
    return influence(path[source], path[target], predictor="grid").bits


def main():
    import matplotlib.pyplot as plt

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", nargs="?", default="change_point.png")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    path = simulate(REGIMES, args.seed)
    figure, rows = plt.subplots(
        2,
        2,
        figsize=(11, 4.8),
        sharex="col",
        sharey="row",
        width_ratios=(3, 1),
        layout="constrained",
    )
    for (whole, close), pair, name in zip(rows, [(Y, X), (X, Y)], ["Y → X", "X → Y"], strict=True):
        exact, estimate = exact_influence(REGIMES, path, *pair), estimated_influence(path, *pair)
        for axes, steps in (whole, np.arange(len(exact))), (close, np.arange(540, 600)):
            axes.bar(steps, exact[steps], width=1, color="#f2b880", label="exact")
            axes.step(
                steps, estimate[steps], where="mid", color="#1f5fa8", lw=0.8, label="estimate"
            )
            axes.spines[["top", "right"]].set_visible(False)
            axes.margins(x=0)
        whole.axvline(CHANGE, color="grey", linestyle="--", lw=1, label="change")
        whole.set_ylabel(f"{name} (bits)")
        print(f"{name}: mean error {np.abs(estimate - exact)[400:].mean():.3f} bits after step 400")
    rows[1, 0].set_xlabel("step")
    rows[1, 1].set_xlabel("the last 60 steps")
    figure.legend(*rows[0, 0].get_legend_handles_labels(), loc="outside upper right", ncols=3)
    figure.savefig(args.picture, dpi=110)


if __name__ == "__main__":
    main()
