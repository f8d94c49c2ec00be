"""Producers and transducers, and the words that they write."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from streamd.arrays import Ints
from streamd.errors import UserError
from streamd.kernel import kernel
from streamd.simulate.checks import MAX_EVENTS, Rng, within

NO_SYMBOLS: Ints = np.empty(0, np.int64)


class Step(NamedTuple):
    """One place in an interleaving: a symbol that was read, or else written."""

    read: bool
    symbol: str


@dataclass(frozen=True, eq=False)
class Machine:
    """A finite automaton whose states either read or write. A producer has none that read.

    The first `readers` states read. State s has `choices[s]` transitions, and its k-th leads to
    `targets[s, k]`. A reading state takes the k-th on `inputs[k]`, with probability `strength`;
    otherwise it ignores the symbol and takes any. A writing state takes any, and writes
    `outputs[labels[s, k]]`.
    """

    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    readers: int
    start: int
    choices: Ints
    targets: Ints
    labels: Ints
    strength: float = 1.0
    prefix: str = "q_"

    @property
    def size(self) -> int:
        return len(self.choices)

    def transitions(self) -> list[tuple[int, str, int]]:
        """Every (state, symbol, next state)."""
        return [
            (state, alphabet[self.labels[state, k]], int(self.targets[state, k]))
            for state in range(self.size)
            for alphabet in [self.inputs if state < self.readers else self.outputs]
            for k in range(self.choices[state])
        ]

    def word(self, rng: Rng, length: int = 10, reading: Sequence[str] = "") -> str:
        """A word of `length` symbols, or a shorter one if the input runs out first."""
        written, _ = self._run_on(rng, length, reading)
        return "".join(np.array(self.outputs)[written].tolist())

    def interleaving(self, rng: Rng, length: int = 10, reading: Sequence[str] = "") -> list[Step]:
        """What `word` would write, together with what it reads, in the order of the run."""
        steps: list[Step] = []
        done = 0
        for symbol, read in zip(*self._run_on(rng, length, reading), strict=True):
            steps += [Step(True, symbol) for symbol in reading[done:read]]
            steps.append(Step(False, self.outputs[symbol]))
            done = read
        return steps

    def run(
        self, rng: Rng, word: Ints = NO_SYMBOLS, length: int = sys.maxsize, held: bool = False
    ) -> tuple[Ints, Ints]:
        """Indices of the symbols written, and for each, how many had been read by then.

        If `held`, `word[k]` is on offer, as often as it is asked for, until output k is written.
        """
        tables = (self.choices, self.targets, self.labels)
        limit = min(length, len(word)) if held else length
        return _run(rng, *tables, self.readers, self.start, float(self.strength), word, limit, held)

    def to_dot(self) -> str:
        """A drawing in which reading states are boxes, `?a` reads and `!A` writes."""
        lines = ["rankdir=LR", "start [shape=point]", f"start -> {self.start}"]
        for state in range(self.size):
            shape = "box" if state < self.readers else "circle"
            lines.append(f"{state} [shape={shape}, label={quoted(self._name(state))}]")
        arrows: dict[tuple[int, int], list[str]] = {}
        for state, symbol, target in self.transitions():
            mark = "?" if state < self.readers else "!"
            arrows.setdefault((state, target), []).append(mark + symbol)
        lines += [f"{a} -> {b} [label={quoted(' '.join(text))}]" for (a, b), text in arrows.items()]
        return digraph(lines)

    def _name(self, state: int) -> str:
        if not self.readers:
            return f"{self.prefix}{state}"
        return f"i_{state}" if state < self.readers else f"o_{state - self.readers}"

    def _run_on(self, rng: Rng, length: int, reading: Sequence[str]) -> tuple[Ints, Ints]:
        within(1, MAX_EVENTS, length=length)
        if unknown := set(reading) - set(self.inputs):
            raise UserError(f"{min(unknown)!r} is not in the input alphabet {list(self.inputs)}")
        index = {symbol: k for k, symbol in enumerate(self.inputs)}
        return self.run(rng, np.array([index[symbol] for symbol in reading], np.int64), length)


def quoted(text: str) -> str:
    return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'


def digraph(lines: Sequence[str]) -> str:
    return "digraph {\n" + "".join(f"  {line};\n" for line in lines) + "}\n"


@kernel
def _run(
    rng: Rng,
    choices: Ints,
    targets: Ints,
    labels: Ints,
    readers: int,
    state: int,
    strength: float,
    word: Ints,
    length: int,
    held: bool,
) -> tuple[Ints, Ints]:
    written, reads = [0][:0], [0][:0]
    read = 0
    while len(written) < length:
        choice = int(rng.random() * choices[state])
        if state >= readers:
            written.append(labels[state, choice])
            reads.append(read)
        elif held or read < len(word):
            if rng.random() < strength:
                choice = word[len(written) if held else read]
            read += 1
        else:
            break
        state = targets[state, choice]
    return np.array(written), np.array(reads)
