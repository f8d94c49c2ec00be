"""Accuracy on sampled streams, beside tigramite's PCMCI on the same data.

    pip install tigramite
    python -m benchmarks.accuracy [--seeds N] [FAMILY ...]

Both methods control false discoveries at 1%, and read the same rates and gaps. PCMCI is told the
largest true lag; streamd searches 32. Gsquared is slow, so it gets only small networks of statuses.
A cell is the mean F1, or the mean number of false edges where there is nothing to find.
"""

import argparse
import time
from functools import partial

import numpy as np
from tigramite.data_processing import DataFrame
from tigramite.independence_tests.gsquared import Gsquared
from tigramite.independence_tests.parcorr import ParCorr
from tigramite.pcmci import PCMCI

from streamd import simulate
from streamd.symbols.evidence import GAP, Evidence
from tests.sampled.families import FAMILIES, edges, simulated

SMALL = "small-statuses"
CASES = {**FAMILIES, SMALL: partial(simulated, streams=5, ticks=1500, kinds=("flag", "status"))}
LARGEST_LAG = {"long-lag": 30, "weak": 30, "dense": 8}
ABSENT = -999_999


def pcmci(evidence: Evidence, name: str) -> set[tuple[str, str]]:
    panel = evidence.panel
    rows = panel.symbols if name == SMALL else np.nan_to_num(panel.values, nan=ABSENT)
    frame = DataFrame(rows[:, GAP:].T.copy(), missing_flag=None if name == SMALL else ABSENT)
    search = PCMCI(frame, Gsquared() if name == SMALL else ParCorr(), verbosity=0)
    largest = LARGEST_LAG.get(name, 3)
    found = search.run_pcmci(tau_min=1, tau_max=largest, pc_alpha=0.01, fdr_method="fdr_bh")
    pairs = np.argwhere((found["p_matrix"][:, :, 1:] <= 0.01).any(axis=2))
    return {(panel.names[a], panel.names[b]) for a, b in pairs if a != b}


def measure(method, cases) -> str:
    start = time.process_time()
    try:
        scores = [simulate.score(set(method(seen)), truth) for seen, truth in cases]
    except ValueError:  # PCMCI drops every tick at which any value that it needs is missing.
        return "no complete samples | "
    seconds = (time.process_time() - start) / len(cases)
    if cases[0][1]:
        return f"{np.mean([score.f1 for score in scores]):.2f} | {seconds:.2f}"
    return f"{np.mean([len(score.false) for score in scores]):.1f} false | {seconds:.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAMILY", help=", ".join(CASES))
    parser.add_argument("--seeds", type=int, default=2)
    options = parser.parse_args()
    edges(CASES["mixed"](0)[0])  # Loads the compiled kernels.
    print("| family | streamd | CPU s | PCMCI | CPU s | PCMCI's test |")
    print("|---|---|---|---|---|---|")
    for name in options.names or CASES:
        cases = [CASES[name](seed) for seed in range(100, 100 + options.seeds)]
        ours, theirs = measure(edges, cases), measure(partial(pcmci, name=name), cases)
        test = "Gsquared" if name == SMALL else "ParCorr"
        print(f"| {name} | {ours} | {theirs} | {test} |", flush=True)


if __name__ == "__main__":
    main()
