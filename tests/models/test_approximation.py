import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import r2_score

import frugalfit as ff
from frugalfit.datasets import populations
from frugalfit.models.penalized import tree
from rms_cases import assert_same, each_case, reference


@pytest.fixture(scope="module")
def heart():
    return ff.penalize(ff.example("heart").replace(knots={"age": 4}, interactions=[("age", "sex")]))


@each_case
def test_step_down_matches_rms(case):
    study, values = reference(case)
    assert_same(ff.penalize(study, 10).approximate().steps, values["approximation"]["steps_by_r2"])


@pytest.mark.parametrize("method", ["approximate", "approximate_by_tree"])
def test_every_step_is_a_rule_with_the_stated_r2_price_and_utility(heart, method):
    study = heart.study.replace(prevalence=0.2)
    model = ff.penalize(study)
    pay = study.payoffs
    approximation = getattr(model, method)()
    target = logit(model.risk(study.table))
    events = model.fitted * 0.2 / study.y.mean()
    others = (1 - model.fitted) * 0.8 / (1 - study.y.mean())
    for step in approximation.table().itertuples():
        rule = ff.Rule.from_json(approximation.rule(step.Index).to_json())
        missed = events * ~rule.decide(study.table)
        alarms = others * rule.decide(study.table)
        assert step.r2 == pytest.approx(r2_score(target, logit(rule.risk(study.table))), abs=1e-6)
        assert (step.variables, step.cost) == (rule.variables, pytest.approx(rule.cost))
        assert step.utility == pytest.approx((missed * pay.fn + alarms * pay.fp).mean() - rule.cost)
    assert "Collect" in approximation.rule()._repr_html_()


def test_utilities_are_near_the_truth():
    population = populations.pneumonia()
    approximation = ff.penalize(population.study()).approximate()
    table = approximation.table(test=population.test_sample())
    truth = [population.utility(approximation.rule(step)) for step in (0, 7, 14)]
    assert table.utility[[0, 7, 14]].to_numpy() == pytest.approx(truth, abs=1)
    assert table.test_utility[[0, 7, 14]].to_numpy() == pytest.approx(truth, abs=1.5)


def test_deleting_by_price_finds_a_better_buy_when_the_best_predictor_is_dear():
    model = ff.penalize(ff.example("pneumonia"))
    plain, by_price = (model.approximate(by_price=choice).steps for choice in (False, True))
    assert by_price.utility.max() > plain.utility.max() + 1


def test_fewer_knots_and_surrogates_are_least_squares_fits(heart):
    table = heart.study.table
    target = logit(heart.fitted)
    study = heart.study.replace(table=table.assign(older=table.age > 55))
    surrogates = ff.penalize(study).approximate({"older": 0.5, "st_depression": 2}).table()
    columns = sm.add_constant(np.column_stack([table.age > 55, table.st_depression]))
    assert surrogates.r2[0] == pytest.approx(sm.OLS(target, columns).fit().rsquared)
    assert surrogates.cost[0] == pytest.approx(0.5 + 2 + 86.3)
    straight = heart.approximate(knots={}, interactions=[]).table()
    columns = sm.add_constant(ff.example("heart").design)
    assert straight.r2[0] == pytest.approx(sm.OLS(target, columns).fit().rsquared)
    with pytest.raises(ff.InputError, match="no price"):
        ff.penalize(study).approximate(["older"])


def test_constraints_and_hierarchy_are_kept(heart):
    deleted = list(heart.approximate(hierarchical=True).steps.deleted)
    assert deleted.index("age * sex") < min(deleted.index("age"), deleted.index("sex"))
    study = heart.study.replace(required=["rest_ecg"], max_cost=30)
    approximation = ff.penalize(study).approximate()
    assert approximation.steps.variables.iloc[-1] == ("rest_ecg",)
    assert approximation.rule().cost <= 30


@pytest.mark.parametrize("dearer", ["x1", "twin"])
def test_the_dearer_of_two_copies_goes_first(dearer):
    table = populations.harrell_splines().sample().assign(twin=lambda t: t.x1)
    study = ff.Study(table, outcome="y", costs={"x1": 1, "x2": 1, "twin": 1, dearer: 2})
    assert ff.penalize(study).approximate().steps.deleted[1] == dearer
    assert ff.stepwise(study).steps.deleted[1] == dearer


def test_a_step_is_picked_by_accuracy_and_validates_like_its_source():
    model = ff.penalize(reference("C")[0])
    approximation = model.approximate()
    step = approximation.step_for(0.9)
    assert approximation.steps.r2[step] >= 0.9 > approximation.steps.r2[step + 1]
    for rechoose in (True, False):
        whole = approximation.model(0).validate(5, rechoose=rechoose).corrected
        assert_same(whole, model.validate(5, rechoose=rechoose).corrected.to_dict())


def test_a_tree_grown_on_a_sample_is_judged_on_all_rows(monkeypatch):
    model = ff.penalize(ff.example("pneumonia"))
    whole = model.approximate_by_tree(4).table().r2[0]
    monkeypatch.setattr(tree, "_GROWING_ROWS", 1200)
    sampled = model.approximate_by_tree(4)
    risks = sampled.rule(0).risk(model.study.table)
    r2 = r2_score(logit(model.fitted), logit(risks))
    assert sampled.table().r2[0] == pytest.approx(r2)
    assert r2 == pytest.approx(whole, abs=0.05)


@pytest.mark.parametrize("limit", [4, 20, 110, 150])
def test_the_step_down_passes_through_good_models_within_a_limit(limit):
    study = ff.example("heart").replace(max_cost=limit)
    model = ff.penalize(study)
    approximation = model.approximate()
    best = approximation.table().loc[approximation.best_step]
    cheap = model.approximate(["age", "sex", "chest_pain", "rest_bp"]).table().loc[0]
    assert cheap["cost"] == 4 and best["cost"] <= limit and best["utility"] >= cheap["utility"]


def test_under_a_limit_each_term_adds_the_most_for_its_price(heart):
    study = heart.study.replace(max_cost=30, required=["rest_bp"])
    model = ff.penalize(study)
    table = model.approximate(hierarchical=True).table()
    deleted = table["deleted"].tolist()
    assert deleted.index("age * sex") < min(deleted.index("age"), deleted.index("sex"))
    target = model.log_odds(model.design.matrix)
    design = model.design

    def r2(*names):
        columns = design.columns_of(np.isin([term.name for term in design.terms], names))
        x = design.matrix[:, np.r_[0, columns + 1]]
        return 1 - np.var(target - x @ np.linalg.lstsq(x, target)[0]) / np.var(target)

    value = {
        name: (r2("rest_bp", name) - r2("rest_bp")) / study.costs.total([name])
        for name in study.candidates
    }
    assert deleted[-1] == max(value, key=value.get)
    assert table["r2"].iloc[-2] == pytest.approx(r2("rest_bp", deleted[-1]))
