"""How close a set of edges is to the truth."""

from collections.abc import Iterable
from dataclasses import dataclass

from streamd.simulate.result import Edges


@dataclass(frozen=True)
class Score:
    """Directed edges that were found rightly, found falsely, and missed.

    A ratio with nothing to count is 1: finding no edge where there is none is a perfect result.
    """

    right: Edges
    false: Edges
    missed: Edges

    @property
    def precision(self) -> float:
        return self._share(len(self.false))

    @property
    def recall(self) -> float:
        return self._share(len(self.missed))

    @property
    def f1(self) -> float:
        return self._share((len(self.false) + len(self.missed)) / 2)

    def _share(self, errors: float) -> float:
        return len(self.right) / (len(self.right) + errors) if errors else 1.0


def score(found: Iterable[tuple[str, str]], truth: Iterable[tuple[str, str]]) -> Score:
    """Compare (cause, effect) pairs.

    >>> score([("a", "b"), ("c", "b")], [("a", "b"), ("b", "c")]).f1
    0.5
    """
    found, truth = frozenset(found), frozenset(truth)
    return Score(found & truth, found - truth, truth - found)
