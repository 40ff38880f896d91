"""A search's model can do what any fitted model can."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import brier_score_loss, confusion_matrix

import frugalfit as ff
from frugalfit.models.model import Model
from oracle import design_of, held_out_risks, thirds, toy_study

NAMES = ("x0", "x2")


def test_risk_and_coefficients_are_those_of_statsmodels():
    study = toy_study()
    model = ff.search(study).model(NAMES)
    fit = sm.Logit(study.y, design_of(study, NAMES)).fit(disp=0)
    assert isinstance(model, Model)
    assert isinstance(ff.penalize(study), Model)
    assert model.coefficients.to_numpy() == pytest.approx(fit.params, abs=1e-7)
    assert model.risk(study.table) == pytest.approx(fit.predict(), abs=1e-7)


def test_the_optimism_of_named_variables_is_that_of_refits_by_statsmodels():
    study, rng = toy_study(), np.random.default_rng(1)
    design, y = design_of(study, NAMES), study.y
    resamples = [rng.integers(y.size, size=y.size) for _ in range(5)]
    optimism = []
    for rows in resamples:
        risk = sm.Logit(y[rows], design[rows]).fit(disp=0).predict(design)
        optimism.append(brier_score_loss(y[rows], risk[rows]) - brier_score_loss(y, risk))
    table = ff.search(study).model(NAMES).validate(resamples)
    assert table.loc["B", "optimism"] == pytest.approx(np.mean(optimism), abs=1e-7)


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_a_winner_is_validated_by_repeating_its_search(criterion):
    study = toy_study(8, rows=150, criterion=criterion)
    result = ff.search(study, splits=48 if criterion == "reference" else 6)
    rows = np.arange(100)
    winner = ff.search(study.take(rows), splits=result.recipe.splits).rule()
    risk, y = winner.risk(study.table), study.y
    optimism = brier_score_loss(y[rows], risk[rows]) - brier_score_loss(y, risk)
    assert result.model().validate([rows]).loc["B", "optimism"] == pytest.approx(optimism, abs=1e-7)


def test_a_rule_bills_every_case_for_its_variables():
    study = toy_study(costs={"x0": 1.5, "x1": 9, "x2": 2})
    assert ff.search(study).rule(NAMES).spending(study.table[:3]).tolist() == [3.5] * 3


def test_a_models_details_and_rule_match_statsmodels():
    study, splits = toy_study(), thirds(400, 2)
    result = ff.search(study, splits=splits)
    model = result.model(["x1", "x0"])
    design = design_of(study, model.variables)
    risks, outcomes = held_out_risks(design, study.y, splits)
    cells = confusion_matrix(outcomes, risks > model.cutoff, labels=[1, 0], normalize="all")
    fitted_risks = sm.Logit(study.y, design).fit(disp=0).predict()
    np.testing.assert_allclose(model.table, cells)
    assert [model.sensitivity, model.specificity] == pytest.approx(
        np.diag(cells) / cells.sum(axis=1)
    )
    assert model.pseudo_r2 == pytest.approx(
        np.diff(pd.Series(fitted_risks).groupby(study.y).mean())[0]
    )
    assert model.by_cutoff["utility"].max() == pytest.approx(model.utility)
    np.testing.assert_allclose(model.rule().risk(study.table), fitted_risks, rtol=1e-7)
    assert (result.rule().variables, result.rule().cutoff) == tuple(
        result.top(1)[["variables", "cutoff"]].iloc[0]
    )


def test_a_rule_learnt_from_oversampled_events_predicts_the_populations_rate():
    study = toy_study(rows=3000, prevalence=0.05)
    risk = ff.search(study).rule().risk(study.table)
    assert 0.05 * risk[study.y == 1].mean() + 0.95 * risk[study.y == 0].mean() == pytest.approx(
        0.05, abs=0.003
    )
