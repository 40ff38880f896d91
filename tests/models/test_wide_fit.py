import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from frugalfit.models import columns
from frugalfit.models.logistic import Logistic
from frugalfit.models.wide_fit import WIDE


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(rows, WIDE + 10)) + rng.normal(size=(rows, 1))
    return design, (rng.random(rows) < expit(design[:, 0] - design[:, 1] - 1)).astype(float)


def test_a_weighted_fit_on_some_columns_matches_statsmodels():
    design, y = sample(2500)
    rng = np.random.default_rng(1)
    weights = rng.integers(0, 4, y.size)
    used = rng.permutation(WIDE + 10)[: WIDE + 3]
    fit = Logistic(design, y).fit(used, weights=weights)
    peer = sm.GLM(
        y, sm.add_constant(design[:, used]), sm.families.Binomial(), freq_weights=weights
    ).fit(tol=1e-13)
    assert not fit.ridged
    assert fit.coefficients == pytest.approx(peer.params, abs=1e-8)
    assert fit.covariance == pytest.approx(peer.cov_params(), abs=1e-7)
    assert fit.log_likelihood == pytest.approx(peer.llf)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("trouble", "ridged"),
    [
        ("few rows", True),
        ("separated", True),
        ("rare level", True),
        ("copy", True),
        ("constant", True),
        ("near copy", False),
        ("wild start", False),
        ("penalty", False),
    ],
)
def test_hard_designs_end_as_they_do_in_the_kernel(trouble, ridged, seed, monkeypatch):
    design, y = sample({"few rows": 80, "separated": 150, "penalty": 80}.get(trouble, 900), seed)
    design[:, -1] = {
        "rare level": (y == 1) & (np.arange(y.size) < 30),
        "copy": design[:, 0],
        "constant": 3.0,
        "near copy": design[:, 0] + 1e-4 * design[:, -1],
    }.get(trouble, design[:, -1])
    settings = {
        "wild start": {"start": np.full(WIDE + 11, 50.0)},
        "penalty": {"penalty": np.eye(WIDE + 10)},
    }.get(trouble, {})
    fit = Logistic(design, y).fit(**settings)
    monkeypatch.setattr(columns, "WIDE", np.inf)
    expected = Logistic(design, y).fit(**settings)
    assert fit.ridged == expected.ridged == ridged
    assert fit.log_odds(design) == pytest.approx(expected.log_odds(design), abs=1e-5)


def many_levels(rows, seed):
    """Indicators of two categories, a number, and that number within one level."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(60, size=(2, rows))
    number = rng.normal(size=rows)
    design = np.column_stack(
        [*(np.eye(60)[x, 1:] for x in levels), number, number * (levels[0] == 1)]
    )
    return design, (rng.random(rows) < expit(number + levels[0] / 30 - 1)).astype(float)


@pytest.mark.parametrize(
    ("rows", "penalty", "ridged"), [(3000, 0, False), (400, 0, True), (400, 1, False)]
)
def test_indicators_end_as_they_do_in_the_kernel(rows, penalty, ridged, monkeypatch):
    design, y = many_levels(rows, rows)
    rng = np.random.default_rng(0)
    used = np.append(rng.permutation(118)[:110], [118, 119])
    settings = {"weights": rng.poisson(2, rows) * 1.0, "penalty": penalty * np.eye(used.size)}
    assert columns.Columns(design, y).sparse is not None
    fit = Logistic(design, y).fit(used, **settings)
    monkeypatch.setattr(columns, "WIDE", np.inf)
    expected = Logistic(design, y).fit(used, **settings)
    assert fit.ridged == expected.ridged == ridged
    assert fit.coefficients == pytest.approx(expected.coefficients, abs=1e-5)
    assert fit.log_likelihood == pytest.approx(expected.log_likelihood)
    assert fit.covariance.diagonal() == pytest.approx(expected.covariance.diagonal(), rel=0.01)
