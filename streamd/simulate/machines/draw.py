"""Random producers and transducers. The default ranges are those of the AGDES paper."""

from collections.abc import Iterable
from string import ascii_lowercase, ascii_uppercase

import numpy as np

from streamd.arrays import Ints
from streamd.errors import UserError
from streamd.simulate.checks import Rng, within
from streamd.simulate.machines.behaviour import Behaviour
from streamd.simulate.machines.machine import Machine
from streamd.simulate.machines.sizes import Size

STATES = Size(1, 6)
ALPHABET = Size(1, 8)
PRODUCER_TRANSITIONS = Size(1, 4)
TRANSDUCER_TRANSITIONS = Size(1, 1)


def random_producer(
    rng: Rng,
    *,
    states: Size = STATES,
    alphabet: Size = ALPHABET,
    transitions: Size = PRODUCER_TRANSITIONS,
    prefix: str = "q_",
) -> Machine:
    """An automaton that writes lower-case letters, and whose states are all reachable."""
    check_sizes(states, alphabet, transitions)
    letters = tuple(ascii_lowercase[: alphabet.draw(rng, "alphabet", transitions.low)])
    choices = _choices(rng, states.draw(rng, "states"), transitions, len(letters))
    targets = _wire(rng, choices, 0, 0)
    labels = _labels(rng, choices, 0, len(letters))
    return Machine((), letters, 0, 0, choices, targets, labels, prefix=prefix)


def random_transducer(
    rng: Rng,
    inputs: Iterable[str],
    *,
    ratio: float = 0.3,
    states: Size = STATES,
    alphabet: Size = ALPHABET,
    transitions: Size = TRANSDUCER_TRANSITIONS,
    strength: float = 1.0,
) -> Machine:
    """An automaton that reads `inputs` and writes upper-case letters.

    It has about `ratio` reading states for each writing one, and at least one of each. Every
    state is reachable, every reading state takes every symbol, no cycle only reads, and no state
    leads into a loop that only writes. To read several streams, give each its own symbols.
    """
    check_sizes(states, alphabet, transitions)
    within(0, 1, ratio=ratio, strength=strength)
    if states.high < 2:
        raise UserError("states allows only 1, but a transducer needs one to read and one to write")
    if not (symbols := tuple(sorted(set(inputs)))):
        raise UserError("a transducer needs at least one input symbol")
    letters = tuple(ascii_uppercase[: alphabet.draw(rng, "alphabet", transitions.low)])
    size = states.draw(rng, "states", least=2)
    readers = int(np.clip(round(size * ratio / (1 + ratio)), 1, size // 2))
    writing = _choices(rng, size - readers, transitions, len(letters))
    choices = np.concatenate([np.full(readers, len(symbols)), writing])
    labels = _labels(rng, choices, readers, len(letters))
    while True:
        start = int(rng.integers(size))
        targets = _wire(rng, choices, readers, start)
        machine = Machine(symbols, letters, readers, start, choices, targets, labels, strength)
        if Behaviour(machine, range(len(symbols))).keeps_reading:
            return machine


def check_sizes(states: Size, alphabet: Size, transitions: Size) -> None:
    states.check("states", 50)
    alphabet.check("alphabet", len(ascii_lowercase))
    transitions.check("transitions", len(ascii_lowercase))
    if transitions.low > alphabet.high:
        raise UserError(
            f"at least {transitions.low} transitions from a state need as many symbols, "
            f"but the alphabet has at most {alphabet.high}"
        )


def _choices(rng: Rng, states: int, transitions: Size, symbols: int) -> Ints:
    return np.array([transitions.draw(rng, "transitions", most=symbols) for _ in range(states)])


def _labels(rng: Rng, choices: Ints, readers: int, symbols: int) -> Ints:
    labels = np.zeros((len(choices), choices.max()), np.int64)
    for state, count in enumerate(choices):
        labels[state, :count] = (
            range(count) if state < readers else rng.permutation(symbols)[:count]
        )
    return labels


def _wire(rng: Rng, choices: Ints, readers: int, start: int) -> Ints:
    """Grow a tree from `start`, then aim the transitions that are left at random.

    A reading state leads only to writing states and to those that joined the tree after it,
    so no cycle can consist of reading alone.
    """
    size = len(choices)
    targets = np.zeros((size, choices.max()), np.int64)
    order = [start, *rng.permutation(np.delete(np.arange(size), start))]
    free: list[tuple[int, int]] = []
    for state in order:
        if free:
            targets[free.pop(rng.integers(len(free)))] = state
        free += [(state, k) for k in range(choices[state])]
    rank, writes = np.argsort(order), np.arange(size) >= readers
    for state, k in free:
        targets[state, k] = rng.choice(
            np.flatnonzero(writes[state] | writes | (rank > rank[state]))
        )
    return targets
