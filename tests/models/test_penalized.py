from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import frugalfit as ff
from frugalfit.datasets import populations
from frugalfit.models.penalized.penalize import penalize_job
from frugalfit.models.validation.resampling import Bootstrap
from frugalfit.runs.jobs import Pace
from rms_cases import assert_same, each_case, reference

BY_TYPE = {"simple": 2, "nonlinear": 20, "interaction": 40}


@each_case
@pytest.mark.parametrize(
    ("key", "penalty"),
    [("unpenalised", 0), ("penalised_scalar", 10), ("penalised_by_type", BY_TYPE)],
)
def test_fits_match_rms(case, key, penalty):
    study, values = reference(case)
    model, expected = ff.penalize(study, penalty), values[key]
    assert_same(model.coefficients, expected["coef"])
    assert_same(model.se, expected["se"])
    ours = [model.log_likelihood, model.df, model.aic, model.aicc, model.bic]
    theirs = [expected[name] for name in ("loglik", "df", "aic", "aic_c", "bic")]
    assert ours == pytest.approx(theirs, abs=1e-6)
    assert model.risk(study.table) == pytest.approx(expected["risk"], abs=1e-6)
    for term in values["model"]["terms"] if penalty else ():
        df = sum(expected["df_by_column"][column] for column in term["columns"])
        assert model.df_by_term[term["name"]] == pytest.approx(df, abs=1e-6)


@each_case
def test_trace_and_choices_of_penalty_match_rms(case):
    study, values = reference(case)
    expected, model = values["pentrace"], ff.penalize(study)
    assert_same(model.trace(), expected["grid"])
    assert model.penalty == pytest.approx(expected["optimum"]["penalty"], rel=1e-3)
    assert model.aicc == pytest.approx(expected["optimum"]["aic_c"], abs=1e-6)
    on_grid = ff.penalize(study, grid=[row["penalty"] for row in expected["grid"]])
    assert on_grid.penalty == pytest.approx(expected["best"]["penalty"])
    target = values["target_df"]
    assert ff.penalize(study, df=target["df"]).penalty == pytest.approx(target["penalty"], abs=1e-6)


def test_penalties_by_type_beat_one_penalty_and_a_grid():
    study, _ = reference("C")
    grid = {"simple": [1, 4], "nonlinear": [1, 10], "interaction": [2, 200]}
    on_grid, free = ff.penalize(study, grid=grid), ff.penalize(study, by_type=True)
    trace = free.trace(grid)
    assert len(trace) == 8
    assert on_grid.aicc == pytest.approx(trace.aicc.max())
    assert free.aicc > max(on_grid.aicc, ff.penalize(study).aicc)
    bends_only = ff.penalize(study, {"nonlinear": 1}, df=13)
    assert (bends_only.penalty["simple"], bends_only.df) == pytest.approx((0, 13))


def test_shared_folds_give_a_smooth_curve_whose_top_is_chosen():
    study, _ = reference("A")
    model, penalties = ff.penalize(study, "cv"), np.linspace(1, 25, 25)
    shared, fresh = (model.trace(penalties, folds=10, fresh_folds=f).Q for f in (False, True))
    assert np.abs(np.diff(fresh, 2)).mean() > 10 * np.abs(np.diff(shared, 2)).mean()
    assert model.trace([model.penalty], folds=10).Q[0] >= shared.max() - 1e-9
    assert shared[9] == pytest.approx(model.with_penalty(10).validate(folds=10).corrected["Q"])


def test_units_column_order_and_reference_level_change_no_risk():
    study, _ = reference("C")
    table = study.table.iloc[:, ::-1].assign(
        sbp=study.table.sbp * 1e-6,
        noise1=1.7e9 + 60 * study.table.noise1,
        stage=study.table.stage.astype(str).replace({"I": "last"}),
    )
    other = ff.Study(table, outcome="y", knots=study.knots, interactions=study.interactions)
    first, second = ff.penalize(study), ff.penalize(other)
    assert second.with_penalty(first.penalty).risk(table) == pytest.approx(first.fitted, abs=1e-8)
    # AICc is flat at its peak and known to about 1e-7, so the penalty is found to a few parts in
    # 10,000. Where it falls in that range depends on the processor's rounding.
    assert second.penalty == pytest.approx(first.penalty, rel=1e-3)
    assert second.risk(table) == pytest.approx(first.fitted, abs=1e-4)


def test_prevalence_and_exclusions_reach_risks_rules_and_curves():
    study = ff.example("credit")
    plain, rare = ff.penalize(study, 20), ff.penalize(study.replace(prevalence=0.05), 20)
    shifted = expit(logit(plain.risk(study.table)) + logit(0.05) - logit(0.3))
    assert rare.risk(study.table) == pytest.approx(shifted)
    assert np.array_equal(rare.rule().decide(study.table), shifted > 1 / 6)
    assert rare.curves().log_odds.to_numpy() == pytest.approx(
        plain.curves().log_odds + logit(0.05) - logit(0.3)
    )
    assert rare.variables == study.candidates


def test_curves_are_the_risks_of_a_usual_case_with_one_variable_changed():
    study = ff.example("heart").replace(knots={"age": 4}, interactions=[("age", "sex")])
    model = ff.penalize(study, 3)
    curves, table = model.curves(), study.table[list(study.variables)]
    usual = table.mode().iloc[0].to_dict() | table.median(numeric_only=True).to_dict()
    for name, column in [("age", "value"), ("thallium_scan", "level")]:
        curve = curves[curves.variable == name]
        cases = pd.DataFrame(usual | {name: curve[column].to_numpy()})
        assert curve.risk.to_numpy() == pytest.approx(model.risk(cases))
    assert ((curves.lower < curves.log_odds) & (curves.log_odds < curves.upper)).all()


@pytest.mark.parametrize(("rows", "variables"), [(60, 100), (120, 30), (400, 120)])
def test_wide_data_get_a_penalty_that_predicts(rows, variables):
    population = populations.simulated(variables, "sparse", rate=0.15)
    model = ff.penalize(population.study(rows))
    penalties = [model.penalty, *np.geomspace(0.1, 1e4, 12)]
    deviance = model.trace(penalties, test=population.test_sample()).deviance
    assert deviance[0] < 1.1 * deviance.min()


@pytest.mark.parametrize(
    "method", [ff.penalize, lambda study: ff.penalize(study, 0), ff.stepwise, ff.lasso, ff.garrote]
)
def test_separation_and_collinearity_give_finite_models(method):
    table = populations.simulated(3).sample(80)
    table = table.assign(twin=table.x1, assay=table.y + np.linspace(0, 0.9, 80))
    model = method(ff.Study(table, outcome="y"))
    assert "assay" in model.variables
    assert np.isfinite(model.coefficients).all()
    assert model.validate(5).corrected["Dxy"] > 0.9


@pytest.mark.parametrize("method", [ff.penalize, ff.stepwise, ff.lasso, ff.garrote])
def test_a_study_with_no_candidates_predicts_its_event_rate(method):
    study = ff.example("heart")
    model = method(study.replace(excluded=study.variables))
    assert model.risk(study.table) == pytest.approx(139 / 303)
    assert model.validate(3).corrected["Dxy"] == 0


def test_a_part_of_a_study_may_have_constant_columns():
    study = ff.example("heart")
    part = study.take(np.flatnonzero((study.table.sex == "male") & (study.table.age == 58)))
    assert not {"age", "sex"} & set(ff.penalize(part).variables)
    assert ff.penalize(part, 1).approximate().steps.r2.iloc[-1] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"penalty": -1}, "from 0"),
        ({"penalty": "aicx"}, "Did you mean"),
        ({"penalty": {"non-linear": 1}}, "'nonlinear'"),
        ({"df": 16}, "at most 15"),
        ({"penalty": {"nonlinear": 1}, "df": 2}, "at least 5"),
        ({"penalty": "cv", "df": 2}, "only one"),
        ({"penalty": 1, "grid": [1, 2]}, "criterion"),
        ({"grid": []}, "empty"),
        ({"penalty": "cv", "folds": 1}, "folds=1"),
    ],
)
def test_bad_settings_are_explained(arguments, message):
    with pytest.raises(ff.InputError, match=message):
        ff.penalize(reference("A")[0], **arguments)


def test_names_stay_text_in_a_notebook():
    table = populations.harrell_splines().sample().rename(columns={"x1": "<b>x</b>"})
    study = ff.Study(table, outcome="y")
    model, chosen = ff.penalize(study), ff.stepwise(study)
    for shown in (model, model.approximate(), chosen, chosen.stability(5), ff.lasso(study)):
        assert "&lt;b&gt;x" in shown._repr_html_()
        assert "<b>x" not in shown._repr_html_()


@pytest.mark.parametrize(
    "options",
    [{}, {"df": 4}, {"by_type": True}, {"penalty": "cv", "fresh_folds": True}, {"grid": [0, 3, 9]}],
)
def test_pausing_after_every_trial_changes_no_choice(options, monkeypatch):
    study = reference("A")[0]
    monkeypatch.setattr(Pace, "due", lambda _: False)
    unbroken = ff.penalize(study, **options)
    monkeypatch.setattr(Pace, "due", lambda _: True)
    *early, last = penalize_job(study, **options)
    assert last.value.penalty == unbroken.penalty
    assert last.value.notes == ()
    fractions = [snapshot.fraction for snapshot in early]
    assert len(early) >= 3 and fractions == sorted(fractions) and fractions[-1] < last.fraction
    assert all("unfinished" in snapshot.value.notes[0] for snapshot in early)


@pytest.mark.parametrize("options", [{}, {"penalty": "cv"}, {"df": 4}])
@pytest.mark.parametrize("case", ["A", "C"])
def test_a_resample_s_short_search_ends_near_the_full_one(case, options):
    model = ff.penalize(reference(case)[0], **options)
    design, choosers = model.design, (model.recipe, replace(model.recipe, near=None))
    for weights in map(Bootstrap(model.study, 6, 0).training, range(6)):
        short, full = (chooser.choose(design, weights).amounts for chooser in choosers)
        assert short == pytest.approx(full, rel=0.1)


def test_grouped_rows_get_the_standard_errors_of_a_sandwich():
    table = populations.simulated(3).sample(100).loc[np.arange(100).repeat(4)].reset_index()
    study = ff.Study(table, outcome="y", costs={"x1": 1, "x2": 1}, groups="index")
    peer = sm.Logit(study.y, sm.add_constant(study.design)).fit(
        disp=0, cov_type="cluster", cov_kwds={"groups": study.group_codes, "use_correction": False}
    )
    assert ff.penalize(study, 0).se.to_numpy() == pytest.approx(peer.bse * np.sqrt(100 / 99))


def test_few_groups_do_not_make_a_fit_look_surer_than_independent_rows_would():
    table = populations.simulated(3).sample(400).assign(site=np.arange(400) % 4)
    table["first_site"] = (table["site"] == 0) * 1.0
    study = ff.Study(table, outcome="y", costs={"x1": 1, "x2": 1, "first_site": 1})
    alone, grouped = (ff.penalize(x, 0) for x in (study, study.replace(groups="site")))
    assert (grouped.se >= alone.se * (1 - 1e-9)).all()
    widths = [x.curves().eval("upper - lower") for x in (alone, grouped)]
    assert (widths[1] > 3.18 / 1.96 * widths[0]).all()  # t with three degrees of freedom


def test_an_interaction_with_a_year_is_not_shrunk_away():
    rng = np.random.default_rng(0)
    since, treated = rng.integers(-3, 4, 1000), rng.integers(0, 2, 1000)
    y = rng.random(1000) < expit(0.7 * since * (2 * treated - 1))
    table = pd.DataFrame({"year": 2020 + since, "treated": treated, "y": y})
    study = ff.Study(table, outcome="y", interactions=[("year", "treated")])
    model = ff.penalize(study)
    assert model.coefficients["year * treated"] == pytest.approx(1.4, abs=0.2)
    assert model.validate(5).loc["Dxy", "optimism"] == pytest.approx(0, abs=0.05)


def test_a_large_trace_matches_separate_fits():
    model = ff.penalize(ff.example("pneumonia"))
    trace = model.trace()
    exact = [(one.df, one.aicc) for one in map(model.with_penalty, trace["penalty"])]
    np.testing.assert_allclose(trace[["df", "aicc"]], exact, rtol=3e-7)


@pytest.mark.parametrize("name", ["penalize", "stepwise", "lasso", "garrote", "enter_in_order"])
def test_a_table_or_a_fit_in_place_of_a_study_is_explained(name):
    study = reference("A")[0]
    for wrong in (study.table, ff.penalize(study, 1)):
        with pytest.raises(ff.InputError, match="starts from a Study"):
            getattr(ff, name)(wrong)


def test_a_list_of_penalties_points_to_grid():
    with pytest.raises(ff.InputError, match="grid="):
        ff.penalize(reference("A")[0], [0, 1, 10])
