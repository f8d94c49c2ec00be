"""Processes whose machines are known."""

import numpy as np

from streamd.automata.graphs import closed_class
from streamd.automata.machines import PFSA, XPFSA


def independent(*chances: float) -> PFSA:
    return PFSA.of([[0] * len(chances)], [chances])


def uniform(size: int) -> PFSA:
    return independent(*[1 / size] * size)


def sticky(size: int, stay: float) -> PFSA:
    """Keeps its symbol with this probability, and otherwise draws one afresh."""
    return PFSA.of([range(size)] * size, stay * np.eye(size) + (1 - stay) / size)


def copier(source: PFSA, fidelity: float) -> XPFSA:
    """Copies the source's last symbol with this probability, and is otherwise uniform."""
    like = sticky(source.emit.shape[1], fidelity)
    return XPFSA.of(like.next, like.emit, source)


def delay_line(ticks: int) -> XPFSA:
    """A noisy copy of the coin from `ticks` before the last. Its states share two outputs."""
    states = 2 ** (ticks + 1)
    table = [[(2 * state + bit) % states for bit in (0, 1)] for state in range(states)]
    return XPFSA.of(table, np.repeat([[0.8, 0.2], [0.2, 0.8]], states // 2, axis=0), COIN)


COIN = uniform(2)
MOSTLY_ONES = independent(0.3, 0.7)
ODD_RUN = XPFSA.of([[0, 1], [0, 0]], [[0.8, 0.2], [0.1, 0.9]], MOSTLY_ONES)
EVEN = PFSA.of([[0, 1], [0, 0]], [[0.5, 0.5], [0, 1]])
SWAP = PFSA.of([[0, 1], [1, 0]], [[0.85, 0.15], [0.25, 0.75]])


def run(source: PFSA, machine: XPFSA, ticks: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    cause = source.sample(ticks, rng)
    return cause, machine.sample(cause, rng)


def random_case(seed: int, separation: float = 0.12) -> tuple[PFSA, XPFSA]:
    """A source of 2 to 4 symbols, and a strongly connected XPFSA of 2 to 6 states on it.

    Outputs are `separation` apart in the maximum norm. Some word synchronises the graph, as
    the paper assumes: otherwise no stretch of the source says anything of the target.
    """
    rng = np.random.default_rng(seed)
    states, reads, emits = rng.integers(2, 7), rng.integers(2, 5), rng.integers(2, 5)
    while True:
        table = rng.integers(states, size=(states, reads), dtype=np.int32)
        if len(closed_class(table)) == states and _synchronisable(table):
            break
    while True:
        emit = rng.dirichlet(np.ones(emits), states)
        gaps = np.abs(emit[:, None] - emit).max(axis=2) + np.eye(states)
        if gaps.min() >= separation:
            break
    source = independent(*rng.dirichlet(np.full(reads, 20)))
    return source, XPFSA.of(table, emit, source)


def _synchronisable(table: np.ndarray) -> bool:
    """Whether each pair of states is brought together by some word."""
    meet = np.eye(len(table), dtype=bool)
    for _ in range(meet.size):
        meet |= meet[table[:, None], table[None]].any(axis=2)
    return bool(meet.all())
