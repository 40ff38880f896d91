import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff
from frugalfit.scoring.criteria import make_criterion
from frugalfit.selection.optimizers.base import Problem
from oracle import PAYOFFS, toy_study


def joint_effects(kind, **settings):
    """A study of 50 variables, and the first few, of which none pays without the others."""
    rng = np.random.default_rng(1)
    x = rng.normal(size=(1200, 50))
    names = [f"x{j}" for j in range(50)]
    costs = pd.DataFrame({"variable": names, "cost": 0.1, "shared": None, "shared_cost": np.nan})
    if kind == "fee":
        log_odds = 0.7 * x[:, :8].sum(axis=1)
        joint = names[:8]
        costs.loc[:7, ["shared", "shared_cost"]] = "lab", 9
        costs.loc[30:39, ["shared", "shared_cost"]] = "idle", 6
    elif kind == "interaction":
        log_odds = 3 * x[:, 0] * x[:, 1]
        joint = names[:2]
        costs.loc[:1, "cost"] = 3
        settings["interactions"] = [joint]
    else:
        log_odds = 2 * x[:, 1]
        joint = names[:2]
        costs.loc[:1, "cost"] = 3
        x[:, 1] = x[:, 0] + 0.1 * x[:, 1]
    risk = expit(log_odds - 1 + 0.3 * x[:, 20:26].sum(axis=1))
    table = pd.DataFrame(x, columns=names).assign(y=rng.random(1200) < risk)
    return ff.Study(table, outcome="y", costs=costs, payoffs=PAYOFFS, **settings), joint


@pytest.mark.parametrize("settings", [{}, {"criterion": "crossval"}, {"max_cost": 10}])
@pytest.mark.parametrize("kind", ["fee", "interaction", "difference"])
def test_variables_that_pay_only_together_are_found(kind, settings):
    study, joint = joint_effects(kind, **settings)
    result = ff.search(study, evaluations=3000)
    assert set(joint) <= set(result.model().variables)
    assert result.model().utility >= result.model(joint).utility


@pytest.mark.parametrize("base", [0, 0b111111, 0b010101, 0b110010])
def test_r2_from_any_base_is_what_a_regression_on_each_subset_does(base):
    study = toy_study(knots={"x0": 4}, interactions=[("x0", "x1"), ("x4", "x5")])
    study = study.replace(table=study.table.assign(x3=lambda table: 2 * table["x2"]))
    problem = Problem(study, make_criterion(study, 3, 0))
    subsets = range(64)
    expected = []
    for subset in subsets:
        columns = study.design[:, study.encoding.columns_of(problem.names(subset))]
        design = np.column_stack([np.ones(400), columns])
        residuals = study.y - design @ np.linalg.lstsq(design, study.y)[0]
        expected.append(1 - residuals.var() / study.y.var())
    found = problem.explained(problem.pack(subsets), problem.pack([base]))
    assert found == pytest.approx(expected, abs=1e-5)


def test_the_surrogates_work_stays_in_proportion_where_every_variable_is_free(monkeypatch):
    sizes = []
    explained = Problem.explained

    def counting(self, packed, *hints):
        sizes.append(len(packed))
        assert sum(sizes) < 100_000
        return explained(self, packed, *hints)

    monkeypatch.setattr(Problem, "explained", counting)
    study = toy_study(100, 1500, costs=None, criterion="reference")
    assert {"x0", "x1", "x2"} <= set(ff.search(study, evaluations=200).model().variables)


def test_dropping_no_variable_improves_on_the_winner():
    study = ff.example("pneumonia83").replace(criterion="crossval")
    alarm, _, hit, clear = study.payoffs.ratios
    result = ff.search(study.replace(payoffs=ff.Payoffs.from_ratios(alarm, 3, hit, clear)))
    best = result.model()
    assert all(
        result.model(set(best.variables) - {x}).utility < best.utility for x in best.variables
    )


def test_a_time_limit_that_the_surrogate_uses_up_still_gives_its_best():
    assert "x0" in ff.search(toy_study(30), seconds=1e-9).model().variables
