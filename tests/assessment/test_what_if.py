"""The frontier, break-even prices and the payoff map, against brute force."""

import itertools
from dataclasses import FrozenInstanceError, replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff
from frugalfit.assessment.sensitivity import what_if as survey
from frugalfit.assessment.sensitivity.break_even import break_even_prices
from frugalfit.assessment.sensitivity.frontier import frontier, frontier_job
from frugalfit.assessment.sensitivity.payoff_map import payoff_map
from frugalfit.runs.jobs import finish
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.screening import refine
from frugalfit.selection.search import search_job

pytestmark = pytest.mark.filterwarnings("ignore:The reference criterion uses no splits")
QUIET = {"progress": False, "workers": 1}
CALLS = [frontier, break_even_prices, payoff_map]
CRITERIA = ["crossval", "reference"]
SETTINGS = {
    "plain": {},
    "capped": {"max_cost": 1.6},
    "constrained": {"required": ("x2",), "excluded": ("x0",), "max_cost": 3.0},
    "sampled": {"prevalence": 0.2, "groups": "patient"},
}


def study_of(width=7, rows=500, seed=1, **settings):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, width)) + 0.4 * rng.normal(size=(rows, 1))
    effects = np.append([1.0, 0.9, 0.3, 0.7, 0.5, 0, 0.4], np.zeros(width))[:width]
    table = pd.DataFrame(x).add_prefix("x").assign(patient=np.arange(rows) // 2)
    table["y"] = rng.random(rows) < expit(x @ effects - 1)
    costs = {f"x{j}": price for j, price in enumerate(rng.uniform(0.1, 1.2, width).tolist())}
    for name in ("x1", "x2"):
        costs[name] = {"cost": costs[name] / 3, "shared": "panel", "shared_cost": 0.7}
    settings = {"criterion": "crossval", "payoffs": ff.Payoffs(5, -60, -30, 1)} | settings
    return ff.Study(table, outcome="y", costs=costs, **settings)


@cache
def enumerated(criterion, setting="plain", width=7):
    study = study_of(width, criterion=criterion, **SETTINGS[setting])
    return ff.search(study, "exhaustive", splits=12, **QUIET)


def winner(result, **changes):
    changed = result.study.replace(**changes)
    return ff.search(changed, "exhaustive", resume=result, **QUIET).top(1).iloc[0]


def members(name):
    return {"x1", "x2"} if name == "panel" else {name}


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_winner_changes_at_each_break_even_price(criterion, setting):
    result = enumerated(criterion, setting)
    found = break_even_prices(result, **QUIET)
    assert found.coverage == "exact"
    assert found.best == result.top(1).variables[0]
    assert np.isfinite(found.table.break_even).sum() >= 3
    for row in found.table.itertuples():

        def at(price, row=row):
            return set(winner(result, costs={row.name: price}).variables)

        wanted = members(row.name)
        if row.status == "required":
            assert wanted & set(result.study.required)
        elif np.isnan(row.break_even):
            assert not wanted & at(0.0)
        else:
            below, above = at(row.break_even - 1e-7), at(row.break_even + 1e-7)
            assert wanted & below
            assert not wanted & above
            beyond = above if row.status == "bought" else below
            assert beyond == set(found.best) - set(row.drops) | set(row.adds)


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_map_has_the_winner_of_a_search_at_each_payoff(criterion, setting):
    result = enumerated(criterion, setting)
    found = payoff_map(result, [8, 30, 200], [0.5, 2, 9], **QUIET)
    _, _, hit, clear = result.study.payoffs.ratios
    for cell in found.table.itertuples():
        payoffs = ff.Payoffs.from_ratios(cell.false_alarm, cell.miss_ratio, hit, clear)
        repriced = result.reprice(payoffs=payoffs)
        best = repriced.model()
        assert (cell.variables, cell.utility) == (best.variables, pytest.approx(best.utility))
        kept = repriced.model(found.best).utility
        assert cell.regret == pytest.approx(best.utility - kept, abs=1e-9)
    assert found.table.query("current").variables.tolist() == [found.best]
    assert found.grid.shape == (3, 3)
    assert found.models.share.sum() == pytest.approx(1)
    assert len(found.models) > 1


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_the_frontier_is_every_model_that_none_dominates(criterion, setting):
    result = enumerated(criterion, setting)
    found, models, study = frontier(result, **QUIET), result.top(None), result.study
    cost, payoff = models.cost.to_numpy(), models.payoff.to_numpy().round(9)
    no_worse = (cost[:, None] <= cost) & (payoff[:, None] >= payoff)
    undominated = models[no_worse.sum(axis=0) == 1].sort_values("cost")
    assert found.table.variables.tolist() == undominated.variables.tolist()

    marks = found.marks.set_index("method")
    usual = [study.candidates, ff.stepwise(study).variables, ff.lasso(study).variables, ()]
    assert marks.variables.tolist() == [found.best, found.as_good, *usual]
    scored = ff.evaluate(study, marks.variables, splits=12, **QUIET)
    np.testing.assert_allclose(marks.utility, scored.utility)
    assert marks.allowed.tolist() == [names in set(models.variables) for names in marks.variables]


@pytest.mark.parametrize("setting", SETTINGS)
@pytest.mark.parametrize("criterion", CRITERIA)
def test_each_budget_lists_what_that_limit_recommends(criterion, setting):
    result = enumerated(criterion, setting)
    found = frontier(result, **QUIET)
    dearest = result.study.max_cost or 100
    for row in found.budgets.itertuples():
        for limit in (row.cost, min(row.below - 1e-6, dearest)):
            assert result.reprice(max_cost=limit).top(1).variables[0] == row.variables
    assert found.budgets.cost[0] == found.table.cost[0]
    assert found.budgets.variables.iloc[-1] == found.best


@pytest.mark.parametrize("criterion", CRITERIA)
def test_as_good_follows_the_stated_rule(criterion):
    cheaper = 0
    for seed, rows in itertools.product(range(4), (120, 1500)):
        study = study_of(rows=rows, seed=seed, criterion=criterion)
        result = ff.search(study, "exhaustive", splits=6, **QUIET)
        found, best = frontier(result, **QUIET), result.model()

        def earned(names, study=study, result=result):
            rule = result.rule(names)
            flagged = rule.risk(study.table) > rule.cutoff
            return np.array([[1, -30], [-60, 5]])[study.y.astype(int), flagged * 1] - rule.cost

        expected = best.variables
        for row in found.table.query("cost < @best.cost")[::-1].itertuples():
            gaps = earned(best.variables) - earned(row.variables)
            error = gaps.std(ddof=1) / np.sqrt(rows)
            allowance = min(error, (best.utility - result.model(()).utility) / 10)
            if best.utility - row.utility <= allowance and gaps.mean() <= 1.96 * error:
                expected = row.variables
        assert found.as_good == expected
        cheaper += expected != best.variables
    assert 0 < cheaper < 8


@pytest.mark.parametrize("setting", ["plain", "capped"])
@pytest.mark.parametrize("coverage", ["screened", "searched"])
@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_short_race_gets_the_answers_of_an_enumeration(criterion, coverage, setting, monkeypatch):
    whole = enumerated(criterion, setting, 10)
    truth = [call(whole, **QUIET) for call in CALLS]
    raced = ff.search(whole.study, ff.Race(), evaluations=12, splits=12, **QUIET)
    assert len(raced.ranking) < len(whole.ranking)
    monkeypatch.setattr(survey, "_FULL_SECONDS", 0)
    monkeypatch.setattr(survey, "_LISTABLE", 0 if coverage == "searched" else 2**17)
    raced = replace(raced, provisional=True)  # so that a better model takes the winner's place
    front, prices, cells = (call(raced, **QUIET) for call in CALLS)

    slack = 0.1 if coverage == "searched" else 1e-9
    assert prices.best == truth[1].best
    mine, right = (x.table.set_index("name").break_even.fillna(0) for x in (prices, truth[1]))
    assert (mine - right).abs().max() <= slack
    assert (truth[2].table.utility - cells.table.utility).between(-1e-9, 2 * slack).all()
    reached = np.searchsorted(front.table.cost, truth[0].table.cost + 1e-9) - 1
    assert (truth[0].table.payoff - front.table.payoff.to_numpy()[reached]).max() <= 2 * slack


@pytest.mark.parametrize("criterion", CRITERIA)
def test_a_variable_that_the_race_never_tried_is_priced_by_its_worth(criterion):
    study = study_of(40, criterion=criterion).replace(costs={"x0": 500.0})
    raced = ff.search(study, "race", evaluations=1500, splits=6, **QUIET)
    assert not any("x0" in names for names in raced.top(None).variables)
    found = break_even_prices(raced, **QUIET)
    assert found.coverage == "searched"
    row = found.table.query("name == 'x0'").iloc[0]
    assert found.move_text(row, "{:.1f}".format) == (
        f"bought at some price from {row.break_even:.1f} to 500.0"
    )
    threshold = found.table.set_index("name").break_even["x0"]
    # A longer search may find a model that buys it sooner, as the range allows.
    for factor, bought in [(0.85, True), (1.5, False)]:
        changed = study.replace(costs={"x0": factor * threshold})
        again = ff.search(changed, "race", evaluations=6000, splits=6, **QUIET)
        assert ("x0" in again.model().variables) == bought


def test_answers_do_not_depend_on_what_was_asked_before_or_on_workers():
    def raced():
        return ff.search(study_of(20), "race", evaluations=300, splits=6, **QUIET)

    used, fresh = raced(), raced()
    payoff_map(used, **QUIET)
    break_even_prices(used.reprice(costs={"x0": 9}), **QUIET)
    pd.testing.assert_frame_equal(
        break_even_prices(used, **QUIET).table, break_even_prices(fresh, workers=2).table
    )


def test_every_answer_is_about_a_finished_searchs_winner_even_a_poor_one():
    result = ff.search(study_of(), "genetic", evaluations=5, splits=12, **QUIET)
    winner, truth = result.model().variables, enumerated("crossval").model().variables
    front, prices, cells = (call(result, **QUIET) for call in CALLS)
    assert winner != truth
    for found in (front, prices, cells):
        assert found.best == winner
        assert "The search missed" in found.notes[1]
    assert front.marks.variables[0] == front.budgets.variables.iloc[-1] == winner
    status = prices.table.query("kind == 'variable'").groupby("status")["name"].agg(set)
    assert status["in doubt"] == set(winner) ^ set(truth)
    assert status.get("bought", set()) == set(winner) & set(truth)


def test_contenders_that_a_raised_bar_rules_out_get_no_more_rounds():
    truth = np.linspace(0, 1, 1000)
    bar, advanced = [0.0], set()

    def score(rows, had, wanted):
        advanced.update(rows.tolist())
        bar[0] = max(bar[0], truth[rows].max() * (wanted == 16))
        yield
        return truth[rows]

    finish(refine(truth, np.ones(1000, int), 16, 0.01, lambda _, x: x[None] - bar[0], score, 4))
    assert bar == [1] and len(advanced) <= 16


def test_a_better_model_than_the_winner_is_owned_up_to():
    study = study_of()
    unstarted = next(search_job(study, Recipe(splits=12))).value
    for call in CALLS:
        found = call(unstarted, **QUIET)
        assert found.best == enumerated("crossval").model().variables
        assert "ahead of the search's winner" in found.notes[1]


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    "changes",
    [
        {"required": ("x0", "x1", "x2")},
        {"max_cost": 0.0},
        {"costs": dict.fromkeys(["x0", "x1", "x2", "panel"], 0)},
        {"costs": dict.fromkeys(["x0", "x1", "x2"], 1e6)},
        {"payoffs": ff.Payoffs(100, 0, -10, 0)},
        {"payoffs": ff.Payoffs(30, 10, 5, 20)},
    ],
)
def test_corner_cases_are_answered_and_shown(call, changes):
    study = study_of(3, 150, about="<b>synthetic</b>").replace(**changes)
    result = ff.search(study, splits=3, **QUIET)
    found = call(result, **QUIET)
    assert found.best == result.model().variables
    assert found.headline in repr(found)
    assert "&lt;b&gt;synthetic" in found._repr_html_()
    with pytest.raises(FrozenInstanceError):
        found.best = ()


def test_a_job_has_its_answer_last():
    *early, last = frontier_job(enumerated("crossval"))
    assert all(step.value is None and step.fraction < 1 for step in early)
    assert last.fraction == 1
    assert last.value.best == enumerated("crossval").model().variables


@pytest.mark.parametrize("call", CALLS)
def test_only_a_result_will_do(call):
    with pytest.raises(ff.InputError, match="result of a search, not Study"):
        call(study_of())


@pytest.mark.parametrize("grid", [([], [1]), ([0], [1]), ([1], [-1]), ("ab", [1]), (range(1, 99),)])
def test_a_bad_grid_is_refused(grid):
    with pytest.raises(ff.InputError, match=r"false_alarms|miss_ratios"):
        payoff_map(enumerated("crossval"), *grid)
