"""The compiled loops of context trees, and the layout of the nodes that they work on.

A node is a run of cells: its visits, its weights for stopping there and for going deeper, then
for each symbol a count, a gambler's wealth and, in a tilting tree, an expected count.
"""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from streamd.arrays import Floats, Ids, Ints, Symbols
from streamd.influence.design import inlined, symbol_at
from streamd.kernel import kernel

Cells = NDArray[np.float32]
Tree = Any
"""A record of the type `TREE`."""

VISITS, STOP, SPLIT, COUNTS = range(4)
TREE = np.dtype(
    [(name, np.int64) for name in ("target", "start", "size", "levels", "mixing", "patience")]
    + [(name, np.int64) for name in ("cells", "stride", "links", "fanout")]
    + [(name, np.int64) for name in ("room", "limit", "used", "seen", "steps", "next_pruning")]
    + [("pseudocount", np.float64)]
    + [(name, np.bool_) for name in ("extends", "adapts", "tilts", "full")],
    align=True,
)

# In each node a gambler for each symbol bets that it has become more likely than predicted. One
# who gets rich has proved a change, and the node forgets all but a few visits. The odds allow for
# the prior's pull, which is no change.
_STAKE, _RICH, _VISITS_KEPT = 0.75, 30_000.0, 2.0
# A tilt starts from the prediction that it scales, with the weight of this many visits.
_PRIOR_VISITS = 2.0
# Counts are halved at these sizes: to follow slow drift, and to stay exact in single precision.
_ADAPTIVE_VISITS, _MOST_VISITS = 8192.0, 2.0**23
# At each visit a share of the weight is dealt out anew, so that a choice that lost can recover.
# Most goes to stopping, so useless branches fade; but not at a source, which may act but rarely.
_ADAPTIVE_SHARE, _LEAST_SHARE = 4e-4, 1e-28
_TO_SPLIT, _TO_SOURCE = 0.01, 0.95
# A branch that has been well tried and has next to no weight learns from a share of the steps.
_USELESS, _TRIED_VISITS, _WAKEFULNESS = 0.05, 256.0, 1 / 16


class Mixing(IntEnum):
    """Which of the nodes along a context make the prediction."""

    DEEPEST = 0
    PRUNED = 1
    WEIGHTED = 2


@kernel
def run(
    trees: Tree,
    taps: Ints,
    pseudocounts: Floats,
    cells: Cells,
    links: Ids,
    symbols: Symbols,
    steps: Ints,
    ticks: Ints,
    out: Floats,
) -> None:
    path, own = np.empty(taps.shape[1], np.int64), np.empty(out.shape[2])
    for k in range(len(trees)):
        tree = trees[k]
        for s in range(len(steps)):
            column = steps[s]
            symbol = symbols[tree.target, column]
            if symbol < 0 or ticks[s] < tree.start:
                continue
            if tree.extends and symbol_at(symbols, taps[k, 0, 0], column - taps[k, 0, 1]) < 0:
                continue
            if tree.used == 0:
                _sprout(tree, cells)
            deepest = _descend(tree, taps, k, cells, links, symbols, column, path)
            if tree.tilts:
                _mix_tilts(tree, cells, path, deepest, symbol, own, out, k, s)
            else:
                _mix_counts(tree, cells, path, deepest, symbol, pseudocounts, out, k, s)
            if pseudocounts[k, symbol] == 0:
                pseudocounts[k, symbol] = tree.pseudocount
                tree.seen += 1
            tree.steps += 1
            if tree.mixing == Mixing.PRUNED.value and tree.steps > tree.next_pruning:
                prune(tree, cells, links)


@inlined
def _sprout(tree: Tree, cells: Cells) -> int:
    node = tree.cells + tree.used * tree.stride
    if tree.mixing != Mixing.WEIGHTED.value:
        split = 1.0 if tree.mixing == Mixing.DEEPEST.value else 0.0
    else:
        split = 0.5 if tree.patience else 0.5 ** max(tree.seen - 1, 1)
    cells[node + STOP], cells[node + SPLIT] = 1 - split, split
    tree.used += 1
    return int(tree.used - 1)


@inlined
def _descend(
    tree: Tree,
    taps: Ints,
    k: int,
    cells: Cells,
    links: Ids,
    symbols: Symbols,
    column: int,
    path: Ints,
) -> int:
    """Fill `path` with the first cell of each node along the context; return the last level."""
    # Multiples of the golden ratio fall in step with no period of the data.
    resting = tree.adapts and (tree.steps * 40503) % 65536 > 65536 * _WAKEFULNESS
    node = 0
    path[0] = tree.cells
    for level in range(tree.levels):
        branch = 1 + symbol_at(symbols, taps[k, level, 0], column - taps[k, level, 1])
        link = tree.links + node * tree.fanout + branch
        node = links[link]
        if node == 0:
            if level and cells[path[level] + VISITS] < tree.patience:
                return level
            # Deep contexts may fill only half of a tree, which keeps room for rare, short ones.
            if 2 * tree.used * tree.levels >= tree.limit * (2 * tree.levels - level):
                tree.full = True
                return level
            node = links[link] = _sprout(tree, cells)
        path[level + 1] = tree.cells + node * tree.stride
        useless = cells[path[level] + SPLIT] < _USELESS and (level or not tree.tilts)
        if resting and useless and cells[path[level + 1] + VISITS] > _TRIED_VISITS:
            return level
    return int(tree.levels)


@inlined
def _mix_counts(
    tree: Tree,
    cells: Cells,
    path: Ints,
    deepest: int,
    symbol: int,
    pseudocounts: Floats,
    out: Floats,
    k: int,
    s: int,
) -> None:
    """Mix the nodes' frequencies from the leaf up, and count the symbol in each."""
    size, prior = tree.size, max(tree.seen, 1) * tree.pseudocount
    for level in range(deepest, -1, -1):
        node = path[level]
        stop, split = (1.0, 0.0) if level == deepest else (cells[node + STOP], cells[node + SPLIT])
        scale, deeper = 1 / (cells[node + VISITS] + prior), out[k, s, symbol]
        here = (cells[node + COUNTS + symbol] + pseudocounts[k, symbol]) * scale
        for a in range(size):
            chance = (cells[node + COUNTS + a] + pseudocounts[k, a]) * scale
            out[k, s, a] = stop * chance + split * out[k, s, a]
            _bet(cells, node + COUNTS + size + a, (a == symbol) - chance - prior * scale)
        if level < deepest and here > 0 and tree.mixing == Mixing.WEIGHTED.value:
            _reweigh(tree, cells, node, stop * here, split * deeper, _TO_SPLIT)
        _count(tree, cells, node, symbol)


@inlined
def _mix_tilts(
    tree: Tree,
    cells: Cells,
    path: Ints,
    deepest: int,
    symbol: int,
    own: Floats,
    out: Floats,
    k: int,
    s: int,
) -> None:
    """Like `_mix_counts`, but a node scales the previous member's prediction of each symbol by
    its observed over its expected count there. The root leaves that prediction as it is."""
    size = tree.size
    learns = out[k - 1, s, symbol] > 0  # A new symbol has no expected count to be set against.
    for level in range(deepest, 0, -1):
        node, total = path[level], 1e-300
        expected = node + COUNTS + 2 * size
        for a in range(size):
            prior = _PRIOR_VISITS * out[k - 1, s, a] + 1e-300
            own[a] = out[k - 1, s, a] * (cells[node + COUNTS + a] + prior)
            own[a] /= cells[expected + a] + prior
            total += own[a]
        stop, split = (1.0, 0.0) if level == deepest else (cells[node + STOP], cells[node + SPLIT])
        doubt = _PRIOR_VISITS / (cells[node + VISITS] + _PRIOR_VISITS)
        scale, deeper = 1 / total, out[k, s, symbol]
        for a in range(size):
            out[k, s, a] = stop * own[a] * scale + split * out[k, s, a]
            cells[expected + a] += out[k - 1, s, a] * learns
            _bet(cells, node + COUNTS + size + a, (a == symbol) - own[a] * scale - doubt)
        if learns:
            if level < deepest:
                _reweigh(tree, cells, node, stop * own[symbol] * scale, split * deeper, _TO_SPLIT)
            _count(tree, cells, node, symbol)
    root, deeper = path[0], out[k, s, symbol]
    stop, split = (cells[root + STOP], cells[root + SPLIT]) if deepest else (1.0, 0.0)
    for a in range(size):
        out[k, s, a] = stop * out[k - 1, s, a] + split * out[k, s, a]
    if learns and deepest:
        _reweigh(tree, cells, root, stop * out[k - 1, s, symbol], split * deeper, _TO_SOURCE)


@inlined
def _bet(cells: Cells, gambler: int, excess: float) -> None:
    cells[gambler] = min(max(cells[gambler], 1.0), _RICH) * (1 + _STAKE * excess)


@inlined
def _reweigh(tree: Tree, cells: Cells, node: int, stop: float, split: float, dealt: float) -> None:
    share = _ADAPTIVE_SHARE if tree.adapts else _LEAST_SHARE
    scale = (1 - share) / (stop + split)
    cells[node + STOP] = stop * scale + share * (1 - dealt)
    cells[node + SPLIT] = split * scale + share * dealt


@inlined
def _count(tree: Tree, cells: Cells, node: int, symbol: int) -> None:
    cells[node + VISITS] += 1
    cells[node + COUNTS + symbol] += 1
    visits, wealth = cells[node + VISITS], node + COUNTS + tree.size
    changed = tree.adapts and cells[wealth + symbol] > _RICH
    if changed or visits >= (_ADAPTIVE_VISITS if tree.adapts else _MOST_VISITS):
        kept = min(_VISITS_KEPT / visits, 1.0) if changed else 0.5
        cells[node + VISITS] *= kept
        for cell in range(node + COUNTS, node + tree.stride):
            cells[cell] *= kept
        if changed:
            for a in range(tree.size):
                cells[wealth + a] = 1


@kernel
def prune(tree: Tree, cells: Cells, links: Ids) -> None:
    """From the leaves up, split a node only where the likelihood gained pays BIC's penalty."""
    steps = cells[tree.cells + VISITS]
    penalty = (tree.seen - 1) / 2 * math.log(max(steps, 1.0))
    saving = np.zeros(tree.used)
    for parent in range(tree.used - 1, -1, -1):
        node, gain = tree.cells + parent * tree.stride, penalty
        for branch in range(tree.fanout):
            child = links[tree.links + parent * tree.fanout + branch]
            if child == 0:
                continue
            gain += saving[child] - penalty
            below = tree.cells + child * tree.stride
            shrink = float(cells[node + VISITS]) / float(cells[below + VISITS])
            for a in range(COUNTS, COUNTS + tree.size):
                if cells[below + a] > 0:
                    gain += cells[below + a] * math.log(shrink * cells[below + a] / cells[node + a])
            saving[parent] = max(gain, 0.0)
        split = 1.0 if saving[parent] > 1e-9 else 0.0
        cells[node + STOP], cells[node + SPLIT] = 1 - split, split
    tree.next_pruning = tree.steps + tree.steps // 16
