"""Exact values, and identities from the paper."""

import itertools

import networkx as nx
import numpy as np
import pytest

from streamd.automata.graphs import closed_class
from streamd.automata.machines import PFSA, XPFSA
from streamd.automata.operations import distance, projective, synchronous
from streamd.errors import UserError
from tests.automata import processes as known


def random_pfsa(seed: int, states: int = 4, size: int = 2) -> PFSA:
    rng = np.random.default_rng(seed)
    table = rng.integers(states, size=(states, size))
    table[:, 0] = np.roll(np.arange(states), -1)
    return PFSA.of(table, rng.dirichlet(np.full(size, 3), states))


@pytest.mark.parametrize(
    ("machine", "gamma"),
    [
        (known.copier(known.COIN, 0.6), 0.278072),
        (known.copier(known.uniform(4), 0.6), 0.321610),
        (known.ODD_RUN, 0.381974),
    ],
)
def test_exact_gamma(machine, gamma):
    assert machine.gamma == pytest.approx(gamma, abs=1e-6)
    assert machine.gamma_interval == (machine.gamma, machine.gamma)


@pytest.mark.parametrize(("machine", "bits"), [(known.EVEN, 2 / 3), (known.SWAP, 0.64341)])
def test_exact_entropy_rate(machine, bits):
    assert machine.entropy_rate == pytest.approx(bits, abs=1e-5)


def test_stationary_distribution_of_a_cycle_with_a_way_in():
    cycle = PFSA.of([[1, 1], [2, 0], [0, 1]], [[1, 0], [1, 0], [0, 1]])
    assert cycle.stationary.tolist() == pytest.approx([0, 0.5, 0.5])


@pytest.mark.parametrize("seed", range(20))
def test_closed_class_is_an_attracting_component(seed):
    table = np.random.default_rng(seed).integers(12, size=(12, 2), dtype=np.int32)
    graph = nx.DiGraph([(state, after) for state in range(12) for after in table[state].tolist()])
    assert set(closed_class(table).tolist()) in list(nx.attracting_components(graph))


@pytest.mark.parametrize("machine", [known.EVEN, known.SWAP, random_pfsa(1)])
def test_likelihood_is_the_sum_over_starting_states(machine):
    for word in itertools.product((0, 1), repeat=5):
        states, chances = np.arange(machine.size), machine.stationary
        for symbol in word:
            states, chances = machine.next[states, symbol], chances * machine.emit[states, symbol]
        assert 2 ** machine.log_likelihood(word) == pytest.approx(chances.sum())


def test_likelihood_starts_afresh_after_a_missed_sample():
    parts = known.SWAP.log_likelihood([0, 0, 1]) + known.SWAP.log_likelihood([1, 0])
    assert known.SWAP.log_likelihood([0, 0, 1, -1, 1, 0]) == pytest.approx(parts)


def test_samples_have_the_entropy_rate_and_follow_the_seed():
    row = known.SWAP.sample(100_000, seed=3)
    assert -known.SWAP.log_likelihood(row) / len(row) == pytest.approx(0.64341, abs=0.01)
    assert np.array_equal(row, known.SWAP.sample(100_000, seed=3))
    assert not np.array_equal(row, known.SWAP.sample(100_000, seed=4))


def test_forecast_averages_over_the_states_that_the_source_leaves_open():
    odd = 0.7 / 1.7
    expected = [odd * 0.9 + (1 - odd) * 0.2, (1 - odd) * 0.9 + odd * 0.2, 0.2, 0.9]
    assert known.ODD_RUN.predict([1, 0, 1])[:, 1] == pytest.approx(expected)


@pytest.mark.parametrize("seed", range(5))
def test_composition_identities(seed):
    driver, other = random_pfsa(seed), random_pfsa(seed + 50, states=3)
    both, projected = synchronous(driver, other), projective(driver, other)
    assert distance(both, driver) < 1e-9
    assert both.entropy_rate == pytest.approx(driver.entropy_rate)
    assert projective(driver, driver).emit == pytest.approx(driver.emit)
    assert projective(projected, other).emit == pytest.approx(projected.emit)
    assert projected.weight == pytest.approx(projected.stationary)


def test_stream_run_weights_converge_to_the_projected_distribution():
    driver, other = random_pfsa(7), random_pfsa(8, states=3)
    table, visits, state = other.next.tolist(), np.zeros(3), 0
    for symbol in driver.sample(50_000).tolist():
        state = table[state][symbol]
        visits[state] += 1
    assert visits / 50_000 == pytest.approx(projective(driver, other).weight, abs=0.01)


def test_distance_is_the_largest_difference_at_any_word():
    first, second = random_pfsa(1), random_pfsa(2, states=3)
    words = [word for n in range(6) for word in itertools.product((0, 1), repeat=n)]
    gaps = [np.abs(first.predict(word)[-1] - second.predict(word)[-1]).max() for word in words]
    assert distance(first, second, 5) == distance(second, first, 5) == pytest.approx(max(gaps))


def test_distance_skips_impossible_words():
    otherwise_even = PFSA.of([[0, 1], [1, 0]], known.EVEN.emit)
    assert distance(known.EVEN, otherwise_even) == 0
    assert distance(known.EVEN, known.COIN) == 0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: PFSA.of([[0, 2]], [[0.5, 0.5]]), "states from 0 to 0"),
        (lambda: PFSA.of([[0, 0]], [[0.5, 0.6]]), "probability distribution"),
        (lambda: PFSA.of([[0, 0]], [[1.0]]), "one probability for each"),
        (lambda: PFSA.of([], []), "row for each state"),
        (lambda: XPFSA.of([[0, 0, 0]], [[1.0]], known.COIN), "same alphabet"),
        (lambda: known.COIN.log_likelihood([0, 2]), "from 0 to 1"),
        (lambda: known.COIN.sample(-1), "length"),
        (lambda: distance(known.COIN, known.uniform(3)), "same alphabets"),
        (lambda: synchronous(random_pfsa(0, 70), random_pfsa(1, 70)), "at most 4096"),
    ],
)
def test_mistakes_are_named(call, message):
    with pytest.raises(UserError, match=message):
        call()
