import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import expit

from frugalfit.models import logistic
from frugalfit.models.logistic import Logistic
from frugalfit.models.wide_fit import WIDE


def sample(rows, seed=0):
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(rows, WIDE + 10)) + rng.normal(size=(rows, 1))
    return design, (rng.random(rows) < expit(design[:, 0] - design[:, 1] - 1)).astype(float)


def test_a_weighted_fit_on_some_columns_matches_statsmodels():
    design, y = sample(2500)
    rng = np.random.default_rng(1)
    weights, columns = rng.integers(0, 4, y.size), rng.permutation(WIDE + 10)[: WIDE + 3]
    fit = Logistic(design, y).fit(columns, weights=weights)
    peer = sm.GLM(
        y, sm.add_constant(design[:, columns]), sm.families.Binomial(), freq_weights=weights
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
    monkeypatch.setattr(logistic, "WIDE", np.inf)
    expected = Logistic(design, y).fit(**settings)
    assert fit.ridged == expected.ridged == ridged
    assert fit.log_odds(design) == pytest.approx(expected.log_odds(design), abs=1e-5)
