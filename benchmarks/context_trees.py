"""Bayesian context trees of depth 10, against the values of the R package BCT.

    python -m benchmarks.context_trees --data FOLDER

The folder holds BCT's data sets as `pewee.txt` and `gene_s.txt`, one digit a symbol.
"""

import argparse
import math
import sys
from pathlib import Path

from streamd.influence.selection import most_probable_tree

BCT = {
    "pewee": ("1 2 00 011 012 020 021 022 0100 0101 0102", 0.1243604, -367.192783),
    "gene_s": ("0 1 3 20 21 22 23", 0.4953557, -5069.744620),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    folder, matches = parser.parse_args().data, []
    print("| data | same leaves | posterior | BCT | log evidence | BCT |\n" + "|---" * 6 + "|")
    for name, (leaves, posterior, log_evidence) in BCT.items():
        text = (folder / f"{name}.txt").read_text()
        tree = most_probable_tree([int(digit) for digit in text if digit.isdigit()], depth=10)
        same = {"".join(map(str, leaf)) for leaf in tree.leaves} == set(leaves.split())
        figures = [(tree.posterior, posterior), (tree.log_evidence, log_evidence)]
        matches += [same, *(math.isclose(a, b, rel_tol=0, abs_tol=1e-6) for a, b in figures)]
        cells = f"{tree.posterior:.7f} | {posterior} | {tree.log_evidence:.6f} | {log_evidence:.6f}"
        print(f"| {name} | {'yes' if same else 'no'} | {cells} |")
    sys.exit(not all(matches))


if __name__ == "__main__":
    main()
