"""What a machine does in the long run, when it is fed random symbols."""

from collections.abc import Sequence

import numpy as np

from streamd.arrays import Bools, Floats, Ints
from streamd.simulate.machines.machine import Machine


class Behaviour:
    """The Markov chain of a machine whose input symbols are drawn evenly from `fed`."""

    def __init__(self, machine: Machine, fed: Sequence[int] | Ints = ()) -> None:
        self.machine = machine
        self._moves = np.zeros((machine.size, machine.size))
        self._writes = np.zeros((machine.size, len(machine.outputs)))
        for state in range(machine.size):
            taken = np.array(fed) if state < machine.readers else np.arange(machine.choices[state])
            np.add.at(self._moves[state], machine.targets[state, taken], 1 / len(taken))
            if state >= machine.readers:
                self._writes[state, machine.labels[state, taken]] = 1 / len(taken)
        # Standing still half of the time removes periods and keeps the long-run shares.
        lazy = (self._moves + np.eye(machine.size)) / 2
        self._limit = np.linalg.matrix_power(lazy, 2**24)
        self._share = self._limit[machine.start]
        self._lasting: Bools = self._share > 1e-9

    @property
    def settles(self) -> bool:
        """Whether every run ends up among the same states."""
        return bool(np.allclose(self._limit[self._lasting], self._share))

    @property
    def keeps_reading(self) -> bool:
        """Whether no state leads into a loop that only writes."""
        reading = self._limit[:, : self.machine.readers].sum(axis=1)
        return bool(reading.min() > 1e-9)

    @property
    def keeps_choosing(self) -> bool:
        return bool((self.machine.choices[self._lasting] > 1).any())

    @property
    def lasting_outputs(self) -> Ints:
        return np.flatnonzero(self._writes[self._lasting].any(axis=0))

    @property
    def writes_per_read(self) -> float:
        return float(1 / self._share[: self.machine.readers].sum() - 1)

    def tells_apart(self, symbols: Ints) -> bool:
        """Whether it goes on mattering to the output which of these symbols is read."""
        machine = self.machine
        reading = np.flatnonzero(self._lasting[: machine.readers])
        futures = self._futures()[machine.targets[reading][:, symbols]]
        return bool(np.ptp(futures, axis=1).max(initial=0) > 1e-9)

    def _futures(self) -> Floats:
        """For each state, the distributions of the first, second and later symbols written."""
        size = self.machine.size
        reads = (np.arange(size) < self.machine.readers)[:, None]
        until_writing = np.linalg.inv(np.eye(size) - self._moves * reads)
        futures = [until_writing @ self._writes]
        for _ in range(size):
            futures.append(until_writing @ (self._moves * ~reads) @ futures[-1])
        return np.hstack(futures)
