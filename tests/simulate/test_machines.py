"""The guarantees of the AGDES paper, checked with networkx and a plain interpreter."""

from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from streamd.errors import UserError
from streamd.simulate.machines import (
    Machine,
    Size,
    insert_or_delete_symbols,
    random_producer,
    random_transducer,
    replace_symbols,
)
from streamd.simulate.machines.behaviour import Behaviour

quick = settings(max_examples=80, deadline=None, derandomize=True)
rngs = st.integers(0, 2**32).map(np.random.default_rng)
words = st.text("abcd", min_size=2, max_size=60).filter(lambda word: len(set(word)) > 1)


def sizes(least, most):
    ends = st.lists(st.integers(least, most), min_size=2, max_size=2).map(sorted)
    return st.builds(lambda pair, skew: Size(*pair, skew), ends, st.floats(-9, 9))


def graph_of(machine):
    return nx.DiGraph((state, target) for state, _, target in machine.transitions())


def table_of(machine):
    table = {(state, symbol): target for state, symbol, target in machine.transitions()}
    assert len(table) == len(machine.transitions()), "two transitions share a symbol"
    return table


def is_subsequence(short, long):
    rest = iter(long)
    return all(symbol in rest for symbol in short)


@quick
@given(rngs, sizes(1, 50), sizes(4, 26), sizes(1, 4))
def test_producers_keep_to_their_sizes_and_reach_every_state(rng, states, alphabet, transitions):
    producer = random_producer(rng, states=states, alphabet=alphabet, transitions=transitions)
    table = table_of(producer)
    assert states.low <= producer.size <= states.high
    assert alphabet.low <= len(producer.outputs) <= alphabet.high
    degrees = Counter(state for state, _ in table).values()
    assert transitions.low <= min(degrees) <= max(degrees) <= transitions.high
    assert len(nx.descendants(graph_of(producer), producer.start) | {0}) == producer.size
    state, word = producer.start, producer.word(rng, 40)
    for symbol in word:
        state = table[state, symbol]
    assert len(word) == 40


@quick
@given(rngs, words, sizes(2, 50), sizes(1, 3), st.floats(0, 1))
def test_transducers_are_receptive_reachable_and_never_only_read(rng, word, states, out, ratio):
    machine = random_transducer(rng, word, states=states, transitions=out, ratio=ratio)
    graph, table, readers = graph_of(machine), table_of(machine), range(machine.readers)
    assert all((state, symbol) in table for state in readers for symbol in word)
    assert len(nx.descendants(graph, machine.start) | {machine.start}) == machine.size
    assert nx.is_directed_acyclic_graph(graph.subgraph(readers))
    assert all(nx.descendants(graph, state) & set(readers) for state in set(graph) - set(readers))
    assert abs(machine.readers - machine.size * ratio / (1 + ratio)) <= 1


@quick
@given(rngs, words)
def test_a_deterministic_transducer_writes_what_its_table_says(rng, word):
    machine = random_transducer(rng, word)
    table, steps = table_of(machine), machine.interleaving(rng, 1000, word)
    state = machine.start
    for read, symbol in steps:
        assert read == (state < machine.readers)
        state = table[state, symbol]
    assert word.startswith("".join(symbol for read, symbol in steps if read))
    assert machine.word(rng, 1000, word) == "".join(symbol for read, symbol in steps if not read)


def copier(strength=1.0, second=1):
    """Reads a or b, then writes A or the output of index `second`."""
    targets, labels = np.array([[1, 2], [0, 0], [0, 0]]), np.array([[0, 1], [0, 0], [second, 0]])
    return Machine(("a", "b"), ("A", "B"), 1, 0, np.array([2, 1, 1]), targets, labels, strength)


@pytest.mark.parametrize("strength", [0, 0.5, 1])
def test_strength_is_the_chance_of_heeding_a_symbol(strength):
    written = copier(strength).word(np.random.default_rng(0), 20_000, "a" * 20_000)
    assert written.count("A") / 20_000 == pytest.approx((1 + strength) / 2, abs=0.01)


def test_a_transducer_that_ignores_its_input_is_recognised():
    both = np.arange(2)
    assert Behaviour(copier(), both).tells_apart(both)
    assert not Behaviour(copier(second=0), both).tells_apart(both)
    assert Behaviour(copier(), both).writes_per_read == pytest.approx(1)


def test_the_drawing_has_every_transition():
    dot = copier().to_dot()
    for arrow in '0 -> 1 [label="?a"]', '0 -> 2 [label="?b"]', '2 -> 0 [label="!B"]', "start -> 0":
        assert arrow in dot


@quick
@given(rngs, words, st.floats(0, 1))
def test_replacement_changes_exactly_so_many_symbols(rng, word, level):
    noisy = replace_symbols(rng, word, level=level)
    assert sum(a != b for a, b in zip(word, noisy, strict=True)) == round(level * len(word))
    assert set(noisy) <= set(word)


@quick
@given(rngs, words, st.data())
def test_insertion_and_deletion_make_exactly_so_many_edits(rng, word, data):
    count = data.draw(st.integers(0, len(word)))
    longer = insert_or_delete_symbols(rng, word, count=count, insertions=1)
    shorter = insert_or_delete_symbols(rng, word, count=count, insertions=0)
    assert (len(longer), len(shorter)) == (len(word) + count, len(word) - count)
    assert is_subsequence(word, longer) and is_subsequence(shorter, word)
    assert set(longer) == set(word)


@quick
@given(rngs, st.integers(0, 26))
def test_mixed_edits_add_up_to_the_count(rng, count):
    word, foreign = "abcdefghijklmnopqrstuvwxyz", "".join(map(chr, range(0x4E00, 0x9FFF)))
    noisy = insert_or_delete_symbols(rng, word, count=count, alphabet=foreign)
    kept = sum(symbol in noisy for symbol in word)
    assert (len(word) - kept) + (len(noisy) - kept) == count


def test_skew_and_scipy_distributions_shape_the_sizes():
    rng = np.random.default_rng(0)

    def mean(size):
        return np.mean([size.draw(rng, "states") for _ in range(400)])

    assert mean(Size(1, 21, -5)) + 3 < mean(Size(1, 21)) < mean(Size(1, 21, np.inf)) - 3
    assert mean(Size(1, 21, distribution=stats.binom(20, 0.25))) == pytest.approx(5, abs=0.3)
    assert mean(Size.parse("1..30:poisson(8)")) == pytest.approx(8, abs=0.4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda rng: random_producer(rng, states=Size(5, 3)), "states: the least, 5, is above"),
        (lambda rng: random_producer(rng, alphabet=Size(1, 27)), "alphabet must be from 1 to 26"),
        (lambda rng: random_producer(rng, transitions=Size(9, 9)), "alphabet has at most 8"),
        (lambda rng: random_producer(rng, states=Size.parse("1..3:norm(99)")), "does not reach"),
        (lambda rng: random_producer(rng, states=Size.parse("1..3:poisson(-1)")), "impossible"),
        (lambda rng: Size.parse("1..3:kstest(1)"), "is not a size"),
        (lambda rng: random_transducer(rng, "ab", states=Size(1, 1)), "one to read and one to"),
        (lambda rng: random_transducer(rng, ""), "at least one input symbol"),
        (lambda rng: copier().word(rng, 5, "abc"), "'c' is not in the input alphabet"),
        (lambda rng: replace_symbols(rng, "aaaa", count=1), "alphabet of two symbols"),
        (lambda rng: replace_symbols(rng, "ab", count=3), "3 changes do not fit"),
    ],
)
def test_impossible_parameters_name_the_conflict(mistake, message):
    with pytest.raises(UserError, match=message):
        mistake(np.random.default_rng(0))
