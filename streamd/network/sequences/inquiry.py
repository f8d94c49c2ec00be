"""What one source adds to the answer to one question, and whether that could be chance."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from streamd.arrays import Codes, Floats
from streamd.network.sequences.features import AGE, HISTORY
from streamd.network.sequences.questions import Question, View, joint_features
from streamd.network.sequences.tracks import Track
from streamd.network.sequences.trees import Fit, Tree

Given = frozenset[int]

# No tree is perfect, so a source must add a share of what other parents say of an event.
_SYMBOL_LEAK = 0.1
_TIMING_LEAK = 0.2
_MARGIN = 1.5
"""How many times as much as its decoys a source must say."""
_BLOCKS = 128


@dataclass(frozen=True)
class Effect:
    """What a source adds, in nats over all the target's events."""

    nats: float = 0.0
    p_value: float = 1.0
    lag_seconds: float = 0.0
    substantial: bool = False


@dataclass(frozen=True)
class _Account:
    """A tree that uses a source, and the way from a view of that source to its features."""

    tree: Tree
    features_of: Callable[[View], Codes]

    def gains(self, view: View, base: Fit) -> Floats:
        return np.log(self.tree.fit(self.features_of(view)).probability / base.probability)


class Inquiry:
    """One question about one target, put to any source given any others."""

    def __init__(self, question: Question, tracks: Sequence[Track], least_nats: float) -> None:
        self._question, self._tracks, self._least_nats = question, tracks, least_nats
        self._own, self._flat = question.view(question.target), Fit.flat(question.outcome)
        self._views: dict[int, View] = {}
        self._fits: dict[Given, Fit] = {}
        self._accounts: dict[tuple[int, Given], _Account] = {}

    def promise(self, source: int, given: Given) -> float:
        """The log of the Bayes factor for adding the source, before any decoy is tried."""
        if (source, given) not in self._accounts:
            self._accounts[source, given] = self._account(self._view(source), given)
        return self._accounts[source, given].tree.nats - self._fit(given).nats

    def promise_alone(self, source: int) -> float:
        """The same without even the target's own past."""
        return Tree(self._flat, self._view(source).features[[AGE, HISTORY]]).nats

    def effect(self, source: int, given: Given) -> Effect:
        """The p-value is the greatest of three, so it is valid if any one of them is.

        The Bayes factor is valid if the tree without the source is right. A decoy is as good as
        the source at standing in for what that tree lacks, such as a cycle or a hidden regime.
        """
        if (promise := self.promise(source, given)) <= 0:
            return Effect()
        question, view, base = self._question, self._view(source), self._fit(given)
        account = self._accounts[source, given]
        gains = account.gains(view, base)
        p_value = min(1.0, 2 * math.exp(-promise))
        for decoy in map(question.view, (view.track.delayed, view.track.advanced)):
            tries = [some.gains(decoy, base) for some in (account, self._account(decoy, given))]
            best = max([*tries, np.zeros_like(gains)], key=np.sum)
            if (p_value := max(p_value, _p_positive(gains - _MARGIN * best))) > 0.5:
                break
        nats, events = float(gains.sum()) / question.coverage, len(question.target)
        known = (base.nats - self._fit(frozenset()).nats) / question.coverage / events
        leak = known * (_TIMING_LEAK if question.timing else _SYMBOL_LEAK)
        substantial = nats / min(len(view.track), events) >= max(self._least_nats, leak)
        return Effect(nats, p_value, question.lag_seconds(view, gains), substantial)

    def _account(self, view: View, given: Given) -> _Account:
        """The better of two trees that may use the source.

        Refining what is known without it is cheap and steady. But that misses symbols which
        matter only in their order among other parents', so for symbols a fresh tree competes.
        """
        refined = _Account(Tree(self._fit(given), view.features), lambda seen: seen.features)
        if self._question.timing:
            return refined
        others = [self._own, *map(self._view, sorted(given))]
        tree = Tree(self._flat, joint_features([*others, view]))
        fresh = _Account(tree, lambda seen: joint_features([*others, seen]))
        return fresh if tree.nats > refined.tree.nats else refined

    def _view(self, source: int) -> View:
        if source not in self._views:
            self._views[source] = self._question.view(self._tracks[source])
        return self._views[source]

    def _fit(self, given: Given) -> Fit:
        """The outcomes as the target's own past and the given streams explain them."""
        if given not in self._fits:
            features = joint_features([self._own, *map(self._view, sorted(given))])
            self._fits[given] = Tree(self._flat, features).fit(features)
        return self._fits[given]


def _p_positive(gains: Floats) -> float:
    """A t test on the sums over long blocks of moments, which are close to independent."""
    blocks = min(_BLOCKS, len(gains) // 2)
    sums = np.bincount(np.arange(len(gains)) * blocks // len(gains), gains)
    spread = sums.std(ddof=1) / np.sqrt(blocks)
    return (
        float(scipy.special.stdtr(blocks - 1, -sums.mean() / spread))
        if spread
        else float(sums.sum() <= 0)
    )
