import numpy as np
import pytest
from scipy.stats import dirichlet_multinomial, multinomial

from streamd.network.sequences.trees import Fit, Tree, split_gains


def test_a_split_gains_what_scipy_says():
    rng = np.random.default_rng(0)
    feature = rng.integers(4, size=500).astype(np.uint8)
    outcome = np.where(rng.random(500) < 0.3, feature % 3, rng.integers(3, size=500))
    shares = np.bincount(outcome) / 500
    counts = [np.bincount(outcome[feature == value]) for value in range(4)]
    expected = sum(
        dirichlet_multinomial.logpmf(row, 4 * shares, row.sum())
        - multinomial.logpmf(row, row.sum(), shares)
        for row in counts
    )
    assert split_gains(feature[None], outcome.astype(np.uint8)) == pytest.approx([expected])


def test_a_tree_finds_a_context_two_features_deep():
    features = np.random.default_rng(1).integers(2, size=(5, 4000)).astype(np.uint8)
    outcome = features[1] & features[3]
    fit = Tree(Fit.flat(outcome), features).fit(features)
    assert len(np.unique(fit.leaf)) == 3
    assert fit.probability.min() > 0.99


def test_useless_features_seldom_gain():
    rng = np.random.default_rng(2)
    draws = rng.integers(2, size=(2000, 9, 60)).astype(np.uint8)
    nats = np.array([Tree(Fit.flat(draw[0]), draw[1:]).nats for draw in draws])
    for level in 0.5, 2, 4:
        assert np.mean(nats > level) <= np.exp(-level)
