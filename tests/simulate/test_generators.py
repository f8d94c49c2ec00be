from functools import partial

import networkx as nx
import numpy as np
import pytest
from scipy import stats

from streamd import simulate
from streamd.errors import UserError
from streamd.network.infer import infer_network
from streamd.simulate import APPEARS, VANISHES, Fault, Service
from streamd.simulate.machines import Size
from streamd.symbols.build import evidence_of

SMALL = {
    "agdes": partial(simulate.agdes, ticks=100, noise=0.1, noise_kind="insert-delete"),
    "alarms": partial(simulate.alarms, days=3),
    "service": partial(simulate.service, ticks=100),
    **{
        name: partial(simulate.sampled, ticks=100, entities=2, **family)
        for name, family in simulate.FAMILIES.items()
    },
}


def column(simulation, name, field="value"):
    events = simulation.events
    return getattr(events, field)[events.stream == list(events.streams).index(name)]


@pytest.mark.parametrize("generate", SMALL.values(), ids=SMALL)
def test_a_seed_fixes_events_that_are_in_time_order(generate):
    first, again, other = generate(1), generate(1), generate(2)
    assert first.truth == again.truth
    for field in "time", "stream", "entity", "value":
        assert np.array_equal(getattr(first.events, field), getattr(again.events, field))
    assert not np.array_equal(first.events.value, other.events.value)
    assert np.isfinite(first.events.value).all() and (np.diff(first.events.time) >= 0).all()


def test_least_squares_finds_exactly_the_stated_links_and_lags():
    simulation = simulate.sampled(3, streams=8, edges=10)
    names, values = simulation.events.streams, simulation.events.value.reshape(-1, 8)
    values = values - values.mean(axis=0)
    past = np.hstack([values[3 - lag : -lag] for lag in (1, 2, 3)])
    weights = np.linalg.lstsq(past, values[3:])[0].reshape(3, 8, 8)
    found = {
        (names[source], names[target]): 10.0 * (lag + 1)
        for lag, source, target in np.argwhere(np.abs(weights) > 0.08)
        if source != target
    }
    assert found == simulation.lags


def test_a_spread_link_leaves_the_mean_alone():
    simulation = simulate.sampled(streams=2, shapes=["spread"], lags=(1, 1), memory=(0, 0))
    ((source, target),) = simulation.truth
    cause, effect = column(simulation, source)[:-1], column(simulation, target)[1:] - 100
    assert (
        abs(np.corrcoef(cause, effect)[0, 1])
        < 0.05
        < 0.2
        < abs(stats.spearmanr(cause, effect**2)[0])
    )


def test_troubles_show_in_the_samples():
    def calm(**trouble):
        return simulate.sampled(streams=6, edges=0, memory=(0, 0), **trouble)

    assert len(calm(missed=0.2).events) == pytest.approx(24_000, rel=0.02)
    assert np.diff(calm(outages=3).events.time).max() > 100
    assert stats.kurtosis(calm(heavy_tails=True).events.value) > 3
    for trouble in {"cycle": 2}, {"jobs": 6}, {"shifts": 12}:
        shared = np.corrcoef(calm(**trouble).events.value.reshape(-1, 6).T)
        assert np.abs(shared - np.eye(6)).max() > 0.2
    assert (np.diff(column(calm(kinds=["counter"]), "s0")) >= 0).all()


def test_service_does_not_depend_on_the_chunks():
    design = {"changes": range(70, 10**12, 50), "faults": [Fault("queue.depth", 90)]}
    feed = Service(5, start=1000, **design)
    chunks = [feed.draw(ticks).events for ticks in (1, 69, 3, 127)]
    whole = simulate.service(5, start=1000, ticks=200, **design).events
    assert np.array_equal(np.concatenate([chunk.value for chunk in chunks]), whole.value)
    assert np.array_equal(np.concatenate([chunk.time for chunk in chunks]), whole.time)
    assert feed.time == 3000


def test_the_services_links_are_found_in_600_ticks_before_and_after_the_change():
    feed = Service(changes=[600])
    for present, absent in (VANISHES, APPEARS), (APPEARS, VANISHES):
        chunk = feed.draw(600)
        assert present in chunk.truth and absent not in chunk.truth
        assert set(infer_network(evidence_of(chunk.events, 10.0)).by_pair) == chunk.truth


def test_a_fault_reaches_only_what_lies_downstream():
    calm, hurt = simulate.service(), simulate.service(faults=[Fault("db.latency_ms", 100)])
    moved = {n for n in calm.events.streams if (column(calm, n) != column(hurt, n)).any()}
    assert moved == nx.descendants(nx.DiGraph(calm.truth), "db.latency_ms") | {"db.latency_ms"}


def test_each_alarms_root_is_an_earlier_cause_on_a_connected_topology():
    simulation = simulate.alarms(2, days=5)
    events, roots = simulation.events, simulation.roots
    graph, names = nx.DiGraph(simulation.truth), np.array(events.streams)
    caused = roots != np.arange(len(roots))
    assert 0.2 < caused.mean() < 0.8 and (roots[roots] == roots).all()
    assert (events.time[roots] <= events.time).all() and (events.time < events.value).all()
    pairs = zip(names[events.stream[roots[caused]]], names[events.stream[caused]], strict=True)
    assert all(nx.has_path(graph, *pair) for pair in set(pairs))
    assert (events.entity[roots] != events.entity).any()
    assert nx.node_connected_component(nx.Graph(simulation.links), "device-00") == set(
        events.entities
    )


@pytest.mark.parametrize("seed", range(10))
def test_agdes_graphs_are_acyclic_and_no_stream_is_predictable(seed):
    simulation = simulate.agdes(seed, streams=7, density=0.4, ticks=300, strength=0.9)
    assert len(simulation.truth) == 8 and nx.is_directed_acyclic_graph(nx.DiGraph(simulation.truth))
    for name in simulation.events.streams:
        windows = np.lib.stride_tricks.sliding_window_view(column(simulation, name)[20:], 30)
        assert len(np.unique(windows, axis=0)) > 30


@pytest.mark.parametrize(("kind", "growth"), [("insert", 1), ("delete", -1), ("replace", 0)])
def test_observed_noise_has_exact_counts_and_propagated_noise_goes_further(kind, growth):
    chain = partial(simulate.agdes, 3, streams=2, ticks=500)
    clean, noisy = chain(), chain(noise=0.1, noise_kind=kind)
    for name in clean.events.streams:
        before, after = column(clean, name), column(noisy, name)
        count = round(0.1 * len(before))
        assert len(after) - len(before) == growth * count
        assert growth or np.count_nonzero(before != after) == count
    ((cause, effect),) = clean.truth
    passed_on = chain(noise=0.1, noise_kind=kind, propagate=True)
    assert np.array_equal(column(passed_on, cause), column(noisy, cause))
    assert not np.array_equal(column(passed_on, effect), column(noisy, effect))


def test_the_variants_remove_what_they_say():
    both, times, symbols = (
        simulate.agdes(1, streams=2, carrier=carrier) for carrier in ("both", "times", "symbols")
    )
    ((cause, effect),) = both.truth
    assert np.array_equal(both.events.time, times.events.time)

    def dependence(simulation):
        """p-values for: waits since the cause are exponential, and symbols are independent."""
        causes, effects = (column(simulation, name, "time") for name in (cause, effect))
        last = np.searchsorted(causes, effects) - 1
        waits = (effects - causes[last])[last >= 0][::10]
        table = stats.contingency.crosstab(
            column(simulation, cause)[last], column(simulation, effect)
        )
        timing = stats.kstest(waits, "expon", (0, np.diff(causes).mean())).pvalue
        return timing < 1e-3, stats.chi2_contingency(table.count).pvalue < 1e-3

    assert list(map(dependence, (both, times, symbols))) == [(1, 1), (1, 0), (0, 1)]


@pytest.mark.parametrize(
    ("generate", "design", "message"),
    [
        (simulate.sampled, {"streams": 3, "edges": 4}, "4 edges do not fit 3 streams"),
        (simulate.sampled, {"edges": 1, "feedback": 2}, "feedback on 2 links"),
        (simulate.sampled, {"lags": (5, 2)}, "lags: the least, 5, is above"),
        (simulate.sampled, {"kinds": ["dial"]}, "kinds must be some of"),
        (simulate.sampled, {"missed": float("nan")}, "missed must be from 0 to 1"),
        (simulate.sampled, {"ticks": 10**9}, "limit of 100,000,000 events"),
        (simulate.sampled, {"seed": -1}, "seed must be at least 0"),
        (simulate.service, {"faults": [Fault("moon", 1)]}, "a fault names 'moon'"),
        (simulate.alarms, {"days": 1e9}, "limit of"),
        (simulate.agdes, {"edges": 3, "density": 0.5}, "edges and density"),
        (simulate.agdes, {"transitions": Size(1, 1)}, "no randomness"),
        (simulate.agdes, {"states": Size(2, 2)}, "ignores its input"),
        (simulate.agdes, {"streams": 30, "density": 1.0}, "rates multiply along paths"),
    ],
)
def test_impossible_parameters_name_the_conflict(generate, design, message):
    with pytest.raises(UserError, match=message):
        generate(**design)
