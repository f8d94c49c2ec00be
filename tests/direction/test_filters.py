"""Signs are fixed here, on simulated pairs."""

import numpy as np
import pytest

from streamd.direction.filters import FILTERS
from streamd.direction.hint import weak_hint
from streamd.errors import UserError

SCORES = pytest.mark.parametrize("score", [*FILTERS.values(), weak_hint])
SHAPES = pytest.mark.parametrize("shape", [np.exp, lambda x: x**3, lambda x: x.clip(0)])


def pair(shape, seed):
    rng = np.random.default_rng(seed)
    cause = rng.uniform(-2, 2, 2000)
    effect = shape(cause)
    return cause, effect / effect.std() + rng.normal(0, 0.3, 2000)


@SCORES
@SHAPES
def test_positive_means_that_x_is_the_cause(score, shape):
    assert sum(score(*pair(shape, seed)) > 0 for seed in range(10)) >= 9


@SCORES
def test_swapping_flips_the_sign_and_units_do_not_matter(score):
    x, y = pair(np.exp, 0)
    assert score(y, x) == -score(x, y)
    assert score(x * 1e200, y * 1e-3 + 50) == pytest.approx(score(x, y))


@SCORES
def test_missed_samples_are_left_out(score):
    x, y = pair(np.exp, 0)
    assert score(np.append(x, [np.nan, 1]), np.append(y, [1, np.inf])) == score(x, y)


@SCORES
@pytest.mark.parametrize("x", [[], [1, 2, 3], [7] * 100, [np.nan] * 100])
def test_nothing_to_go_on(score, x):
    assert score(x, np.arange(len(x))) == 0


@SCORES
def test_few_values_and_outliers_give_finite_scores(score):
    rng = np.random.default_rng(0)
    spiky = np.append(np.zeros(980), rng.pareto(0.3, 20))
    columns = [spiky, rng.integers(2, size=1000), rng.poisson(2, 1000), rng.normal(size=1000)]
    assert np.isfinite([score(x, y) for x in columns for y in columns]).all()


@SCORES
def test_columns_must_pair_up(score):
    with pytest.raises(UserError, match="two columns of one length"):
        score([1, 2], [1, 2, 3])


def test_linear_gaussian_pairs_have_no_direction_and_rarely_get_a_hint():
    x, noise = np.random.default_rng(0).normal(size=(2, 100, 3000))
    assert np.count_nonzero(list(map(weak_hint, x, x + noise))) <= 12


def test_flags_get_no_hint():
    flag = np.random.default_rng(0).integers(2, size=3000)
    assert weak_hint(flag, flag + np.linspace(0, 1, 3000)) == 0
