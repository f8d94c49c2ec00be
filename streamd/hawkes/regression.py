"""The rate of one alarm stream, and the tests of which other streams belong in it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from streamd.arrays import Bools, Floats
from streamd.hawkes.background import Background, scaled
from streamd.hawkes.design import Design, Windows
from streamd.hawkes.solver import BACKGROUND, Mixture, p_value

MAX_EVENTS = 20_000
"""A busier target is thinned at random, which scales its rate and changes nothing else."""
SHORTLIST = 16
MAX_ROUNDS = 4
KEEP_LEVEL = 0.01
"""A source that passes at this level stays in the rate, even if it is too weak for a link."""
SIGN_LEVEL = 0.25
TRIVIAL_NATS = 3.0


def slow(stream: int) -> int:
    """The owner of a stream's slow terms. The stream's own number owns its kernel."""
    return BACKGROUND - 1 - stream


@dataclass(frozen=True)
class Test:
    """The p-value of a source, before and after episodes are allowed for."""

    plain: float
    p_value: float


class Regression:
    """One target's alarms, with the terms that could explain them."""

    def __init__(self, design: Design, target: int) -> None:
        self.design, self.target = design, target
        self.onsets = self.events = onsets = design.index.onsets(target)
        if len(onsets.keys) > MAX_EVENTS:
            chosen = np.random.default_rng(0).choice(len(onsets.keys), MAX_EVENTS, replace=False)
            self.events = onsets.take(np.sort(chosen))
        self.size = len(self.events.keys)
        self.thinning = len(onsets.keys) / max(self.size, 1)

    def counts(self, stream: int, windows: Windows) -> Floats:
        return self.design.index.counts(stream, self.events.keys, windows.offsets)

    def terms(self, stream: int, windows: Windows) -> Floats:
        return scaled(self.counts(stream, windows), windows.exposure[stream])

    def background(self) -> Mixture:
        """The rate given entities, storms, schedules and how busy each entity has been lately."""
        design = self.design
        shared = Background(design.index, self.onsets, self.events).terms()
        busy = self.terms(design.index.any, design.lately)
        return Mixture.of(np.vstack([shared, busy]))

    def with_sources(self, fit: Mixture, sources: Iterable[int]) -> Mixture:
        """Refit with these streams too. The target itself stands for its own past."""
        design, blocks = self.design, {}
        for source in sources:
            blocks[source] = self.terms(source, design.before)
            stretch = design.lately if source == self.target else design.about
            blocks[slow(source)] = self.terms(source, stretch)
        return (fit.plus(blocks) if blocks else fit).fitted()

    def select(
        self, required: Collection[int], barred: Collection[int], level: float
    ) -> tuple[Mixture, dict[int, float]]:
        """The rate with the sources that predict the target, and the p-value of each.

        Sources are tested weakest first, each given all that are left.
        """
        fit = self._grown(required, barred, level)
        p_values, episodic, keep = {}, False, max(KEEP_LEVEL, level)
        for source in sorted(self.sources(fit), key=lambda s: fit.most_lost(fit.owner == s)):
            test = self.test(fit, source)
            if test.p_value <= keep or source in required:
                p_values[source] = test.p_value
                continue
            fit = fit.minus(_owned(fit, [source]))
            if test.plain <= keep and not episodic:
                # Episodes explained this source, so the others must do better than they do.
                episodic = True
                fit = fit.plus({BACKGROUND: self.terms(self.design.index.any, self.design.before)})
            fit = fit.fitted()
        return fit, p_values

    def sources(self, fit: Mixture) -> list[int]:
        return [s for s in np.unique(fit.owner).tolist() if s >= 0 and s != self.target]

    def test(self, fit: Mixture, source: int) -> Test:
        """Whether a source in the fit tells more than the rest of it, and than an episode would.

        In an episode, such as a burst of trouble on one device, all alarms come more often and
        in no order. The source then follows the target as readily as it precedes it, and says no
        more than any other alarm. If it shows any sign of following, the test grants all that.
        """
        design, anything = self.design, self.design.index.any
        rest = fit.minus(fit.owner == source).fitted()
        if fit.log_likelihood - rest.log_likelihood < TRIVIAL_NATS:
            return Test(1.0, 1.0)
        shapes = design.shaped(self.counts(source, design.before), design.before.exposure[source])
        plain, best = p_value(rest, shapes)
        if plain > KEEP_LEVEL:
            return Test(plain, plain)
        later = design.mirrored(self.counts(source, design.after))
        exposure = design.mirrored(design.after.exposure[source])
        if p_value(rest, design.shaped(later, exposure)[[best]])[0] > SIGN_LEVEL:
            return Test(plain, plain)
        episodes = scaled(
            later + self.counts(anything, design.before),
            exposure + design.before.exposure[anything],
        )
        strict, _ = p_value(rest.plus({BACKGROUND: episodes}).fitted(), shapes)
        return Test(plain, max(plain, strict))

    def trimmed(self, fit: Mixture) -> Mixture:
        """Refit with each kernel cut one bin past its last telling one.

        Weights cannot be negative, so the noise in long, empty bins would only ever add.
        """
        terms = fit.terms.copy()
        counts = fit.counts.copy()
        for stream in (self.target, *self.sources(fit)):
            for rows in np.flatnonzero(fit.owner == stream).reshape(self.design.index.sides, -1):
                share = np.minimum(counts[rows, None] * terms[rows] / fit.rate, 1 - 1e-9)
                loss = -np.log1p(-share).sum(axis=1) - counts[rows]
                cut = rows[np.flatnonzero(loss > TRIVIAL_NATS).max(initial=-2) + 2 :]
                counts[0] += counts[cut].sum()
                terms[cut], counts[cut] = 0, 0
        return replace(fit, terms=terms, counts=counts).fitted()

    def _grown(self, required: Collection[int], barred: Collection[int], level: float) -> Mixture:
        """The fit with every source that shows some promise, taken a shortlist at a time."""
        fit = self.with_sources(self.background(), [self.target, *required])
        tried = np.zeros(self.design.index.any, bool)
        tried[[self.target, *required, *barred]] = True
        for _ in range(MAX_ROUNDS):
            shortlist = self._shortlist(fit, tried, level)
            if not shortlist:
                break
            tried[shortlist] = True
            fit = self.with_sources(fit, shortlist)
            idle = [s for s in shortlist if fit.most_lost(fit.owner == s) < TRIVIAL_NATS]
            fit = fit.minus(_owned(fit, idle)).fitted()
        return fit

    def _shortlist(self, fit: Mixture, tried: Bools, level: float) -> list[int]:
        if tried.all():
            return []
        design = self.design
        promise = design.promise(self.events.keys, fit.rate, design.before, design.shapes)
        # The promise ignores what a refit would free, so the bar is well below significance.
        bar = 0.35 * math.log(len(design.shapes) / level)
        ranked = np.argsort(np.where(tried, 0, -promise), kind="stable")[:SHORTLIST]
        return [s for s in ranked.tolist() if not tried[s] and promise[s] > bar]


def _owned(fit: Mixture, streams: list[int]) -> Bools:
    return np.isin(fit.owner, [*streams, *map(slow, streams)])
