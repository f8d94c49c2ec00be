"""How often networks of unrelated sampled streams show any edge or coupling.

    python -m benchmarks.false_edges [--runs N]

With nothing to find, the false discovery rate of 1% is the share of runs that may show an edge.
"""

import argparse

from tests.sampled.families import FAMILIES, NULLS, controlled, find


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="networks of each family")
    runs = parser.parse_args().runs
    print("| family | runs | with a false edge | false edges | with a coupling |")
    print("|---|---|---|---|---|")
    for name in NULLS:
        false, coupled = [], 0
        for seed in range(1000, 1000 + runs):
            seen, _ = FAMILIES[name](seed)
            findings = find(seen)
            false.append(len(controlled(findings.links, len(seen.streams))))
            coupled += bool(findings.couplings)
        wrong = sum(map(bool, false))
        print(f"| {name} | {runs} | {wrong} | {sum(false)} | {coupled} |", flush=True)


if __name__ == "__main__":
    main()
