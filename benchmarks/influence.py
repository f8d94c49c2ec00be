"""The cost of per-step influence: one edge beside pyinform, and a network of 1,500 edges.

    python -m benchmarks.influence

It needs `pip install pyinform`, whose local transfer entropy looks up one finished table.
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
from pyinform import transfer_entropy

from streamd.events import Events
from streamd.influence.design import ALWAYS
from streamd.influence.sample_path import influence
from streamd.influence.study import Cause, InfluenceOptions, Study
from streamd.influence.ticks import TickMeter
from streamd.symbols.build import build_evidence, recent_evidence
from streamd.symbols.evidence import Evidence
from streamd.timeline.window import Window

DEPTH, TARGETS, PARENTS, WINDOW = 3, 500, 3, 8192


def cpu_seconds(work: Callable[[], object], runs: int = 7) -> float:
    def once() -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    return min(once() for _ in range(runs))


def one_edge(rng: np.random.Generator) -> None:
    print("| link | symbols | steps | streamd, ns a step | pyinform | ratio |\n" + "|---" * 6 + "|")
    cases = [(1, size, steps) for size in (2, 4) for steps in (10_000, 1_000_000)]
    for order, size, steps in [*cases, (DEPTH, 2, 1_000_000)]:
        source = rng.integers(size, size=steps)
        effect = sum(np.roll(source, lag) for lag in range(1, order + 1)) % size
        target = np.where(rng.random(steps) < 0.6, effect, rng.integers(size, size=steps))
        ours = cpu_seconds(partial(influence, source, target, depth=DEPTH)) / steps * 1e9
        theirs = cpu_seconds(partial(transfer_entropy, source, target, DEPTH, local=True))
        theirs *= 1e9 / steps
        link = "noisy copy" if order == 1 else f"parity of {order}"
        print(f"| {link} | {size} | {steps:,} | {ours:.0f} | {theirs:.1f} | {ours / theirs:.1f} |")


def many_edges(rng: np.random.Generator) -> None:
    symbols, studies = rng.integers(6, size=(TARGETS + PARENTS, WINDOW + 20)), []
    for row in range(PARENTS, len(symbols)):
        parents = rng.choice(row, PARENTS, replace=False)
        for parent in parents:
            copied = rng.random(symbols.shape[1]) < 0.25
            symbols[row, copied] = np.roll(symbols[parent], 1)[copied]
        causes = [Cause(f"s{parent}", 1.0) for parent in parents]
        studies += [Study(c, f"s{row}", tuple(x for x in causes if x != c)) for c in causes]
    window = Window.of(Events.from_columns({f"s{k}": row for k, row in enumerate(symbols)}), 1.0)
    evidence = build_evidence(window.between(0, WINDOW))
    tracemalloc.start()
    meter = TickMeter(studies, evidence, InfluenceOptions())
    megabytes = tracemalloc.get_traced_memory()[0] / 1e6
    tracemalloc.stop()

    def measure(evidence: Evidence, after: int) -> float:
        return cpu_seconds(lambda: sum(1 for _ in meter.measure(evidence, after)), runs=1)

    warm_up = measure(evidence, ALWAYS)
    ticks = [
        measure(recent_evidence(window.between(0, tick + 1), evidence, tick - 48), tick - 1)
        for tick in range(WINDOW, WINDOW + 20)
    ]
    print(
        "\n| edges of 6 symbols, 2 side streams | memory | warm-up | one tick |\n"
        + "|---" * 4
        + "|"
    )
    figures = f"{warm_up:.1f} s on {WINDOW:,} ticks | {np.median(ticks) * 1e3:.1f} ms"
    print(f"| {len(studies):,} | {megabytes:.0f} MB | {figures} |")


if __name__ == "__main__":
    one_edge(np.random.default_rng(0))
    many_edges(np.random.default_rng(1))
