import _thread
import itertools
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from sklearn.model_selection import KFold

import frugalfit as ff
import oracle
from frugalfit.runs.background import Run
from frugalfit.scoring import scorer
from frugalfit.scoring.criteria import CrossValidation
from frugalfit.scoring.pricing import Ranking
from frugalfit.scoring.subsets import Constraints, census, feasible_subsets
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.search import search_job
from oracle import FEES, thirds, toy_study


def test_enumeration_ranks_every_subset_as_statsmodels_does():
    study, splits = toy_study(4), thirds(400, 2)
    top = ff.search(study, "exhaustive", splits=splits).top(None)
    models = [m for size in range(5) for m in itertools.combinations(study.variables, size)]
    expected = pd.Series({m: oracle.utility(study, m, splits) for m in models}.values(), models)
    assert list(top.columns) == [
        "variables",
        "size",
        "cost",
        "payoff",
        "utility",
        "se",
        "cutoff",
        "splits",
    ]
    assert list(top["variables"]) == list(expected.sort_values(ascending=False).index)
    np.testing.assert_allclose(top["utility"], expected.sort_values(ascending=False))


@pytest.mark.parametrize("seed", range(3))
def test_auto_finds_the_enumerations_best_for_less(seed):
    study = toy_study(11, 800, seed)
    auto, exhaustive = ff.search(study, seed=seed), ff.search(study, "exhaustive", seed=seed)
    assert_frame_equal(auto.top(100), exhaustive.top(100), check_exact=True)
    assert auto.evaluations < exhaustive.evaluations == 2**11 * 48


@pytest.mark.parametrize("method", ["exhaustive", "auto", "race"])
def test_workers_change_nothing(method):
    study = toy_study(9)
    alone = ff.search(study, method, workers=1).top(None)
    with ThreadPoolExecutor(3) as pool:
        for options in ({"workers": 2}, {"workers": 5}, {"executor": pool}):
            assert_frame_equal(
                ff.search(study, method, **options).top(None), alone, check_exact=True
            )


def test_a_tally_does_not_depend_on_its_batch():
    study = ff.example("heart").replace(criterion="crossval")
    top = ff.search(study.replace(required=study.variables[:5]), "exhaustive").top(None)[::23]
    alone = pd.concat([ff.evaluate(study, [model]) for model in top["variables"]])
    assert_frame_equal(alone.set_axis(top.index), top, check_exact=True)


@pytest.mark.parametrize("seed", range(3))
def test_column_order_and_units_change_nothing(seed):
    study, rng = toy_study(seed=seed), np.random.default_rng(seed)
    table = study.table[list(rng.permutation(study.table.columns))]
    for name in study.variables:
        table[name] = (
            (table[name] + rng.uniform(-1e3, 1e3))
            * rng.choice([-1, 1])
            * 10.0 ** rng.integers(-6, 9)
        )
    before, after = (
        ff.search(s, "exhaustive").top(None) for s in (study, study.replace(table=table))
    )
    before, after = (t.set_index(t["variables"].map(frozenset))["utility"] for t in (before, after))
    assert after.index[0] == before.index[0]
    np.testing.assert_allclose(after[before.index], before, atol=0.02)


@pytest.mark.parametrize(
    "method", ["auto", "race", "annealing", "improved-annealing", "genetic", "tabu"]
)
def test_the_unit_of_money_changes_nothing(method):
    study = toy_study(8)
    costs = dict(zip(study.variables, 100 * study.costs.prices, strict=True))
    cents = study.replace(costs=costs, payoffs=ff.Payoffs(1000, -10_000, -4000, 200))
    budget = None if method == "auto" else 1500
    before, after = (ff.search(s, method, evaluations=budget).top() for s in (study, cents))
    before[["cost", "payoff", "utility", "se"]] *= 100
    assert_frame_equal(after, before)


@pytest.mark.parametrize("cap", [None, 0.0, 0.6, 0.7, 1.2])
def test_constraints_and_shared_fees_against_brute_force(cap):
    study = toy_study(costs=FEES, required=["x5"], excluded=["x1"], max_cost=cap)
    expected = {}
    for size in range(5):
        for extra in itertools.combinations(["x0", "x2", "x3", "x4"], size):
            rows = FEES[FEES["variable"].isin(extra)]
            cost = rows["cost"].sum() + rows.drop_duplicates("shared")["shared_cost"].sum()
            if cap is None or cost <= cap + 1e-9:
                expected[(*extra, "x5")] = cost
    top = ff.search(study, "exhaustive", splits=3).top(None)
    assert dict(zip(top["variables"], top["cost"], strict=True)) == pytest.approx(expected)


def test_the_count_under_a_cap_is_about_right():
    constraints = Constraints(toy_study(24, max_cost=2.0))
    assert census(constraints).subsets == pytest.approx(
        len(list(feasible_subsets(constraints))), rel=0.35
    )


def test_an_endless_enumeration_is_refused_with_an_estimate_and_the_alternative():
    with pytest.raises(ff.InputError, match=r"9\.7e\+24 subsets.*years.*race"):
        ff.search(ff.example("pneumonia83"), "exhaustive")


def test_a_long_enumeration_keeps_only_its_best(monkeypatch):
    study = toy_study(10)
    whole = ff.search(study, "exhaustive", splits=6)
    monkeypatch.setattr(scorer, "CAPACITY", 200)
    bounded = ff.search(study, "exhaustive", splits=6)
    assert len(bounded.ranking) <= 200
    assert_frame_equal(bounded.top(100), whole.top(100))
    assert bounded.reprice(costs={"x0": 9}).provisional


@pytest.mark.parametrize("criterion", ["crossval", "reference"])
def test_an_excluded_variable_is_evaluated_at_its_worth(criterion):
    study, models = toy_study(criterion=criterion, excluded=["x1"]), [("x0",), ()]
    found = ff.evaluate(study.replace(excluded=["x0", "x1"]), models)
    assert_frame_equal(found, ff.evaluate(study, models))


def test_evaluated_models_keep_their_order():
    study, models = toy_study(), [("x3",), (), ("x0", "x1"), ("x3",), ("x2",)]
    whole = ff.evaluate(study, models)
    assert list(whole["variables"]) == models


def test_ctrl_c_keeps_the_models_evaluated_so_far(monkeypatch):
    table, calls = Ranking.table, itertools.count()

    def interrupting(*arguments):
        if next(calls) == 2:
            raise KeyboardInterrupt
        return table(*arguments)

    study = toy_study(12)
    models = list(itertools.combinations(study.variables, 6))
    whole = ff.evaluate(study, models, workers=1)
    monkeypatch.setattr(Ranking, "table", interrupting)
    part = ff.evaluate(study, models, workers=1)
    assert 0 < len(part) < len(whole)
    assert_frame_equal(part, whole.loc[part.index])


@pytest.mark.parametrize("method", ["annealing", "genetic", "tabu"])
def test_no_optimizer_recommends_worse_than_buying_nothing(method):
    study = toy_study(40, costs={f"x{j}": 30 for j in range(40)})
    assert ff.search(study, method, evaluations=300).rule().variables == ()


@pytest.mark.parametrize(
    "settings",
    [{"splits": -3}, {"splits": KFold}, {"cutoff": np.array([0.1, 0.2])}, {"seconds": True}],
)
def test_a_bad_setting_is_named_under_either_criterion(settings):
    with pytest.raises(ff.InputError, match=next(iter(settings))):
        ff.search(toy_study(), criterion="reference", **settings)


@pytest.mark.parametrize("row", [-1, 0.5, None, True, 64])
def test_a_bad_row_is_named(row):
    with pytest.raises(ff.InputError, match="row"):
        ff.search(toy_study(), splits=3).model(row)


def test_ctrl_c_keeps_what_was_found(monkeypatch, capsys):
    add_rounds, calls = CrossValidation.add_rounds, itertools.count()

    def interrupting(*arguments):
        time.sleep(0.03)
        if next(calls) == 20:
            _thread.interrupt_main()
        return add_rounds(*arguments)

    monkeypatch.setattr(CrossValidation, "add_rounds", interrupting)
    result = ff.search(toy_study(22), "exhaustive", workers=2)
    assert not result.finished
    assert 0 < len(result.ranking) < 2**22
    assert "Unfinished" in repr(result)
    assert "interrupted" in capsys.readouterr().err


def test_stop_ends_a_background_run_and_its_workers():
    before = set(threading.enumerate())
    run = Run(search_job(toy_study(22), Recipe("exhaustive"), workers=2))
    while run.running and not (run.latest and run.latest.value.ranking):
        time.sleep(0.01)
    run.stop()
    for thread in set(threading.enumerate()) - before:
        thread.join(30)
        assert not thread.is_alive()
    assert run.error is None
    assert not run.latest.value.finished


def test_a_reference_result_refuses_to_value_an_excluded_variable():
    result = ff.search(toy_study(criterion="reference", excluded=["x0"]))
    with pytest.raises(ff.InputError, match="without x0"):
        result.model(["x0", "x1"])


def test_frequencies_are_shares_of_the_top():
    result = ff.search(toy_study())
    expected = result.top(10)["variables"].explode().value_counts() / 10
    assert result.frequencies(10).pipe(lambda s: s[s > 0]).to_dict() == expected.to_dict()


def test_names_stay_text_in_a_notebook():
    table = toy_study(2).table.rename(columns={"x0": "<img src=x>"})
    result = ff.search(ff.Study(table, outcome="y", payoffs=oracle.PAYOFFS))
    for page in (result._repr_html_(), result.model()._repr_html_()):
        assert "&lt;img src=x&gt;" in page
        assert "<img" not in page


def test_a_search_asks_for_payoffs_and_a_known_method():
    with pytest.raises(ff.InputError, match="payoffs"):
        ff.search(toy_study(payoffs=None))
    with pytest.raises(ff.InputError, match="tabu"):
        ff.search(toy_study(), "taboo")
