"""Forecasts are right, use only the past, and do not depend on how ticks are batched."""

import numpy as np
import pytest

from streamd.automata.forecast import Forecaster
from streamd.automata.fusion import Fusion
from streamd.automata.labelled import pair_machine
from streamd.events import Events
from streamd.symbols.build import build_evidence, evidence_of, recent_evidence
from streamd.timeline.window import Window
from tests.automata.processes import sticky

FITTED, TICKS = 10_000, 20_000
LABELS = np.array(["no", "yes"], dtype=object)


class Case:
    """Streams of two symbols, on which the forecaster of "y" is fitted up to `FITTED`."""

    def __init__(self, columns, lags, fusion=Fusion.POOLED):
        events = Events.from_columns({name: LABELS[row * 1] for name, row in columns.items()})
        self.window = Window.of(events, 1.0)
        self.past = build_evidence(self.window.between(0, FITTED))
        self.parents = [(s, lag, pair_machine(self.past, s, "y", lag)) for s, lag in lags.items()]
        self.forecaster = Forecaster(self.past, {"y": self.parents}, fusion)

    def advance(self, since, until=TICKS):
        start = since - self.forecaster.lookback_seconds
        recent = recent_evidence(self.window.between(0, until), self.past, start)
        return self.forecaster.advance(recent, since)["y"]


def noisy(row, lag, flips, seed):
    return np.roll(row, lag) ^ (np.random.default_rng(seed).random(len(row)) < flips)


@pytest.fixture(scope="module")
def coin():
    return np.random.default_rng(0).integers(2, size=TICKS)


@pytest.mark.parametrize("fusion", Fusion)
def test_a_delayed_copy(coin, fusion):
    y = noisy(coin, 5, 0.2, 1)
    case = Case({"x": coin, "y": y}, {"x": 5}, fusion)
    whole = case.advance(FITTED)
    assert whole.ticks == TICKS - FITTED
    assert whole.bits_saved / whole.ticks == pytest.approx(0.278, abs=0.02)
    for until in range(FITTED + 1, FITTED + 9):
        now, then = case.advance(FITTED, until), case.advance(until, until + 1)
        assert now.probabilities[LABELS[coin[until - 5]]] == pytest.approx(0.8, abs=0.02)
        assert then.surprise == pytest.approx(-np.log2(now.probabilities[LABELS[y[until]]]))


def test_batches_add_up(coin):
    y = noisy(coin, 3, 0.2, 1) | sticky(2, 0.9).sample(TICKS)
    case = Case({"x": coin, "y": y}, {"x": 3})
    cuts = [FITTED, FITTED + 1, FITTED + 700, 15_000, TICKS]
    parts = list(map(case.advance, cuts, cuts[1:]))
    whole = case.advance(FITTED)
    assert sum(part.ticks for part in parts) == whole.ticks
    assert sum(part.bits_saved for part in parts) == pytest.approx(whole.bits_saved)
    assert parts[-1].probabilities == pytest.approx(whole.probabilities)
    nothing_new = case.advance(TICKS)
    assert (nothing_new.surprise, nothing_new.ticks) == (None, 0)


def test_pooling_adds_independent_evidence_and_ignores_repeats(coin):
    a, b = noisy(coin, -1, 0.2, 1), noisy(coin, -1, 0.2, 2)
    columns = {"a": a, "again": a, "b": b, "y": coin}
    lags = dict.fromkeys(("a", "again", "b"), 1)
    pooled, averaged = (Case(columns, lags, fusion).advance(FITTED) for fusion in Fusion)
    # The two witnesses agree 68% of the time, and are then right 16 times in 17.
    assert pooled.bits_saved / pooled.ticks == pytest.approx(0.4605, abs=0.02)
    assert averaged.bits_saved / averaged.ticks < 0.41


def test_the_papers_fusion_weights_by_gamma(coin):
    columns = {"a": noisy(coin, -1, 0.1, 1), "b": noisy(coin, -1, 0.3, 2), "y": coin}
    case = Case(columns, {"a": 1, "b": 1}, Fusion.GAMMA)
    alone = [machine.predict(columns[name][-9:])[-1] for name, _, machine in case.parents]
    expected = np.average(alone, axis=0, weights=[machine.gamma for *_, machine in case.parents])
    assert list(case.advance(FITTED).probabilities.values()) == pytest.approx(expected, abs=1e-3)


def test_what_was_never_seen_is_a_finite_surprise(coin):
    y = np.roll(coin, 1)
    y[-1] ^= 1
    assert 8 < Case({"x": coin, "y": y}, {"x": 1}).advance(FITTED).surprise < 30


def test_an_alarm_as_the_parent_on_several_entities():
    rng = np.random.default_rng(0)
    rows = []
    for entity in "ab":
        alarm = rng.random(2000) < 0.1
        alarm[-2] = entity == "a"
        rows += [(t + 0.5, "alarm", None, entity) for t in np.flatnonzero(alarm)]
        rows += [(t, "y", LABELS[int(up)], entity) for t, up in enumerate(np.roll(alarm, 2))]
    evidence = evidence_of(Events.from_rows(rows), 1.0)
    parents = {"y": [("alarm", 2.0, pair_machine(evidence, "alarm", "y", 2.0))], "alarm": []}
    forecasts = Forecaster(evidence, parents).advance(evidence, 1000)
    assert list(forecasts) == ["y"]
    assert forecasts["y"].ticks == 2000
    assert forecasts["y"].probabilities["yes"] == pytest.approx(0.5, abs=0.01)


def test_no_targets(coin):
    evidence = evidence_of(Events.from_columns({"x": coin * 1.0}), 1.0)
    assert Forecaster(evidence, {}).advance(evidence, 0) == {}
