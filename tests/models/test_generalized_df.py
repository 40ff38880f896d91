import numpy as np
import pytest
import statsmodels.api as sm

from frugalfit.models.generalized_df import forward_selection, generalized_df, regression_tree


def noise(rows, columns):
    values = np.random.default_rng(1).normal(size=(rows, columns + 1))
    return values[:, 1:], values[:, 0]


def test_a_fixed_linear_model_spends_its_columns():
    x, y = noise(100, 6)
    result = generalized_df(forward_selection(6), x, y + x @ np.arange(6), sigma=1)
    assert result.df == pytest.approx(7, abs=0.4)
    assert result.sigma == pytest.approx(sm.OLS(y, sm.add_constant(x)).fit().scale ** 0.5, rel=0.01)


def test_searching_spends_far_more_than_the_parameters_kept():
    assert generalized_df(forward_selection(5), *noise(22, 20)).df > 12
    assert generalized_df(regression_tree(19), *noise(100, 10), repeats=100).df > 60
