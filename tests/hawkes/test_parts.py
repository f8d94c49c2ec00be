"""The counting, the solver and the simulator, against direct or independent answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from streamd.errors import UserError
from streamd.hawkes import index as index_module
from streamd.hawkes.design import Design
from streamd.hawkes.fitting import fit
from streamd.hawkes.index import AlarmIndex, count_between
from streamd.hawkes.log import AlarmLog
from streamd.hawkes.simulation import Trigger, simulate
from streamd.hawkes.solver import Mixture

SORTED = st.lists(st.integers(0, 40), max_size=25).map(lambda v: np.array(sorted(v), np.int64))
OFFSETS = st.sets(st.integers(-15, 15), min_size=2).map(lambda v: np.array(sorted(v)))


@given(SORTED, SORTED, OFFSETS)
def test_counts_equal_a_comparison_of_every_pair(keys, queries, offsets) -> None:
    delay = queries[:, None] - keys
    bins = (offsets[:-1, None, None] < delay) & (delay <= offsets[1:, None, None])
    assert np.array_equal(count_between(keys, queries, offsets), bins.sum(axis=2))


@pytest.mark.parametrize("seed", range(5))
def test_the_solver_matches_a_general_optimiser(seed: int) -> None:
    rng = np.random.default_rng(seed)
    terms = rng.exponential(size=(12, 300)) * (rng.random((12, 300)) < rng.random((12, 1)))
    terms[0], terms[5] = 0.5, terms[4] * rng.uniform(0.95, 1.05, 300)

    def loss(counts):
        rate = counts @ terms
        return counts.sum() - np.log(rate).sum(), 1 - terms @ (1 / rate)

    best = minimize(loss, np.full(12, 25.0), jac=True, bounds=[(1e-9, None)] * 12, tol=1e-12)
    assert Mixture.of(terms).fitted().log_likelihood == pytest.approx(-best.fun, abs=0.01)


def test_exposure_counts_watched_time_on_each_neighbour() -> None:
    spans, links = [(0, 13), (15, 100)], [("x", "y"), ("z", "x"), ("y", "x"), ("x", "x")]
    log = AlarmLog.of([10, 99], ["a", "a"], ["x", "y"], spans=spans, links=links)
    exposure = Design(log, 1.0, 8.0).windows(np.array([0.0, 2, 4, 8])).exposure[0]
    assert exposure.tolist() == [2 + 1, 1, 3, 2 * 2 + 1, 2 * 1, 2 * 3]


def test_hubs_lose_their_links_before_memory_runs_out(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(index_module, "MAX_ECHOES", 100)
    links = [(0, k) for k in range(1, 50)] + [(1, 2)]
    log = AlarmLog.of(range(12), [0] * 12, [0] * 10 + [1, 2], links=links)
    assert AlarmIndex(log, np.array([0.0, 1, 2])).neighbours.links.tolist() == [[1, 2]]


def test_simulated_children_have_the_stated_number_place_and_delay() -> None:
    triggers = [Trigger(0, 1, 0.5, 10.0, across=0.25), Trigger(1, 1, 0.4, (2.0, 4.0))]
    drawn = simulate([[0.02, 0, 0], [0, 0, 0]], triggers, 1e6, links=[(0, 1)], seed=1)
    log, child = drawn.log, np.flatnonzero(drawn.parent >= 0)
    delay, kind = log.time[child] - log.time[drawn.parent[child]], log.stream[drawn.parent[child]]

    assert (np.diff(log.time) >= 0).all()
    assert np.sum(log.stream == 0) == pytest.approx(20_000, rel=0.03)
    # Each child founds a line of 1 / (1 - 0.4) alarms.
    by_entity = np.bincount(log.entity[child], minlength=3)
    assert by_entity == pytest.approx([10_000 / 0.6, 5000 / 0.6, 0], rel=0.05)
    assert delay[kind == 0].mean() == pytest.approx(10, rel=0.03)
    assert (delay[kind == 1].min(), delay[kind == 1].max()) == pytest.approx((2, 4), abs=0.01)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: AlarmLog.of([1, 2], ["a"]), "equally long"),
        (lambda: AlarmLog.of([], []), "at least one alarm"),
        (lambda: AlarmLog.of([np.nan], ["a"]), "finite times"),
        (lambda: AlarmLog.of([1], ["a"], links=[1, 2, 3]), "links must be rows of two"),
        (lambda: AlarmLog.of([1], ["a"], spans=[(0, 5), (4, 9)]), "must not overlap"),
        (lambda: fit(AlarmLog.of([1], ["a"])), "no time at all"),
        (lambda: fit(AlarmLog.of([1, 2], [*"ab"]), level=0), "level must be"),
        (lambda: fit(AlarmLog.of([1, 2], [*"ab"]), tick_seconds=0), "must be positive"),
        (lambda: fit(AlarmLog.of([1, 2], [*"ab"]), required=[("a", "c")]), "named 'c'"),
        (lambda: fit(AlarmLog.of([0, 0.001, 1e17], [*"aba"])), "too long a time"),
        (lambda: simulate([0.1], [], 10), "each stream and entity"),
        (lambda: simulate([[0.1]], [], np.inf), "positive and finite"),
        (lambda: simulate([[0.1]], [], 10, links=[(0, 1)]), "links must join"),
        (lambda: simulate([[0.1]], [Trigger(0, 1, 0.5, 1.0)], 10), "must join streams"),
        (lambda: simulate([[0.1]], [Trigger(0, 0, -1, 1.0)], 10), "no negative"),
        (lambda: simulate([[1.0]], [Trigger(0, 0, 1000, 1.0)], 1000), "weaken its loops"),
    ],
)
def test_bad_input_names_its_fault(call, message: str) -> None:
    with pytest.raises(UserError, match=message):
        call()
