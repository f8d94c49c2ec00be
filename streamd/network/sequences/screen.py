"""A quick look at all sources at once, which leaves each target a shortlist."""

from collections.abc import Sequence

import numpy as np

from streamd.arrays import Floats
from streamd.network.sequences.features import GLANCES, glance
from streamd.network.sequences.questions import Question
from streamd.network.sequences.tracks import Track
from streamd.network.sequences.trees import split_gains

SHORTLIST = 12
EVENTS = 1500
"""How many of a target's events the screen looks at."""


class Screen:
    def __init__(self, tracks: Sequence[Track]) -> None:
        time, entity, symbol = map(np.concatenate, zip(*(t.columns for t in tracks), strict=True))
        self._columns = time, entity, symbol
        self._borders = np.cumsum([0, *map(len, tracks)])
        self._gaps = np.array([track.gap for track in tracks])

    def shortlist(self, questions: Sequence[Question], sources: Sequence[int]) -> list[int]:
        """The sources that say most in answer to any of the questions, if they say anything."""
        gains = np.array([self._gains(question)[sources] for question in questions])
        # Ranks, so that a crowd that shares the target's activity cannot hide a link of symbols.
        ranks = np.argsort(np.argsort(-gains, kind="stable"))
        rank = np.where(gains > 0, ranks, len(sources)).min(axis=0)
        best = np.argsort(rank, kind="stable")[:SHORTLIST]
        return sorted(sources[index] for index in best if rank[index] < len(sources))

    def _gains(self, question: Question) -> Floats:
        target, own, outcome = question.target, question.own, question.outcome
        moments = question.time, question.entity, target.symbol[own]
        own_time = np.where(own >= 0, target.time[own], -np.inf)
        features = np.empty((len(self._gaps), GLANCES, len(own)), np.uint8)
        glance(self._columns, self._borders, self._gaps, moments, own_time, features)
        gains = split_gains(features.reshape(-1, len(own)), outcome).reshape(-1, GLANCES)
        gains[:, -1] -= max(split_gains(target.symbol[own][None], outcome)[0], 0.0)
        best: Floats = gains.max(axis=1)
        return best
