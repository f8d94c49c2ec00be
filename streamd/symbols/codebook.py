"""The mapping from one stream's values to its symbols."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from streamd.arrays import MISSING, Floats, Symbols
from streamd.events import OTHER

MOST_LEVELS = 6
# Quartiles may move by this share of the data to land on a round number. Round cuts read
# well, and they stay put as the window slides, so counts made with them stay valid.
LEEWAY = 0.04
SPIKE_RANGES = 3.0


@dataclass(frozen=True)
class Codebook:
    """`labels` names each symbol in the stream's own terms, such as "above 120" or "down".

    A numeric stream has `cuts`: its symbol is the number of cuts that its value exceeds.
    """

    labels: tuple[str, ...]
    cuts: tuple[float, ...] | None = None

    @property
    def size(self) -> int:
        return len(self.labels)

    def symbols(self, values: Floats) -> Symbols:
        """The symbols of one row of a panel."""
        found = values if self.cuts is None else np.searchsorted(self.cuts, values)
        return np.where(np.isnan(values), MISSING, found).astype(np.int8)

    def symbol(self, label: str) -> int:
        return self._by_label.get(label, self._by_label.get(OTHER, MISSING))

    @cached_property
    def _by_label(self) -> dict[str, int]:
        return {label: symbol for symbol, label in enumerate(self.labels)}


ONSETS = Codebook(("quiet", "raised"), (0.0,))


def number_label(value: float) -> str:
    return f"{value + 0.0:.12g}"


def for_labels(counts: Mapping[str, int], most: int) -> Codebook:
    """A symbol for each label or, past `most`, one that the rarest share."""
    if len(counts) <= most and OTHER not in counts:
        return Codebook(tuple(sorted(counts)) or (OTHER,))
    named = sorted(counts.keys() - {OTHER}, key=lambda label: (-counts[label], label))
    repeated = [label for label in named[: most - 1] if counts[label] > 1]
    return Codebook((*sorted(repeated), OTHER))


def for_numbers(values: Floats) -> Codebook:
    """Quartiles at round numbers. Ties share a symbol, and spikes have their own.

    >>> for_numbers(np.append(np.arange(1.0, 401.0), 9000)).labels
    ('up to 100', '100 to 200', '200 to 300', '300 to 1000', 'above 1000')
    """
    ordered = np.sort(values[~np.isnan(values)])
    if not len(ordered):
        return Codebook((OTHER,), ())
    distinct = ordered[np.append(True, ordered[1:] != ordered[:-1])]
    if len(distinct) <= MOST_LEVELS:
        return Codebook(tuple(map(number_label, distinct)), tuple(distinct[:-1].tolist()))
    cuts = _cuts_around_tie(ordered) or _quartile_cuts(ordered)
    # Of several cuts with no value between them, one is enough.
    by_rank = {int(np.searchsorted(ordered, cut, "right")): cut for cut in sorted(cuts)}
    cuts = [cut for rank, cut in by_rank.items() if 0 < rank < len(ordered)]
    texts = list(map(number_label, cuts))
    between = (f"{low} to {high}" for low, high in pairwise(texts))
    return Codebook((f"up to {texts[0]}", *between, f"above {texts[-1]}"), tuple(cuts))


def _quartile_cuts(ordered: Floats) -> list[float]:
    low, middle, high = (_round_quantile(ordered, share) for share in (0.25, 0.5, 0.75))
    reach = SPIKE_RANGES * (high - low)
    dips = _roundest(low - 1.5 * reach, low - reach)
    return [dips, low, middle, high, _roundest(high + reach, high + 1.5 * reach)]


def _cuts_around_tie(ordered: Floats) -> list[float]:
    """If one value makes up much of the data, set it apart and split what is on each side."""
    size = len(ordered)
    for tie in ordered[[size // 2, size // 4, 3 * size // 4]].tolist():
        below, above = ordered[ordered < tie], ordered[ordered > tie]
        if len(below) + len(above) <= 0.6 * size:
            cuts = [tie]
            if len(below):
                cuts += [_round_quantile(below, 0.5), _roundest(below[-1], (below[-1] + tie) / 2)]
            if len(above):
                cuts += _quartile_cuts(above)[2::2]
            return cuts
    return []


def _round_quantile(ordered: Floats, share: float) -> float:
    last = len(ordered) - 1
    return _roundest(ordered[int((share - LEEWAY) * last)], ordered[int((share + LEEWAY) * last)])


def _roundest(low: float, high: float) -> float:
    """The number between these that takes the fewest digits to write."""
    low, high = float(low), float(high)
    if low <= 0 <= high:
        return 0.0
    if 0 < high - low < math.inf:
        digits = -math.floor(math.log10(max(abs(low), abs(high))))
        for places in range(digits, digits + 16):
            if low <= (rounded := round(low / 2 + high / 2, places)) <= high:
                return rounded
    return low
