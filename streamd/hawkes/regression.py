"""The rate of one alarm stream, and the tests of which other streams belong in it."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from streamd.arrays import Bools, Floats
from streamd.hawkes.background import Background, scaled
from streamd.hawkes.design import Design, Windows
from streamd.hawkes.solver import BACKGROUND, Mixture, p_value

MAX_EVENTS = 20_000
"""A busier target is thinned at random, which scales its rate and changes nothing else."""
SHORTLIST = 16
MAX_ROUNDS = 4
EPISODE_LEVEL = 0.45
WAVE_LEVEL = 0.001
TELLING_NATS = 3.0


def slow(stream: int) -> int:
    """The owner of a stream's slow terms. The stream's own number owns its kernel."""
    return BACKGROUND - 1 - stream


@dataclass(frozen=True)
class Test:
    """The p-value of a source, before and after rival explanations are allowed for."""

    plain: float
    p_value: float


class Regression:
    """One target's alarms, with the terms that could explain them, and tests at some level."""

    def __init__(self, design: Design, target: int, level: float) -> None:
        self.design, self.target, self.level = design, target, level
        # A source that gains less than this cannot pass, which spares most of them a test.
        self.least_nats = math.log(len(design.shapes) / level) - 3.5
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
        busy = self.terms(design.index.any, design.lately)
        return Mixture.of(np.vstack([self._shared.terms(), busy]))

    def with_sources(self, fit: Mixture, sources: Iterable[int]) -> Mixture:
        """Refit with these streams too. The target itself stands for its own past."""
        design, blocks = self.design, {}
        for source in sources:
            blocks[source] = self.terms(source, design.before)
            stretch = design.lately if source == self.target else design.about
            blocks[slow(source)] = self.terms(source, stretch)
        return (fit.plus(blocks) if blocks else fit).fitted()

    def select(
        self, required: Collection[int], barred: Collection[int]
    ) -> tuple[Mixture, dict[int, float]]:
        """The rate with the sources that predict the target, and the p-value of each.

        Sources are tested weakest first, each given all that are left.
        """
        fit = self._grown(required, barred)
        p_values, episodic = {}, False
        for source in sorted(self.sources(fit), key=lambda s: fit.most_lost(fit.owner == s)):
            test = self.test(fit, source)
            if test.p_value <= self.level or source in required:
                p_values[source] = test.p_value
                continue
            fit = fit.minus(_owned(fit, [source]))
            if test.plain <= self.level and not episodic:
                # Where a rival wins, the other sources must beat the entity's general activity.
                episodic = True
                fit = fit.plus({BACKGROUND: self.terms(self.design.index.any, self.design.before)})
            fit = fit.fitted()
        return fit, p_values

    def sources(self, fit: Mixture) -> list[int]:
        return [s for s in np.unique(fit.owner).tolist() if s >= 0 and s != self.target]

    def test(self, fit: Mixture, source: int) -> Test:
        """Whether a source in the fit tells more than the rest of it, and than its rivals."""
        design = self.design
        rest = fit.minus(fit.owner == source).fitted()
        if fit.log_likelihood - rest.log_likelihood < self.least_nats:
            return Test(1.0, 1.0)
        counts = self.counts(source, design.before)
        shapes = design.shaped(counts, design.before.exposure[source])
        plain, best = p_value(rest, shapes)
        if plain > self.level:
            return Test(plain, plain)
        rivals = [*self._episodes(rest, source, best), *self._waves(source, counts, best)]
        if not rivals:
            return Test(plain, plain)
        strict, _ = p_value(rest.plus({BACKGROUND: np.vstack(rivals)}).fitted(), shapes)
        return Test(plain, max(plain, strict))

    def trimmed(self, fit: Mixture) -> Mixture:
        """Refit with each kernel cut one bin past its last telling one.

        Weights cannot be negative, so the noise in long, empty bins would only ever add.
        """
        telling, cut = fit.worth() > TELLING_NATS, np.zeros(len(fit.owner), bool)
        for stream in (self.target, *self.sources(fit)):
            for rows in np.flatnonzero(fit.owner == stream).reshape(self.design.index.sides, -1):
                cut[rows[np.flatnonzero(telling[rows]).max(initial=-2) + 2 :]] = True
        return fit.silenced(cut).fitted()

    def _episodes(self, rest: Mixture, source: int, shape: int) -> Iterator[Floats]:
        """Rivals, if the source shows any sign of following the target as well.

        In an episode, such as a burst of trouble on one device, all alarms come more often and
        in no order. The source then says as much after the target as before it, and no more
        than any other alarm. What it says beyond that afterwards may be the target's own doing.
        """
        design, anything = self.design, self.design.index.any
        later = design.mirrored(self.counts(source, design.after))
        exposure = design.mirrored(design.after.exposure[source])
        if p_value(rest, design.shaped(later, exposure)[[shape]])[0] <= EPISODE_LEVEL:
            earlier = self.counts(anything, design.before)
            yield scaled(later + earlier, exposure + design.before.exposure[anything])
            yield scaled(later, exposure)

    def _waves(self, source: int, counts: Floats, shape: int) -> Iterator[Floats]:
        """Rivals, if the target also follows the source's alarms on unrelated entities.

        A storm or a job that sweeps the fleet may reach one stream before another. The source
        then says as much from any entity as from the target's own.
        """
        design, share, entities = self.design, self._shared.share, len(self.design.log.entities)
        if entities == 1:
            return
        anywhere = self._shared.anywhere(source)
        bins = design.shapes[shape].reshape(-1, len(anywhere)).max(axis=0, keepdims=True)
        elsewhere = bins @ (anywhere - counts.reshape(-1, *anywhere.shape).sum(axis=0))
        exposure = design.before.exposure[source, : len(anywhere)]
        steady = Mixture.of(share[None] / design.log.seconds)
        if p_value(steady, scaled(share * elsewhere, bins @ exposure))[0] <= WAVE_LEVEL:
            yield scaled(share * anywhere, exposure)
            yield scaled(anywhere / entities, exposure)

    @cached_property
    def _shared(self) -> Background:
        return Background(self.design.index, self.onsets, self.events)

    def _grown(self, required: Collection[int], barred: Collection[int]) -> Mixture:
        """The fit with every source that shows some promise, taken a shortlist at a time."""
        fit = self.with_sources(self.background(), [self.target, *required])
        tried = np.zeros(self.design.index.any, bool)
        tried[[self.target, *required, *barred]] = True
        for _ in range(MAX_ROUNDS):
            shortlist = self._shortlist(fit, tried)
            if not shortlist:
                break
            tried[shortlist] = True
            fit = self.with_sources(fit, shortlist)
            idle = [s for s in shortlist if fit.most_lost(fit.owner == s) < self.least_nats]
            fit = fit.minus(_owned(fit, idle)).fitted()
            if idle == shortlist:
                break
        return fit

    def _shortlist(self, fit: Mixture, tried: Bools) -> list[int]:
        if tried.all():
            return []
        design = self.design
        promise = design.promise(self.events.keys, fit.rate, design.before, design.shapes)
        # The promise ignores what a refit would free, so the bar is well below significance.
        bar = 0.6 * self.least_nats
        ranked = np.argsort(np.where(tried, 0, -promise), kind="stable")[:SHORTLIST]
        return [s for s in ranked.tolist() if not tried[s] and promise[s] > bar]


def _owned(fit: Mixture, streams: list[int]) -> Bools:
    return np.isin(fit.owner, [*streams, *map(slow, streams)])
