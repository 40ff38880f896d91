import numpy as np
import pytest
import statsmodels.api as sm
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.linear_model import LinearRegression

from frugalfit.models.generalized_df import forward_selection, generalized_df, regression_tree


def noise(rows, columns):
    values = np.random.default_rng(1).normal(size=(rows, columns + 1))
    return values[:, 1:], values[:, 0]


def test_a_fixed_linear_model_spends_its_columns():
    x, y = noise(100, 6)
    result = generalized_df(forward_selection(6), x, y + x @ np.arange(6), sigma=1)
    assert result.df == pytest.approx(7, abs=0.4)
    assert result.sigma == pytest.approx(sm.OLS(y, sm.add_constant(x)).fit().scale ** 0.5, rel=0.01)


def test_the_default_noise_follows_the_error_and_not_the_response():
    x, y = noise(60, 12)
    y = y + 3 * x[:, :3].sum(axis=1)
    procedure = forward_selection(3)
    assert generalized_df(procedure, x, y).df == pytest.approx(4, abs=0.4)
    assert generalized_df(procedure, x, y, sigma=3 * y.std()).df > 6


def test_forward_selection_matches_scikit_learn():
    x, y = noise(40, 8)
    x[:, 1] += x[:, 0]
    every_row = [(np.arange(40),) * 2]
    peer = SequentialFeatureSelector(LinearRegression(), n_features_to_select=3, cv=every_row)
    kept = peer.fit_transform(x, y)
    expected = LinearRegression().fit(kept, y).predict(kept)
    assert forward_selection(3)(np.column_stack([x, x]), y) == pytest.approx(expected)


def test_searching_spends_far_more_than_the_parameters_kept():
    assert generalized_df(forward_selection(5), *noise(22, 20)).df > 12
    assert generalized_df(regression_tree(19), *noise(100, 10), repeats=100).df > 60
