import numpy as np
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from frugalfit.kernels.folds import draw_rounds
from frugalfit.models.logistic import Logistic


def sample(rows, columns, seed):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(rows, columns)) * rng.lognormal(size=columns) + rng.normal(
        size=columns
    )
    risk = expit((design - design.mean(axis=0)) / design.std(axis=0) @ rng.normal(0, 0.4, columns))
    return design, (rng.random(rows) < risk).astype(float), rng


@pytest.mark.parametrize("rows", [63, 64, 65, 1024, 2500])
@pytest.mark.parametrize("columns", [0, 1, 2, 5])
def test_fit_matches_statsmodels_at_every_tile_boundary(rows, columns):
    design, y, _ = sample(rows, columns, rows + columns)
    expected = sm.Logit(y, np.column_stack([np.ones(rows), design])).fit(disp=0)
    fit = Logistic(design, y).fit()
    assert not fit.ridged
    np.testing.assert_allclose(fit.coefficients, expected.params, rtol=1e-7, atol=1e-9)
    np.testing.assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-4, atol=1e-8)
    assert fit.log_likelihood == pytest.approx(expected.llf, abs=1e-8)


@pytest.mark.parametrize("columns", [30, 31, 32, 70])
def test_fit_matches_statsmodels_at_every_strip_boundary(columns):
    design, y, _ = sample(1500, columns, columns)
    expected = sm.Logit(y, sm.add_constant(design)).fit(disp=0)
    fit = Logistic(design, y).fit()
    np.testing.assert_allclose(fit.coefficients, expected.params, rtol=1e-6, atol=1e-8)
    np.testing.assert_allclose(fit.covariance, expected.cov_params(), rtol=1e-3, atol=1e-7)


def test_weights_soft_labels_and_a_penalty_match_a_general_optimizer():
    design, _, rng = sample(300, 4, 1)
    labels = rng.random(300)
    weights = rng.integers(0, 4, 300)
    penalty = np.diag([1.0, 5, 0, 20])

    def loss(b):
        log_odds = b[0] + design @ b[1:]
        fit = labels * log_expit(log_odds) + (1 - labels) * log_expit(-log_odds)
        return b[1:] @ penalty @ b[1:] / 2 - weights @ fit

    fit = Logistic(design, labels).fit(weights=weights, penalty=penalty)
    np.testing.assert_allclose(fit.coefficients, minimize(loss, np.zeros(5), tol=1e-9).x, atol=1e-5)


def test_a_wild_start_reaches_the_same_fit():
    design, y, _ = sample(200, 3, 2)
    model = Logistic(design, y)
    wild = model.fit(start=np.array([50.0, -300, 200, 1e4]))
    np.testing.assert_allclose(wild.coefficients, model.fit().coefficients, atol=1e-7)


@pytest.mark.parametrize("fault", ["separated", "rare sign", "copy", "constant"])
def test_a_fit_with_no_unique_maximum_is_finite_and_says_so(fault):
    design, y, _ = sample(200, 2, 3)
    sign = np.isin(np.arange(200), np.flatnonzero(y)[:4])
    extra = {"separated": y, "rare sign": sign, "copy": design[:, 0], "constant": np.full(200, 0.1)}
    wider = np.column_stack([design, extra[fault]])
    fit = Logistic(wider, y).fit()
    rows = {"separated": [], "rare sign": ~sign}.get(fault, slice(None))
    limit = sm.Logit(y[rows], sm.add_constant(design[rows])).fit(disp=0).llf if len(y[rows]) else 0
    assert fit.ridged
    assert np.isfinite(fit.coefficients).all()
    assert fit.log_likelihood == pytest.approx(limit, abs=0.01)


def test_drawn_rounds_fill_their_quotas_and_favour_no_row():
    labels = draw_rounds(5, 0, 6000, 10, 3, 3)
    assert all(((labels == fold).sum(axis=1) == size).all() for fold, size in enumerate([3, 3, 4]))
    np.testing.assert_allclose((labels == 0).mean(axis=0), 0.3, atol=0.025)
    together = ((labels[:, 0] == 0) & (labels[:, 1] == 0)).mean()
    assert together == pytest.approx(3 / 10 * 2 / 9, abs=0.012)
    np.testing.assert_array_equal(draw_rounds(5, 40, 42, 10, 3, 3), labels[40:42])
