"""Random graphs of causes."""

import numpy as np

from streamd.arrays import Ints
from streamd.errors import UserError
from streamd.simulate.checks import Rng, within


def edge_count(nodes: int, edges: int | None, density: float | None = None) -> int:
    """The number asked for in either way, or else one for each node if so many fit."""
    possible = nodes * (nodes - 1) // 2
    if density is not None:
        return round(density * possible)
    return min(nodes, possible) if edges is None else edges


def random_dag(rng: Rng, nodes: int, edges: int) -> Ints:
    """Rows of (cause, effect), drawn evenly from all pairs with cause < effect."""
    within(0, edges=edges)
    possible = nodes * (nodes - 1) // 2
    if edges > possible:
        raise UserError(
            f"{edges} edges do not fit {nodes} streams: without a loop at most {possible} do"
        )
    pair = np.sort(rng.choice(possible, edges, replace=False))
    effect = ((1 + np.sqrt(1 + 8 * pair)) // 2).astype(np.int64)
    return np.column_stack([pair - effect * (effect - 1) // 2, effect])


def numbered(prefix: str, count: int) -> list[str]:
    """Names that sort in numeric order.

    >>> numbered("s", 11)[::5]
    ['s00', 's05', 's10']
    """
    return [f"{prefix}{index:0{len(str(count - 1))}}" for index in range(count)]


def shuffled_names(rng: Rng, prefix: str, count: int) -> list[str]:
    """Numbered names in random order, so that a name says nothing of a place in the graph."""
    return [str(name) for name in rng.permutation(numbered(prefix, count))]
