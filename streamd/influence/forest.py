"""A bank of context trees in bounded memory: Markov chains, BIC trees and tree weighting."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from streamd.arrays import Floats, Ids
from streamd.influence import nodes
from streamd.influence.design import Design, Predictors, Tape, pack_taps
from streamd.influence.nodes import COUNTS, STOP, Mixing

MEMORY_BYTES = 240 * 2**20
"""What all the trees of one bank may take together. Full trees stop growing, and go on."""


@dataclass(frozen=True)
class Rule:
    """How a tree learns.

    `pseudocount` is added to each symbol that has been seen. A node gets children after
    `patience` visits. One that `adapts` starts afresh when its predictions go wrong. One that
    `tilts` learns only how its context changes the previous member's prediction.
    """

    mixing: Mixing
    pseudocount: float = 0.5
    patience: int = 0
    most_nodes: int = 2**30
    adapts: bool = False
    tilts: bool = False


MAXIMUM_LIKELIHOOD = Rule(Mixing.DEEPEST, pseudocount=1e-9)
ADD_HALF = Rule(Mixing.DEEPEST)
BIC = Rule(Mixing.PRUNED)
WEIGHTED = Rule(Mixing.WEIGHTED)
ADAPTIVE = Rule(Mixing.WEIGHTED, patience=8, most_nodes=512, adapts=True)
TILTING = replace(ADAPTIVE, most_nodes=1024, tilts=True)


class Forest(Predictors):
    """One tree for each design. `sizes` holds the number of symbols of each row.

    Unless the alphabets are `closed`, a symbol has no probability until it has been seen, so
    nothing depends on symbols that only later data holds. A missed sample in a context is a
    branch of its own.
    """

    def __init__(
        self,
        designs: Sequence[Design],
        sizes: Sequence[int],
        rules: Sequence[Rule],
        closed: bool = False,
    ) -> None:
        budget = MEMORY_BYTES // max(len(designs), 1)
        self._trees = trees = np.array(
            [_plan(d, sizes, rule, budget) for d, rule in zip(designs, rules, strict=True)],
            dtype=nodes.TREE,
        )
        cells, links = trees["room"] * trees["stride"], trees["room"] * trees["fanout"]
        trees["cells"], trees["links"] = np.cumsum(cells) - cells, np.cumsum(links) - links
        self._cells = np.zeros(cells.sum(), np.float32)
        self._links = np.zeros(links.sum(), np.int32)
        self._taps = pack_taps(designs)
        trees["seen"] = trees["size"] * closed
        known = np.arange(trees["size"].max(initial=1)) < trees["seen"][:, None]
        self._pseudocounts = known * trees["pseudocount"][:, None]

    @property
    def nbytes(self) -> int:
        return self._cells.nbytes + self._links.nbytes

    def predict(self, members: range, tape: Tape) -> Floats:
        part = slice(members.start, members.stop)
        trees = self._trees[part]
        out = np.zeros((len(members), len(tape), trees["size"].max(initial=1)))
        nodes.run(
            trees,
            self._taps[part],
            self._pseudocounts[part],
            self._cells,
            self._links,
            tape.symbols,
            tape.steps,
            tape.ticks,
            out,
        )
        return out

    def counts(self, member: int) -> Floats:
        """How often each symbol followed each node's context. Node 0 is the root."""
        return self._nodes(member)[:, COUNTS : COUNTS + self._trees[member]["size"]]

    def children(self, member: int) -> Ids:
        """Each node's child for each symbol of the next tap, or 0. Children follow parents."""
        tree = self._trees[member]
        links = self._links[tree["links"] :][: tree["used"] * tree["fanout"]]
        return links.reshape(-1, tree["fanout"])[:, 1:]

    def prune(self, member: int) -> Floats:
        """Prune by BIC now. The result is 1 for each node that is best left as a leaf."""
        nodes.prune(self._trees[member], self._cells, self._links)
        return self._nodes(member)[:, STOP]

    def is_full(self, member: int) -> bool:
        """Whether a context was left out for lack of memory."""
        return bool(self._trees[member]["full"])

    def _nodes(self, member: int) -> Floats:
        tree = self._trees[member]
        cells = self._cells[tree["cells"] :][: tree["used"] * tree["stride"]]
        return cells.reshape(-1, tree["stride"]).astype(float)


def _plan(design: Design, sizes: Sequence[int], rule: Rule, budget: int) -> tuple[float, ...]:
    """A tree's record, but for its place in the pools."""
    size, levels = max(sizes[design.target], 1), len(design.taps)
    fanout = 1 + max((sizes[tap.row] for tap in design.taps), default=0)
    stride = COUNTS + size * (3 if rule.tilts else 2)
    limit = max(min(rule.most_nodes, budget // (4 * (stride + fanout))), 2)
    fields = {
        **vars(rule),
        **vars(design),
        "size": size,
        "levels": levels,
        "fanout": fanout,
        "stride": stride,
        "limit": limit,
        "room": min(limit, sum(fanout**level for level in range(levels + 1))),
    }
    return tuple(fields.get(name, 0) for name in nodes.TREE.names or ())
