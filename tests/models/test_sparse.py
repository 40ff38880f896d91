import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.optimize import minimize
from sklearn.metrics import log_loss

import frugalfit as ff
from frugalfit.models.selectors import sparse
from rms_cases import assert_same, each_case, reference


@each_case
def test_lasso_matches_glmnet(case):
    study, values = reference(case)
    for expected in values["lasso"]:
        assert_same(ff.lasso(study, expected["lambda"]).coefficients, expected["coef"])


def test_price_weighted_lasso_meets_its_optimality_conditions():
    study = ff.example("pneumonia").replace(required=["temperature"])
    model = ff.lasso(study, 0.02, by_price=True)
    prices = study.costs.prices
    pulls = (study.y - model.fitted) @ study.design / study.design.std(axis=0) / study.y.size
    limits = 0.02 * prices / prices.mean() * (np.array(study.variables) != "temperature")
    signs = np.sign(model.coefficients.to_numpy()[1:])
    assert pulls[signs != 0] == pytest.approx((limits * signs)[signs != 0], abs=1e-7)
    assert np.all(np.abs(pulls) <= limits + 1e-7)
    assert "apache_score" in set(ff.lasso(study, 0.02).variables) - set(model.variables)


@pytest.mark.parametrize("penalty", [0.3, 3])
def test_garrote_matches_a_general_optimizer(penalty):
    study, _ = reference("C")
    terms = study.encoding.terms
    slopes = sm.Logit(study.y, sm.add_constant(study.design)).fit(disp=0).params[1:]
    parts = np.column_stack([study.design[:, t.columns] @ slopes[t.columns] for t in terms])
    logit = sm.Logit(study.y, sm.add_constant(parts - parts.mean(axis=0)))
    charges = penalty * np.array([0] + [len(term.columns) for term in terms])
    best = minimize(
        lambda c: (charges @ c - logit.loglike(c), charges - logit.score(c)),
        np.zeros(len(charges)),
        jac=True,
        bounds=[(None, None)] + [(0, None)] * len(terms),
        tol=1e-14,
    )
    assert ff.garrote(study, penalty, initial=0).fitted == pytest.approx(
        logit.predict(best.x), abs=1e-5
    )


@pytest.mark.parametrize("method", [ff.lasso, ff.garrote])
def test_the_path_starts_empty_and_its_least_deviance_is_chosen(method):
    model = method(reference("B")[0])
    path = model.path.table()
    assert path["size"][0] == 0 < path["size"][1]
    assert model.penalty == pytest.approx(path.penalty[path.cv_deviance.idxmin()])
    assert model.path.model(path.cv_deviance.idxmin()).fitted == pytest.approx(
        model.fitted, abs=1e-4
    )


def test_a_lasso_on_many_levels_meets_its_optimality_conditions():
    rng = np.random.default_rng(0)
    levels = rng.integers(60, size=(2, 1500))
    table = pd.DataFrame(levels.T, columns=["a", "b"]).assign(y=rng.logistic(levels[0] / 20) > 2)
    study = ff.Study(table, outcome="y", categorical=["a", "b"])
    model = ff.lasso(study)
    assert model.design.columns.sparse is not None
    pulls = (study.y - model.fitted) @ study.design / study.design.std(axis=0) / 1500
    signs = np.sign(model.coefficients.to_numpy()[1:])
    assert pulls[signs != 0] == pytest.approx(model.penalty * signs[signs != 0], abs=1e-7)
    assert np.abs(pulls).max() <= model.penalty + 1e-7


@pytest.mark.parametrize("large", [0, np.inf], ids=["float32", "float64"])
def test_cross_validated_deviance_is_that_of_separate_fits(large, monkeypatch):
    monkeypatch.setattr(sparse, "_LARGE", large)
    study, _ = reference("B")
    halves = [np.arange(125), np.arange(125, 250)]
    step = ff.lasso(study, folds=halves).path.table().loc[6]
    expected = 0
    for training, test in (halves, halves[::-1]):
        risk = ff.lasso(study.take(training), step.penalty).risk(study.table.iloc[test])
        expected += 2 * log_loss(study.y[test], risk, normalize=False)
    # The folds keep the whole table's column SDs, which moves the result a little.
    assert step.cv_deviance == pytest.approx(expected, rel=0.01)
