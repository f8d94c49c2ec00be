"""Links that are only the shadow of others, cast by a stream that is seen imperfectly.

Conditioning on a noisy or sparsely sampled stream removes only part of its influence. What is
left makes its causes and its effects look like parents of its effects, and its effects look like
its own causes. Such a shadow is weak: its correlation is at most about the product of those of
the two links that cast it and of the stream's blur.
"""

import math
from collections.abc import Mapping

from streamd.network.sampled.baseline import Profile
from streamd.network.sampled.selection import Parent

_LEAST_BLUR = 0.15
"""Allows for noise too slight to measure, and for shapes that the regression fits roughly."""


def find_shadows(
    parents: Mapping[int, list[Parent]], profiles: Mapping[int, Profile]
) -> dict[tuple[int, int], int]:
    """For each (source, target) that is a shadow, the stream that casts it."""
    strength = {
        (parent.source, target): math.sqrt(1 - 4**-parent.bits)
        for target, found in parents.items()
        for parent in found
    }

    def reach(stream: int) -> float:
        """How much of a link's measured strength may pass around this stream."""
        blur = min(profiles[stream].blur, 0.9)
        return _LEAST_BLUR + 2 * blur / (1 - blur)

    shadows = {}
    for (source, target), own in strength.items():
        back = strength.get((target, source), 0.0)
        if own < back * reach(target) and own * reach(source) < back * reach(target):
            shadows[source, target] = target
        for middle in (parent.source for parent in parents[target] if parent.source != source):
            first = max(strength.get((source, middle), 0.0), strength.get((middle, source), 0.0))
            second = strength[middle, target]
            if own < min(first * second * reach(middle), max(first, second)):
                shadows[source, target] = middle
    return shadows
