"""Influence as the daemon keeps it: every tick once, and equal to that of a file."""

import json

import numpy as np
import pytest

from streamd import simulate
from streamd.config.influence import InfluenceSettings
from streamd.diagnose.monitor import Monitor
from streamd.diagnose.trace import trace_influence
from streamd.events import Events
from streamd.influence.predictors import Predictor
from streamd.influence.study import InfluenceOptions
from streamd.timeline.window import Window
from tests.diagnose.feeds import TICK, coins, copy_of, network_at, statuses, until, window_of

PAIR = "a", "b"


@pytest.fixture(scope="module")
def window():
    rng = np.random.default_rng(0)
    a = coins(rng, 1200)
    b = np.where(rng.random(1200) < 0.02, -1, copy_of(rng, a, lag=3))
    return statuses(a=a, b=b, c=copy_of(rng, b % 2, lag=2))


def adopted(window, tick, monitor=None):
    monitor = monitor or Monitor()
    monitor.adopt(network_at(window, tick))
    return monitor


@pytest.mark.parametrize("predictor", list(Predictor))
def test_a_refresh_agrees_with_the_trace_of_the_same_events(window, predictor):
    options, network = InfluenceOptions(predictor), network_at(window, 1200)
    time, bits = trace_influence(window, network.evidence, *PAIR, options=options)
    found = adopted(window, 1200, Monitor(options)).report().influence[PAIR]
    assert found.latest_bits == pytest.approx(bits[-1])
    assert found.total_bits == pytest.approx(bits.sum())
    assert found.bits == pytest.approx(bits[-512:], abs=1e-6)
    assert (found.time == time[-512:]).all()
    assert found.regret_bits > 0


def test_each_tick_counts_once_whatever_the_order_of_calls(window):
    monitor, totals = adopted(window, 600), []
    calls = [601, 602, -640, 620, 650, 650, 800, -700, 750, 801, "restart", -780, 1100, -1100, 1200]
    for call in calls:
        if call == "restart":
            saved, monitor = json.dumps(monitor.state(), allow_nan=False), Monitor()
            monitor.restore(json.loads(saved))
            assert json.dumps(monitor.state()) == saved
            continue
        if call < 0:
            adopted(window, -call, monitor)
        else:
            monitor.advance(until(window, call), live=True)
        totals.append(monitor.report().influence[PAIR].total_bits)
    found, whole = (each.report().influence[PAIR] for each in (monitor, adopted(window, 1200)))
    assert totals == sorted(totals)
    assert (found.total_bits, found.latest_bits) == pytest.approx(
        (whole.total_bits, whole.latest_bits)
    )
    assert found.bits == pytest.approx(whole.bits)


def test_a_report_does_not_change_afterwards(window):
    monitor = adopted(window, 600)
    early = monitor.report().influence[PAIR]
    before = early.bits.copy()
    monitor.advance(window, live=True)
    assert (early.bits == before).all()


def test_watched_pairs_are_given_the_other_parents_or_what_is_named(window):
    def mean_bits(**watch):
        watched = [{"source": "a", "target": "c", **watch}, {"source": "absent", "target": "c"}]
        monitor = Monitor(InfluenceSettings(watch=watched).options())
        influence = adopted(window, 1200, monitor).report().influence
        assert set(influence) == {PAIR, ("b", "c"), ("a", "c")}
        return influence["a", "c"].bits.mean()

    assert mean_bits(given=[]) == pytest.approx(0.18, abs=0.06)
    assert max(mean_bits(), mean_bits(given="b"), mean_bits(given=[], lag="10s")) < 0.03


def test_forecasts_have_skill(window):
    monitor = adopted(window, 600)
    monitor.advance(window, live=True)
    forecast = monitor.report().forecasts["b"]
    assert sum(forecast.probabilities.values()) == pytest.approx(1)
    assert forecast.skill_bits == pytest.approx(0.39, abs=0.1)


def test_entities_pool_their_evidence_and_add_their_influence():
    rng, rows = np.random.default_rng(1), []
    for entity in range(30):
        a = coins(rng, 80)
        for name, codes in ("a", a), ("b", copy_of(rng, a)):
            rows += [(t * TICK, name, "xy"[code], f"host{entity}") for t, code in enumerate(codes)]
    window = Window.of(Events.from_rows(rows), TICK)
    monitor = adopted(window, 60)
    monitor.advance(window, live=True)
    assert monitor.report().influence[PAIR].bits[-20:].mean() == pytest.approx(30 * 0.39, rel=0.2)


def gauge_and_alarm():
    rng = np.random.default_rng(2)
    load = rng.normal(size=3000)
    rows = [(t * TICK, "load", value) for t, value in enumerate(load)]
    rows += [((t + 2.5) * TICK, "overload") for t in np.flatnonzero(load[:-3] > 1)]
    return Events.from_rows(rows), TICK


FEEDS = {
    "gauge and alarm": gauge_and_alarm,
    "alarms": lambda: (simulate.alarms(0, streams=4, entities=10, days=20).events, 1.0),
    "sequences": lambda: ((s := simulate.agdes(0, streams=4, ticks=1500)).events, s.tick_seconds),
}


@pytest.mark.parametrize("feed", FEEDS)
def test_every_kind_of_edge_has_influence_that_adds_up(feed):
    window = Window.of(*FEEDS[feed]())
    end = round(window.end_time / window.tick_seconds)
    middle = end - round((window.end_time - window.start_time) / window.tick_seconds / 4)
    network = network_at(window, middle)
    stepped, at_once = Monitor(), Monitor()
    stepped.adopt(network)
    at_once.adopt(network)
    before = stepped.report().influence
    for tick in (middle + 1, (middle + end) // 2, end):
        stepped.advance(until(window, tick), live=True)
    at_once.advance(window, live=True)
    assert network.edges
    assert set(before) == set(network.by_pair)
    for pair, after in stepped.report().influence.items():
        assert 0 < before[pair].total_bits < after.total_bits
        assert after.total_bits == pytest.approx(at_once.report().influence[pair].total_bits, 0.01)
    total = {pair: each.total_bits for pair, each in stepped.report().influence.items()}
    stepped.adopt(network)
    assert {pair: each.total_bits for pair, each in stepped.report().influence.items()} == total


def test_nothing_to_monitor():
    monitor, window = Monitor(), window_of(flat=np.ones(50))
    monitor.advance(window, live=True)
    for tick in (0, 1, 30):
        adopted(window, tick, monitor).advance(window, live=True)
    assert monitor.report() == Monitor().report()
