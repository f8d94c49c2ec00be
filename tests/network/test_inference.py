"""The three methods together, under the operator's rules."""

import json

import msgspec
import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import false_discovery_control

from streamd import simulate
from streamd.config.settings import Settings
from streamd.diagnose.monitor import Monitor
from streamd.errors import UserError
from streamd.events import Events
from streamd.export.text import to_json
from streamd.network.control import q_values
from streamd.network.findings import Reason
from streamd.replay import replay
from tests.daemon.scripted import pieces

rng = np.random.default_rng(0)
A = rng.normal(size=2000)
CHAIN = {"a": A, "b": np.roll(A, 1) + rng.normal(size=2000)}
CHAIN |= {"c": np.roll(CHAIN["b"], 2) + rng.normal(size=2000), "flat": np.ones(2000)}
CHAIN |= {"new": np.where(np.arange(2000) > 1990, A, np.nan), "other": rng.normal(size=2000)}


def network(**rules):
    return replay([Events.from_columns(CHAIN)], 1, Settings(network=rules)).network


@settings(max_examples=50, deadline=None, derandomize=True)
@given(st.lists(st.floats(0, 1), min_size=1, max_size=20), st.integers(0, 50))
def test_q_values_agree_with_scipy(p_values, untested):
    expected = false_discovery_control(p_values + [1.0] * untested)[: len(p_values)]
    np.testing.assert_allclose(q_values(p_values, len(p_values) + untested), expected, atol=1e-300)


def test_every_pair_has_its_reason():
    found = network()
    assert list(found.graph().edges(data="lag_seconds")) == [("a", "b", 1), ("b", "c", 2)]
    assert found.explain("a", "b").reason is Reason.EDGE
    assert found.explain("a", "c").others == ("b",)
    assert found.explain("flat", "b").reason is Reason.CONSTANT
    assert found.explain("new", "b").reason is Reason.TOO_LITTLE_DATA
    with pytest.raises(UserError, match="'other'"):
        found.explain("othr", "b")


def test_links_can_be_forbidden_and_required_by_pattern():
    found = network(
        forbid=[{"source": "*", "target": "b"}], require=[{"source": "oth*", "target": "[bc]"}]
    )
    assert [(edge.pair, edge.required) for edge in found.edges] == [
        (("b", "c"), False),
        (("other", "c"), True),
    ]
    assert found.explain("a", "b").reason is Reason.FORBIDDEN


def test_the_network_does_not_depend_on_batches_or_earlier_refreshes():
    events = simulate.sampled(
        1, **{**simulate.FAMILIES["mixed"], "streams": 8, "ticks": 2000}
    ).events
    bounded = Settings(window={"ticks": 1200})
    whole, stepwise = replay([events], 10, bounded), replay(pieces(events, 37), 10, bounded)
    for count in (9000, 12_000, 15_000):
        stepwise.pipeline.infer(replay([events.take(slice(count))], 10, bounded).window)
    assert whole.network.edges
    assert stepwise.snapshot().document() == whole.snapshot().document()


def odd_feed(rng):
    ticks = int(rng.choice([1, 2, 20, 45, 300]))
    base, steps = rng.normal(size=ticks), np.arange(ticks)
    shapes = [
        base,
        np.roll(base, 1),
        steps % 7,
        steps**2,
        base * 1e300,
        base * 1e-300,
        np.where(steps % 6, np.nan, base),
        steps == ticks // 2,
        np.array([f"text {n}" for n in rng.integers(200, size=ticks)]),
        np.full(ticks, np.nan),
        np.full(ticks, None),
    ]
    entities, rows = int(rng.choice([1, 3, 40])), []
    for number in rng.choice(len(shapes), rng.integers(1, 7)):
        times = steps if rng.random() < 0.7 else np.sort(rng.uniform(0, ticks, ticks))
        name, owners = f"s{number}-{rng.integers(3)}", steps * entities // ticks
        rows += [
            (t, name, x, f"e{e}")
            for t, x, e in zip(times, shapes[number].tolist(), owners, strict=True)
        ]
    return Events.from_rows(rows).in_time_order()


@pytest.mark.parametrize("seed", range(60))
def test_degenerate_feeds_give_a_finite_network(seed):
    result = replay([odd_feed(np.random.default_rng(seed))], 1)
    document = json.loads(to_json(result.snapshot(monitored=True).document()))
    for *pair, edge in nx.node_link_graph(document, edges="edges").edges(data=True):
        assert 0 <= edge["gamma"] <= 1
        assert edge["bits"] >= 0
        assert edge["q_value"] <= 0.01
        assert result.network.explain(*pair).reason is Reason.EDGE
    state = result.pipeline.monitor.state()
    assert msgspec.json.decode(msgspec.json.encode(state)) == json.loads(json.dumps(state))
    first, *others = result.evidence.streams
    assert all(result.network.explain(first, other).reason in Reason for other in others)


@pytest.mark.parametrize("draw", [simulate.alarms, simulate.agdes])
def test_the_state_of_irregular_edges_fits_a_checkpoint(draw):
    simulation = draw(1, streams=4)
    result = replay([simulation.events], simulation.tick_seconds, links=simulation.links)
    totals = result.snapshot(monitored=True).report.influence
    state, restored = result.pipeline.monitor.state(), Monitor()
    restored.restore(msgspec.json.decode(msgspec.json.encode(state)))
    assert len(state["totals"]) == len(totals) > 0
    assert restored.state() == state
