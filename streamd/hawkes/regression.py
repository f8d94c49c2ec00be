"""The rate of one alarm stream, and the tests of which other streams belong in it."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

import numpy as np

from streamd.arrays import Bools, Floats
from streamd.hawkes.background import Background, scaled
from streamd.hawkes.design import Design, Windows
from streamd.hawkes.solver import Mixture

BACKGROUND = -1
"""The owner of background terms. Stream s owns its kernel, and `slow(s)` its slow terms."""
MAX_EVENTS = 20_000
"""A busier target is thinned at random, which scales its rate and changes nothing else."""
SHORTLIST = 16
MAX_ROUNDS = 4
KEEP_LEVEL = 0.01
"""A source that predicts at this level stays in the rate, whether or not it is a link."""
TRIVIAL_NATS = 3.0


def slow(stream: int) -> int:
    return -2 - stream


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
        return Mixture.of(np.vstack([shared, busy]), BACKGROUND)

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
    ) -> tuple[Mixture, dict[int, Test]]:
        """The rate with the sources that predict the target, each tested given the others."""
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
            fit = fit.minus(owned(fit, idle)).fitted()
        tests = {}
        for source in sorted(self.sources(fit), key=lambda s: fit.most_lost(fit.owner == s)):
            test = self.test(fit, source)
            if test.plain <= max(KEEP_LEVEL, level) or source in required:
                tests[source] = test
            else:
                fit = fit.minus(owned(fit, [source])).fitted()
        return fit, tests

    def sources(self, fit: Mixture) -> list[int]:
        return [s for s in np.unique(fit.owner).tolist() if s >= 0 and s != self.target]

    def test(self, fit: Mixture, source: int) -> Test:
        """Whether a source in the fit tells more than the rest of it, and than an episode would.

        In an episode, such as a burst of trouble on one device, all alarms come more often and
        in no order. A source's alarm then says as much when it follows the target as when it
        precedes it, and as much as any other alarm. The second test grants all of that.
        """
        design = self.design
        rest = fit.minus(fit.owner == source).fitted()
        if fit.log_likelihood - rest.log_likelihood < TRIVIAL_NATS:
            return Test(1.0, 1.0)
        shapes = scaled(
            design.shapes @ self.counts(source, design.before),
            design.shapes @ design.before.exposure[source],
        )
        plain = p_value(rest, shapes)
        if plain > KEEP_LEVEL:
            return Test(plain, plain)
        everything = design.index.any
        episodes = scaled(
            self.counts(everything, design.before)
            + design.mirrored(self.counts(source, design.after)),
            design.before.exposure[everything] + design.mirrored(design.after.exposure[source]),
        )
        return Test(plain, max(plain, p_value(rest.plus({BACKGROUND: episodes}).fitted(), shapes)))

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

    def _shortlist(self, fit: Mixture, tried: Bools, level: float) -> list[int]:
        if tried.all():
            return []
        design = self.design
        promise = design.promise(self.events.keys, fit.rate, design.before, design.shapes)
        # The promise ignores what a refit would free, so the bar is well below significance.
        bar = 0.35 * math.log(len(design.shapes) / level)
        ranked = np.argsort(np.where(tried, 0, -promise), kind="stable")[:SHORTLIST]
        return [s for s in ranked.tolist() if not tried[s] and promise[s] > bar]


def owned(fit: Mixture, streams: list[int]) -> Bools:
    return np.isin(fit.owner, [*streams, *map(slow, streams)])


def p_value(null: Mixture, candidates: Floats) -> float:
    """The likelihood-ratio test of adding the best of some terms, allowing for the choice."""
    gain = null.plus({BACKGROUND: candidates[[_best(null, candidates)]]}).fitted().log_likelihood
    gain -= null.log_likelihood
    tail = 0.5 * math.erfc(math.sqrt(max(gain, 0.0)))
    # Neighbouring shapes overlap, so they count for less than one try each.
    return min(1.0, max(tail * max(1.0, 0.7 * len(candidates)), 1e-300))


def _best(null: Mixture, candidates: Floats) -> int:
    """The term that gains most when it is blended with the whole of a fitted rate."""
    excess = candidates * (len(null.rate) / null.rate) - 1
    blend = np.full((len(candidates), 1), 0.01)
    for _ in range(8):
        blend = 1 - (1 - blend) * np.mean(1 / (1 + blend * excess), axis=1, keepdims=True)
        blend = np.minimum(blend, 1 - 1e-9)
    return int(np.log1p(blend * excess).sum(axis=1).argmax())
