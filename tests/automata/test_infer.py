"""Inference recovers known machines, and invents none."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamd.automata.graphs import closed_class
from streamd.automata.infer import infer_pfsa, infer_xpfsa
from streamd.automata.machines import PFSA
from streamd.automata.operations import distance
from streamd.errors import UserError
from tests.automata import processes as known
from tests.automata.processes import COIN, copier, run, uniform

SEEDS = range(4)


def recovered(source, truth, ticks, seed):
    return infer_xpfsa(*run(source, truth, ticks, seed), truth.next.shape[1], truth.emit.shape[1])


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    ("source", "truth"),
    [
        (COIN, copier(COIN, 0.6)),
        (uniform(4), copier(uniform(4), 0.6)),
        (uniform(64), copier(uniform(64), 0.6)),
        (known.MOSTLY_ONES, known.ODD_RUN),
        (known.sticky(3, 0.95), copier(known.sticky(3, 0.95), 0.6)),
        (COIN, known.delay_line(1)),
        (COIN, known.delay_line(4)),
    ],
    ids=["copy", "4 symbols", "64 symbols", "odd run", "persistent", "futures", "far futures"],
)
def test_crossed_machines(source, truth, seed):
    found = recovered(source, truth, 100_000, seed)
    assert found.size == truth.size
    assert found.gamma == pytest.approx(truth.gamma, abs=0.01)
    assert distance(found, truth, 2) < 0.06


@pytest.mark.parametrize("seed", SEEDS)
def test_an_effect_says_nothing_of_its_cause(seed):
    cause, effect = run(COIN, copier(COIN, 0.6), 100_000, seed)
    found = infer_xpfsa(effect, cause, 2, 2)
    assert (found.size, found.gamma, found.gamma_interval[0]) == (1, 0, 0)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize(
    "truth",
    [
        known.EVEN,
        known.SWAP,
        PFSA.of([[0, 1], [1, 2], [2, 0]], [[0.85, 0.15], [0.25, 0.75], [0.5, 0.5]]),
        PFSA.of([[1, 1], [2, 2], [0, 0]], [[1, 0], [1, 0], [0, 1]]),
        uniform(5),
    ],
    ids=["even", "swap", "rotation", "periodic", "independent"],
)
def test_own_machines(truth, seed):
    found = infer_pfsa(truth.sample(100_000, seed), truth.emit.shape[1])
    assert found.size == truth.size
    assert found.entropy_rate == pytest.approx(truth.entropy_rate, abs=0.01)
    assert distance(found, truth, 4) < 0.03


def test_random_machines():
    right = 0
    for seed in range(500, 600):
        source, truth = known.random_case(seed)
        found = recovered(source, truth, 100_000, seed)
        right += found.size == truth.size and abs(found.gamma - truth.gamma) <= 0.01
    assert right >= 95


@pytest.mark.parametrize(
    "process", [COIN, uniform(40), known.sticky(4, 0.97), known.independent(0.995, 0.005)]
)
def test_unrelated_streams_have_one_state(process):
    size = process.emit.shape[1]
    rows = [process.sample(8192, seed) for seed in range(101)]
    found = [infer_xpfsa(rows[0], row, size, size).size for row in rows[1:]]
    assert found.count(1) >= 96


def test_streams_that_barely_move_keep_their_gamma_but_prove_little():
    process = known.sticky(4, 0.995)
    cause, other = process.sample(3000, 0), process.sample(3000, 1)
    related = infer_xpfsa(cause, np.where(other < 2, cause, other), 4, 4)
    assert related.gamma > 0.2 and np.ptp(related.gamma_interval) > 0.25
    unrelated = [infer_xpfsa(cause, process.sample(3000, seed), 4, 4) for seed in range(1, 41)]
    assert sum(machine.gamma_interval[0] == 0 for machine in unrelated) >= 37


def test_the_state_is_unknown_after_a_missed_sample():
    cause, effect = run(known.MOSTLY_ONES, known.ODD_RUN, 100_000, 0)
    rng = np.random.default_rng(1)
    cause[rng.random(len(cause)) < 0.1] = effect[rng.random(len(effect)) < 0.1] = -1
    found = infer_xpfsa(cause, effect, 2, 2)
    assert found.emit == pytest.approx(known.ODD_RUN.emit, abs=0.01)
    assert found.weight == pytest.approx(known.ODD_RUN.weight, abs=0.005)


def test_no_word_spans_a_gap():
    # Nearly every symbol repeats the one before it, but across a gap.
    row = np.full(30_000, -1)
    row[::2] = np.repeat(COIN.sample(150), 100)
    assert infer_pfsa(row, 2).samples == 0


def test_weights_stand_for_collapsed_quiet_runs():
    rng = np.random.default_rng(0)
    cause = (rng.random(400_000) < 0.001).astype(np.int8)
    effect = np.roll(cause, 1) & (rng.random(len(cause)) < 0.7)
    kept = np.flatnonzero(np.convolve(cause, np.ones(12))[: len(cause)])
    whole = infer_xpfsa(cause, effect, 2, 2)
    weights = np.diff(kept, append=len(cause))
    collapsed = infer_xpfsa(cause[kept], effect[kept], 2, 2, weights)
    assert collapsed.size == whole.size == 2
    assert collapsed.gamma == pytest.approx(whole.gamma, abs=0.002)


def test_a_rare_alarm_that_always_follows_another():
    cause = np.zeros(50_000, np.int8)
    cause[[900, 7000, 12_345, 20_000, 33_333, 41_000]] = 1
    found = infer_xpfsa(cause, np.roll(cause, 1), 2, 2)
    assert (found.size, found.gamma) == (2, 1)
    assert 0.2 < found.gamma_interval[0] < 0.9


@pytest.mark.parametrize(
    ("source", "machine"),
    [
        (COIN, copier(COIN, 0.6)),
        (known.MOSTLY_ONES, known.ODD_RUN),
        (uniform(16), copier(uniform(16), 0.6)),
        (known.independent(0.99, 0.01), copier(known.independent(0.99, 0.01), 0.99)),
    ],
)
def test_interval_covers_gamma_and_narrows(source, machine):
    intervals = np.array([recovered(source, machine, 3000, s).gamma_interval for s in range(150)])
    assert ((intervals[:, 0] <= machine.gamma) & (machine.gamma <= intervals[:, 1])).mean() >= 0.91
    later = recovered(source, machine, 100_000, 0).gamma_interval
    assert np.ptp(later) < np.ptp(intervals, axis=1).mean() / 4 < 0.12


@pytest.mark.parametrize("target", [[], [0], [1] * 500, [-1] * 500])
def test_targets_that_say_nothing(target):
    found = infer_xpfsa(COIN.sample(len(target)), target, 2, 2)
    assert (found.size, found.gamma, found.gamma_interval) == (1, 0, (0, 1))


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    pattern=st.lists(st.integers(-1, 63), min_size=1, max_size=40),
    sizes=st.tuples(*[st.sampled_from([1, 2, 3, 6, 64])] * 2),
    length=st.integers(0, 3000),
    noise=st.sampled_from([0, 0.02, 0.3]),
    lag=st.integers(1, 4),
    weighted=st.booleans(),
)
def test_any_rows_give_one_valid_machine(pattern, sizes, length, noise, lag, weighted):
    rng = np.random.default_rng(length)
    row = np.resize(pattern, length)
    row = np.where(rng.random(length) < noise, rng.integers(-1, 64, length), row)
    cause, effect = (np.where(row < 0, -1, row % size) for size in sizes)
    weights = rng.choice([0, 0.5, 1, 1e6], length) if weighted else None
    for infer in (
        lambda: infer_xpfsa(cause, np.roll(effect, lag), *sizes, weights),
        lambda: infer_pfsa(cause, sizes[0], weights),
    ):
        found, again = infer(), infer()
        assert np.array_equal(found.next, again.next) and np.array_equal(found.emit, again.emit)
        assert found.weight.sum() == pytest.approx(1)
        assert found.emit.sum(axis=1) == pytest.approx(1)
        assert len(closed_class(found.next)) == found.size <= 64
        assert 0 <= found.gamma_interval[0] <= found.gamma <= found.gamma_interval[1] <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([0, 1], [0], 2, 2), "source has 2 symbols, but the target has 1"),
        (([0, 2], [0, 1], 2, 2), "source: expected integers from 0 to 1"),
        (([0, 1], [0, 257], 2, 2), "target: expected integers"),
        (([0.5, 1], [0, 1], 2, 2), "expected integers"),
        (([[0, 1]], [0, 1], 2, 2), "one row"),
        (([0, 1], [0, 1], 2, 300), "alphabet"),
        (([0, 1], [0, 1], 2, 2, [1, -1]), "weights"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(UserError, match=message):
        infer_xpfsa(*arguments)
