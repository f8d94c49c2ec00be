"""Tree selection, against a search through every tree."""

import math
from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import logsumexp

from streamd.errors import UserError
from streamd.influence.design import Tape
from streamd.influence.forest import WEIGHTED, Forest
from streamd.influence.sample_path import own_past
from streamd.influence.selection import bic_tree, most_probable_tree

CASES = [(seed, size, depth) for seed in range(4) for size, depth in [(2, 3), (3, 2)]]


def chain(seed, size, steps=150):
    rng = np.random.default_rng(seed)
    table, stream = rng.dirichlet([0.3] * size, (size, size)), list(range(size))
    table[0] = table[0, 0]
    while len(stream) < steps:
        stream.append(int(rng.choice(size, p=table[stream[-1], stream[-2]])))
    return stream + list(range(size))


def every_tree(size, depth, context=()):
    yield [context]
    if len(context) < depth:
        for parts in product(*(every_tree(size, depth, (*context, a)) for a in range(size))):
            yield [leaf for part in parts for leaf in part]


def followers(stream, depth, leaf):
    steps = range(depth, len(stream))
    return [stream[t] for t in steps if tuple(stream[t - len(leaf) : t][::-1]) == leaf]


def log_joint(stream, size, depth, tree):
    beta, splits = 1 - 2 ** (1 - size), (len(tree) - 1) / (size - 1)
    total = splits * math.log(1 - beta) + sum(len(leaf) < depth for leaf in tree) * math.log(beta)
    for leaf in tree:
        seen = Counter()
        for n, symbol in enumerate(followers(stream, depth, leaf)):
            total += math.log((seen[symbol] + 0.5) / (n + size / 2))
            seen[symbol] += 1
    return total


def bic(stream, size, depth, tree):
    counts = [seen for leaf in tree if (seen := Counter(followers(stream, depth, leaf)))]
    fit = sum(n * math.log(n / seen.total()) for seen in counts for n in seen.values())
    return (size - 1) / 2 * len(counts) * math.log(len(stream) - depth) - fit


@pytest.mark.parametrize(("seed", "size", "depth"), CASES)
def test_most_probable_tree_and_evidence(seed, size, depth):
    stream = chain(seed, size)
    joints = [log_joint(stream, size, depth, tree) for tree in every_tree(size, depth)]
    found = most_probable_tree(stream, depth)
    assert found.log_evidence == pytest.approx(logsumexp(joints), abs=1e-9)
    assert log_joint(stream, size, depth, list(found.leaves)) == pytest.approx(max(joints))
    assert found.posterior == pytest.approx(math.exp(max(joints) - logsumexp(joints)))


@pytest.mark.parametrize(("seed", "size", "depth"), CASES)
def test_sequential_weighting_multiplies_to_the_evidence(seed, size, depth):
    stream = chain(seed, size)
    forest = Forest([own_past(depth)], [size], [WEIGHTED], closed=True)
    chances = forest.predict(range(1), Tape.of([stream])[depth:])[0]
    total = np.log(chances[np.arange(len(chances)), stream[depth:]]).sum()
    assert total == pytest.approx(most_probable_tree(stream, depth).log_evidence, abs=1e-3)


@pytest.mark.parametrize(("seed", "size", "depth"), CASES)
def test_bic_tree(seed, size, depth):
    stream = chain(seed, size)
    best = min(bic(stream, size, depth, tree) for tree in every_tree(size, depth))
    assert bic(stream, size, depth, bic_tree(stream, depth).leaves) == pytest.approx(best)


def test_depth_estimates_the_markov_order():
    rng, stream = np.random.default_rng(0), [0, 1, 1]
    for flip in rng.random(5000) < 0.1:
        stream.append(stream[-3] ^ flip)
    assert bic_tree(stream).depth == most_probable_tree(stream).depth == 3


def test_what_cannot_be_done_is_refused():
    with pytest.raises(UserError, match="at least 11 symbols"):
        bic_tree([0, 1, 0])
    with pytest.raises(UserError, match="smaller depth"):
        most_probable_tree(np.random.default_rng(0).integers(38, size=40_000), depth=30)
