"""Recovery of random XPFSAs, and the time for all pairs, beside the authors' program.

That program is the file `cynet/bin/XgenESeSS` of the PyPI package `cynet`:

    pip install --no-deps --target peers cynet
    python -m benchmarks.automata --cynet peers/cynet/bin/XgenESeSS

Times are CPU seconds. streamd's start from symbols in memory, and the peer's from a text file;
the time that the peer takes only to read that file is measured, and taken off.
"""

import argparse
import json
import resource
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

from streamd.automata.gamma import all_gammas
from streamd.automata.infer import infer_xpfsa
from streamd.events import Events
from streamd.symbols.build import evidence_of
from tests.automata.processes import COIN, ODD_RUN, copier, random_case, run, sticky, uniform

TICKS = 100_000
STREAMS = 16


def cynet(program: Path, rows: np.ndarray, pairs: str) -> tuple[list[dict], float]:
    """The peer's models of the selected pairs at ε = 0.05, and its CPU seconds."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.savetxt(folder / "rows", rows, fmt="%d")
        (folder / "names").write_text("".join(f"s{row}\n" for row in range(len(rows))))
        options = "-f rows -N names -T symbolic -B 1 -E 1 -n 1 -e 0.05 -A 1 -u 0 -v 0 -q"
        output = "-l log -m -g -1 -G 10000 -w found"
        command = [program.resolve(), *options.split(), *output.split(), "-k", pairs]
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=120)
        seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
        return list((json.loads((folder / "foundmodel.json").read_text()) or {}).values()), seconds


def recovery(program: Path | None, cases: int, seed: int) -> None:
    outcomes: dict[str, list[tuple[bool, bool]]] = {}
    for case in range(seed, seed + cases):
        source, truth = random_case(case)
        cause, effect = run(source, truth, TICKS, case)
        ours = infer_xpfsa(cause, effect, truth.next.shape[1], truth.emit.shape[1])
        found = {"streamd": (ours.size, ours.gamma)}
        if program:
            models, _ = cynet(program, np.array([cause, effect]), "0:1")
            found["cynet"] = (len(models[0]["aut"]), models[0]["gamma"]) if models else (0, 0.0)
        for name, (size, gamma) in found.items():
            right = (size == truth.size, abs(gamma - truth.gamma) <= 0.01)
            outcomes.setdefault(name, []).append(right)
    print(f"| of {cases} random XPFSAs | right number of states | γ within 0.01 | both |")
    print("|---|---|---|---|")
    for name, rows in outcomes.items():
        sizes, gammas = np.sum(rows, axis=0)
        print(f"| {name} | {sizes} | {gammas} | {np.all(rows, axis=1).sum()} |")


def workloads(seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    pairs = range(STREAMS // 2)

    def linked(source, machine) -> np.ndarray:
        return np.vstack([run(source, machine, TICKS, seed + pair) for pair in pairs])

    chain = [COIN.sample(TICKS, rng)]
    while len(chain) < STREAMS:
        chain.append(copier(COIN, 0.6).sample(chain[-1], rng))
    return {
        "2 symbols, 8 noisy copies": linked(COIN, copier(COIN, 0.6)),
        "2 symbols, 8 links of no finite order": linked(COIN, ODD_RUN),
        "2 symbols, one chain": np.array(chain),
        "4 symbols, 8 noisy copies": linked(uniform(4), copier(uniform(4), 0.6)),
        "4 persistent symbols, 8 noisy copies": linked(sticky(4, 0.9), copier(uniform(4), 0.6)),
    }


def speed(program: Path | None, seed: int) -> None:
    print(f"\n| all pairs of {STREAMS} streams × {TICKS:,} ticks | streamd | cynet | ratio |")
    print("|---|---|---|---|")
    for name, rows in workloads(seed).items():
        columns = {f"s{index:02}": row.astype(float) for index, row in enumerate(rows)}
        evidence = evidence_of(Events.from_columns(columns), 1.0)
        seconds = []
        for _ in range(3):
            start = time.process_time()
            all_gammas(evidence)
            seconds.append(time.process_time() - start)
        ours, peer = min(seconds), "not run | "
        if program:
            theirs = cynet(program, rows, ":")[1] - cynet(program, rows, "0:0")[1]
            peer = f"{theirs:.2f} s | {theirs / ours:.0f}×"
        print(f"| {name} | {ours:.3f} s | {peer} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--cynet", type=Path, help="the authors' XgenESeSS program")
    parser.add_argument("--cases", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    recovery(args.cynet, args.cases, args.seed)
    speed(args.cynet, args.seed)


if __name__ == "__main__":
    main()
