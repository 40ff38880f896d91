"""The engine against statsmodels, on the same splits."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.model_selection import KFold, ShuffleSplit, TimeSeriesSplit

import frugalfit as ff
import oracle
from frugalfit.studies.splits import make_rounds
from oracle import thirds, toy_study


def random_models(study, count, seed=0):
    rng = np.random.default_rng(seed)
    return [tuple(v for v in study.variables if rng.random() < 0.5) for _ in range(count)]


def test_pneumonia_is_within_a_cent():
    study = ff.example("pneumonia")
    models, splits = [(), study.variables, *random_models(study, 10)], thirds(2532, 16)
    expected = [oracle.utility(study, model, splits) for model in models]
    np.testing.assert_allclose(
        ff.evaluate(study, models, splits=splits)["utility"], expected, atol=0.01
    )


def test_heart_is_within_its_tolerance_wherever_maximum_likelihood_exists():
    study = ff.example("heart").replace(criterion="crossval")
    models, splits = [(), ("sex",), ("chest_pain",), *random_models(study, 40)], thirds(303, 16)
    expected = pd.Series([oracle.utility(study, model, splits) for model in models], dtype=float)
    errors = (ff.evaluate(study, models, splits=splits)["utility"] - expected).dropna()
    assert len(errors) >= 10
    assert errors.abs().max() <= 0.0002 * study.payoffs.scale


@pytest.mark.parametrize(("variables", "rows"), [(40, 2000), (5, 30_000)])
def test_wide_models_and_long_tables(variables, rows):
    study, splits = toy_study(variables, rows), thirds(rows, 2)
    [found] = ff.evaluate(study, [study.variables], splits=splits)["utility"]
    assert found == pytest.approx(oracle.utility(study, study.variables, splits), abs=0.03)


@pytest.mark.parametrize(
    "splitter",
    [
        KFold(5, shuffle=True, random_state=0),
        ShuffleSplit(4, test_size=0.2, random_state=0),
        TimeSeriesSplit(3),
    ],
    ids=lambda splitter: type(splitter).__name__,
)
def test_scikit_learn_splitters(splitter):
    study = toy_study()
    row = ff.evaluate(study, [("x0", "x2")], splits=splitter).iloc[0]
    splits = list(splitter.split(study.y))
    assert row["splits"] == len(splits)
    assert row["utility"] == pytest.approx(oracle.utility(study, ("x0", "x2"), splits), abs=1e-9)


@pytest.mark.parametrize(
    "splits", [6, ff.IndependentSplits(5, validation=0.25), [(range(400), range(400))]]
)
def test_drawn_and_overlapping_splits(splits):
    study = toy_study()
    pairs = make_rounds(study, splits, seed=3).pairs()
    [found] = ff.evaluate(study, [study.variables], splits=splits, seed=3)["utility"]
    assert found == pytest.approx(oracle.utility(study, study.variables, pairs), abs=1e-9)


def test_listed_splits_ask_for_cross_validation():
    study, splits = toy_study(criterion="reference"), thirds(400, 2)
    assert ff.evaluate(study, [()])["splits"][0] == 1
    assert ff.evaluate(study, [()], splits=splits)["splits"][0] == 6
    assert ff.search(study, splits=splits).study.criterion == "crossval"


def test_a_count_of_splits_that_would_be_ignored_draws_a_warning():
    with pytest.warns(UserWarning, match="uses no splits") as caught:
        ff.search(toy_study(criterion="reference"), splits=96)
    assert caught[0].filename == __file__


def test_splines_and_interactions_come_with_their_variables():
    study = toy_study(knots={"x0": 4}, interactions=[("x0", "x1"), ("x1", "x2")])
    splits = thirds(400, 2)
    for model, width in [(("x0", "x1"), 7), (("x0", "x2"), 4), (("x1", "x2"), 3)]:
        design = study.design[:, study.encoding.columns_of(model)]
        expected = oracle.utility(study, model, splits, np.column_stack([np.ones(400), design]))
        assert design.shape[1] == width
        assert ff.evaluate(study, [model], splits=splits)["utility"][0] == pytest.approx(expected)


def test_prevalence_shifts_the_risks_and_weights_the_outcomes():
    study, splits = toy_study(prevalence=0.05), thirds(400, 3)
    [found] = ff.evaluate(study, [("x0", "x1")], splits=splits)["utility"]
    assert found == pytest.approx(oracle.utility(study, ("x0", "x1"), splits), abs=1e-9)


@pytest.mark.parametrize(
    ("cutoff", "snapped"), [(0.304, 0.3), ("break-even", 0.28), (0.00042, 0.0004), (0, 0), (1, 1)]
)
def test_a_fixed_cutoff_snaps_to_the_grid(cutoff, snapped):
    study, splits = toy_study(), thirds(400, 2)
    row = ff.evaluate(study, [("x0",)], splits=splits, cutoff=cutoff).iloc[0]
    risks = oracle.held_out_risks(oracle.design_of(study, ["x0"]), study.y, splits)
    place = np.abs(oracle.GRID.clip(0) - snapped).argmin()
    assert row["cutoff"] == snapped
    assert row["payoff"] == pytest.approx(oracle.payoffs_by_cutoff(study, *risks)[place])


def test_a_rare_outcome_with_lopsided_payoffs_gets_a_cutoff_near_break_even():
    study = toy_study(3, 20_000, intercept=-6, payoffs=ff.Payoffs(tp=0, fn=-200, fp=-1, tn=0))
    nothing, all_three = ff.evaluate(study, [(), study.variables]).itertuples()
    assert study.y.mean() == pytest.approx(0.01, abs=0.003)
    assert 0.002 <= all_three.cutoff < 0.01
    assert all_three.payoff > nothing.payoff + 0.3


@pytest.mark.parametrize("prevalence", [None, 0.1])
@pytest.mark.parametrize("splits", [24, ff.IndependentSplits(24)], ids=["balanced", "independent"])
def test_se_matches_the_spread_over_seeds(splits, prevalence):
    study = toy_study(prevalence=prevalence)
    rows = pd.concat(
        ff.evaluate(study, [("x0", "x1", "x3")], splits=splits, seed=seed, cutoff=0.25, workers=1)
        for seed in range(300)
    )
    assert np.sqrt((rows["se"] ** 2).mean()) == pytest.approx(rows["utility"].std(), rel=0.13)


def test_nothing_is_learnt_from_a_held_out_group():
    """Each ward has its own risk, which no other ward can reveal."""
    rng = np.random.default_rng(0)
    ward = np.repeat(np.arange(9), 100)
    y = rng.random(900) < np.where(ward % 2, 0.8, 0.1)
    table = pd.DataFrame({"ward": [f"w{w}" for w in ward], "unit": ward, "y": y})
    study = ff.Study(
        table, outcome="y", costs={"ward": 0}, payoffs=oracle.PAYOFFS, criterion="crossval"
    )
    ungrouped = ff.evaluate(study, [("ward",), ()])["payoff"]
    grouped = ff.evaluate(study.replace(groups="unit"), [("ward",), ()])["payoff"]
    assert ungrouped[0] > ungrouped[1] + 10
    assert grouped[0] == pytest.approx(grouped[1], abs=0.5)


def test_columns_that_differ_only_in_the_validation_rows_leak_nothing():
    rng = np.random.default_rng(1)
    a, secret = rng.normal(size=(2, 900))
    y = rng.random(900) < expit(a + 3 * secret * (np.arange(900) >= 600))
    table = pd.DataFrame({"a": a, "b": np.where(np.arange(900) < 600, a, a + secret), "y": y})
    study = ff.Study(table, outcome="y", payoffs=oracle.PAYOFFS, criterion="crossval")
    splits = [(np.arange(600), np.arange(600, 900))]
    shuffled = table.assign(y=np.concatenate([y[:600], ~y[600:]]))
    results = [
        ff.search(s, "exhaustive", splits=splits) for s in (study, study.replace(table=shuffled))
    ]
    np.testing.assert_allclose(*(r.model(["a", "b"]).by_cutoff.eval("tp + fp") for r in results))
    assert results[0].safe_fits == 1


def test_a_separating_number_classifies_perfectly():
    study = toy_study(2)
    table = study.table.assign(x1=study.y + np.linspace(0, 0.5, 400))
    result = ff.search(study.replace(table=table), "exhaustive")
    model = result.model(["x1"])
    assert (model.sensitivity, model.specificity) == (1, 1)
    assert "ridge" in model.rule().note


@pytest.mark.parametrize("seed", range(3))
def test_long_tails_are_fitted_exactly_by_the_quick_path(seed):
    rng = np.random.default_rng(seed)
    counts = rng.lognormal(0, 1.5, (2000, 8)) * (rng.random((2000, 8)) < 0.2)
    y = rng.random(2000) < expit(counts @ np.linspace(-1, 1, 8) - 0.5)
    table = pd.DataFrame(counts).add_prefix("x").assign(y=y)
    study = ff.Study(table, outcome="y", payoffs=oracle.PAYOFFS, criterion="crossval")
    splits = thirds(2000, 2)
    result = ff.search(study, "exhaustive", splits=splits)
    expected = oracle.utility(study, study.variables, splits)
    assert result.model(study.variables).utility == pytest.approx(expected, abs=0.02)
    assert result.safe_fits == 0


def test_a_copied_column_adds_only_its_price():
    study = toy_study(3)
    study = study.replace(table=study.table.assign(x2=lambda table: 3 * table["x0"] + 1))
    payoffs = ff.evaluate(study, [("x0", "x1"), ("x1", "x2"), ("x0", "x1", "x2")])["payoff"]
    np.testing.assert_allclose(payoffs, payoffs[0], atol=0.01)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": [("x9",)]}, "x9"),
        ({"models": ["x0", "x1"]}, "list of models"),
        ({"splits": 0}, "splits=0"),
        ({"splits": 2.5}, "whole number"),
        ({"splits": 10**9}, "100,000"),
        ({"splits": []}, "empty"),
        ({"splits": [([0, 1, 1], [2])]}, "twice"),
        ({"splits": [([0, 400], [2])]}, "0 to 399"),
        ({"splits": KFold(500)}, "cannot split"),
        ({"seed": -1}, "seed"),
        ({"cutoff": 1.5}, "cutoff"),
        ({"workers": 0}, "workers"),
        ({"criterion": "aic"}, "aic"),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.evaluate(toy_study(), **{"models": [()]} | arguments)


def test_groups_stay_together_in_every_kind_of_split():
    study = toy_study()
    study = study.replace(table=study.table.assign(patient=np.arange(400) % 50), groups="patient")
    for splits in (9, ff.IndependentSplits(5)):
        for modelling, validation in make_rounds(study, splits, 0).pairs():
            assert not set(modelling % 50) & set(validation % 50)
    with pytest.raises(ff.InputError, match="patient"):
        ff.evaluate(study, [()], splits=thirds(400, 1))
