"""Random numbers of states, symbols and transitions."""

import math
import re
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from streamd.arrays import Floats
from streamd.errors import UserError
from streamd.simulate.checks import Rng, ordered

_TEXT = re.compile(r"(\d+)(?:\.\.(\d+))?(?::(\w+)\((.*)\))?")


class Distribution(Protocol):
    """A frozen distribution of scipy.stats."""

    def rvs(self, *, size: int, random_state: Rng) -> Any: ...


@dataclass(frozen=True)
class Size:
    """A whole number from `low` to `high`.

    It is drawn from `distribution` if there is one, and otherwise from a skew-normal one around
    the middle, which a positive `skew` pushes up. Draws outside the range are thrown away.
    """

    low: int
    high: int
    skew: float = 0.0
    distribution: Distribution | None = None

    @classmethod
    def parse(cls, text: str) -> "Size":
        """Read `4`, `2..6`, `2..6:skew(4)`, or a name in scipy.stats as in `2..6:poisson(3)`.

        >>> Size.parse("2..6:skew(-1.5)")
        Size(low=2, high=6, skew=-1.5, distribution=None)
        """
        mistake = UserError(f"{text!r} is not a size such as 4, 2..6 or 2..6:poisson(3)")
        if not (match := _TEXT.fullmatch(text.replace(" ", ""))):
            raise mistake
        low, high, name = int(match[1]), int(match[2] or match[1]), match[3]
        try:
            numbers = [float(number) for number in (match[4] or "").split(",") if number]
            if name in (None, "skew"):
                (skew,) = numbers or [0.0]
                return cls(low, high, skew)
            from scipy import stats

            whole = [int(number) if number.is_integer() else number for number in numbers]
            return cls(low, high, distribution=getattr(stats, name).freeze(*whole))
        except (AttributeError, TypeError, ValueError):
            raise mistake from None

    def __str__(self) -> str:
        return f"{self.low}..{self.high}"

    def check(self, name: str, most: int) -> None:
        ordered(1, most, **{name: (self.low, self.high)})
        if math.isnan(self.skew):
            raise UserError(f"{name}: the skew is not a number")

    def draw(self, rng: Rng, name: str, least: int = 1, most: int | None = None) -> int:
        """A draw, which is then moved to within `least` and `most` if it has to be."""
        for tries in 16, 10_000:
            draws = np.round(self._sample(rng, name, tries))
            inside = draws[(self.low <= draws) & (draws <= self.high)]
            if len(inside):
                return int(np.clip(inside[0], least, most))
        raise UserError(f"{name}: the distribution does not reach {self.low}..{self.high}")

    def _sample(self, rng: Rng, name: str, count: int) -> Floats:
        if self.distribution is not None:
            try:
                return np.asarray(self.distribution.rvs(size=count, random_state=rng), np.float64)
            except ValueError:
                raise UserError(f"{name}: the distribution has impossible parameters") from None
        angle = math.atan(self.skew)
        one, other = rng.standard_normal((2, count))
        skewed: Floats = math.sin(angle) * np.abs(one) + math.cos(angle) * other
        return (self.low + self.high) / 2 + (self.high - self.low + 1) / 4 * skewed
