"""What the clock alone predicts: smooth cycles of any period, and scheduled jobs."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from streamd.arrays import Floats, Ints
from streamd.network.sampled.regression import Matrix

_MOST_WAVES = 12
_MOST_PERIODS = 3
_FEWEST_REPEATS = 4
_BAND = 48
"""Frequencies over which the spectrum's background is taken as level."""
_CHANCE = 7.0
"""A cycle is taken up if noise would show one like it less than once in e**7 streams."""


@dataclass(frozen=True)
class Cycles:
    """`waves` are frequencies, in turns a tick. Each phase of the `periods` has its own mean."""

    waves: tuple[float, ...] = ()
    periods: tuple[int, ...] = ()

    def joined(self, other: Self, span: int) -> Self:
        """Add the cycles of `other` that a window of `span` ticks can tell from these."""
        periods = list(self.periods)
        for period in other.periods:
            if all(known % period for known in periods):
                periods = [*(known for known in periods if period % known), period]
        periods = periods[:_MOST_PERIODS]
        waves: list[float] = []
        for wave in (*self.waves, *other.waves):
            covered = [*waves, *(round(wave * period) / period for period in periods)]
            if all(abs(wave - known) * span > 0.25 for known in covered):
                waves.append(wave)
        return type(self)(tuple(waves[:_MOST_WAVES]), tuple(periods))

    def features(self, ticks: Ints) -> Matrix:
        """A cubic trend, and each wave with room to drift in size and phase."""
        elapsed = ticks - ticks.min()
        time = (2 * elapsed / max(elapsed.max(), 1) - 1).astype(np.float32)
        turns = np.multiply.outer(self.waves, elapsed)
        angles = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        waves = np.concatenate([np.sin(angles), np.cos(angles)])
        return np.vstack([time, time * time, time * time * time, waves, waves * time])

    def phases(self, ticks: Ints) -> tuple[Ints, ...]:
        return tuple(ticks % p for p in self.periods if p * (_FEWEST_REPEATS - 1) <= len(ticks))


def find_cycles(residual: Matrix, ticks: Ints, stride: int) -> Cycles:
    """The cycles left in residuals, pooled over entities. Waves come first, as they cost less."""
    # After a long silence the grid would be mostly empty, so only its end is searched.
    start = max(ticks.min(), ticks.max() - 4 * stride * len(ticks))
    recent = ticks >= start
    grid = np.stack([np.bincount(ticks[recent] - start, row[recent]) for row in residual])
    size = 2 << (grid.shape[1] - 1).bit_length()
    spectrum = np.fft.rfft(grid.astype(np.float32), size)
    power = (spectrum.real**2 + spectrum.imag**2).sum(axis=0).astype(np.float64)
    waves = _waves(power[: size // (2 * stride) + 1], size / grid.shape[1])
    periods = () if 0 < len(waves) <= _MOST_WAVES // 2 else _period(power, grid)
    return Cycles(tuple(peak / size for peak in waves[: _MOST_WAVES // 2]), periods)


def _waves(power: Floats, padding: float) -> list[float]:
    """Where the spectrum has sharp peaks, highest first, in fractional bins."""
    width = int(_BAND * padding)
    bands = len(power) // width
    if not bands:
        return []
    medians = np.sort(power[: bands * width].reshape(bands, width))[:, width // 2]
    background = np.interp(np.arange(len(power)), (np.arange(bands) + 0.5) * width, medians)
    height = power * np.log(2) / (background + 1e-6 * power.mean() + 1e-30)
    height[: int(2 * padding)] = 0
    mirrored = np.sqrt(np.concatenate([power, power[-2:-1]]))
    peaks: list[float] = []
    while len(peaks) <= _MOST_WAVES // 2 and height.max() > np.log(len(power)) + _CHANCE + 2:
        top = int(height.argmax())
        left, middle, right = mirrored[top - 1 : top + 2]
        bend = 2 * middle - left - right
        peaks.append(top + float(np.clip((right - left) / (2 * bend), -1, 1)) if bend > 0 else top)
        # A peak's side lobes fall as the square of the distance from it.
        distance = np.abs(np.arange(len(power)) - top) / padding
        height[(distance < 1.5) | (power * distance**2 < 0.4 * power[top])] = 0
    return peaks


def _period(power: Floats, grid: Floats) -> tuple[int, ...]:
    """The whole number of ticks at whose multiples the residuals repeat, if there is one."""
    span = grid.shape[1]
    squares = (grid * grid).sum(axis=0)
    periods = np.arange(2, span // _FEWEST_REPEATS + 1)
    if not len(periods) or not squares.any():
        return ()
    repeats = (span - 1) // periods
    starts = np.cumsum(repeats) - repeats
    multiples = np.arange(repeats.sum()) - np.repeat(starts, repeats) + 1
    covariance = np.fft.irfft(power)
    agreement = np.add.reduceat(covariance[multiples * np.repeat(periods, repeats)], starts)
    pairs = repeats * (span - periods * (repeats + 1) / 2)
    # Bennett's bound, since a few spikes agree by chance far more often than a normal tail says.
    jump = (squares * squares).sum() / squares.sum()
    expected = pairs * (squares.mean() / jump) ** 2
    excess = np.maximum(agreement, 0) / jump
    surprise = (expected + excess) * np.log1p(excess / expected) - excess
    best = int(surprise.argmax())
    return (int(periods[best]),) if surprise[best] > np.log(len(periods)) + _CHANCE else ()
