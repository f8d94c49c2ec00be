"""The smallest graph whose state is a function of the source's last few symbols."""

from collections.abc import Callable

import numpy as np

from streamd.arrays import Floats, Ids, Ints
from streamd.automata.heap import Heap, tree_size
from streamd.automata.merging import MAX_STATES


def finite_graph(heap: Heap, length: int, classify: Callable[[Floats], Ids]) -> Ids:
    """The graph of the heap's pruned tree, cut at a length or where it has too many states.

    `classify` puts the leaves' counts into classes that predict alike.
    """
    size = heap.source.size
    leaves, leaf_of = np.unique(_leaves(heap, length), return_inverse=True)
    classes = classify(heap.counts[leaves]).clip(0)[leaf_of]
    # A word's number has its newest symbol as the leading digit.
    onward = np.arange(size**length)[:, None] // size + np.arange(size) * size ** (length - 1)
    # Words are one state only if each symbol takes them to one state as well.
    examples, classes = _numbered(classes[:, None])
    for _ in range(length - 1):
        examples, classes = _numbered(np.column_stack([classes, classes[onward]]))
    if len(examples) > MAX_STATES:
        return finite_graph(heap, length - 1, classify)
    return np.array(classes[onward[examples]], np.int32)


def _leaves(heap: Heap, length: int) -> Ints:
    """For each word of this length, the node of its longest ending that survived pruning."""
    size = heap.source.size
    leaves = np.arange(1, size + 1)
    for letters in range(2, length + 1):
        words = np.arange(tree_size(size, letters - 1), tree_size(size, letters))
        leaves = leaves.repeat(size)
        leaves = np.where(
            (leaves == (words - 1) // size) & (heap.depths[leaves] > 0), words, leaves
        )
    return leaves


def _numbered(rows: Ints | Ids) -> tuple[Ints, Ints]:
    """The first of each kind of row, and each row's kind."""
    keys = np.ascontiguousarray(rows).view(f"V{rows.itemsize * rows.shape[1]}").ravel()
    _, first, kind = np.unique(keys, return_index=True, return_inverse=True)
    return first, kind
