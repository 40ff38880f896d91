from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import logit
from sklearn.metrics import brier_score_loss, roc_auc_score

import frugalfit as ff
from frugalfit.datasets import populations
from frugalfit.kernels.ranks import lowess
from rms_cases import assert_same, each_case, reference

each_fit = pytest.mark.parametrize(
    ("key", "penalty"), [("unpenalised", 0), ("penalised_scalar", 10)]
)


def comparable(indexes, penalty):
    """rms takes the penalty off a penalised fit's training R2, D and Q; we do not."""
    return {k: v for k, v in indexes.items() if not (penalty and k in ("R2", "D", "Q"))}


@each_case
@each_fit
def test_one_resample_matches_rms(case, key, penalty):
    study, values = reference(case)
    rows = values["one_resample"]["rows"]
    expected = values["one_resample"][key]
    table = ff.penalize(study, penalty).validate([rows])
    original = values["validate"][key]["index_orig"]
    assert_same(table.apparent, {k: v for k, v in original.items() if k != "R2" or not penalty})
    assert_same(table.corrected, comparable(expected["index_corrected"], penalty))


@each_case
@each_fit
def test_cross_validation_matches_rms_on_its_own_folds(case, key, penalty):
    study, values = reference(case)
    rows = values["cross_validation"]["shuffled_rows"]
    expected = values["cross_validation"][key]
    starts = [1 + round(fold * len(rows) / 10) for fold in range(10)]
    folds = [rows[start - 1 : round(start + len(rows) / 10 - 1)] for start in starts]
    table = ff.penalize(study, penalty).validate(folds=folds)
    # rms stops its fits inside validation early, which leaves errors of up to 1e-5.
    assert_same(table.corrected, comparable(expected["index_corrected"], penalty), 2e-5)


@each_case
@pytest.mark.parametrize("key", ["unpenalised", "penalised_scalar", "backward"])
def test_the_bootstrap_agrees_with_rms_within_its_error(case, key):
    study, values = reference(case)
    expected = values["validate"][key]
    penalty = 10 * (key == "penalised_scalar")
    table = (ff.stepwise(study) if key == "backward" else ff.penalize(study, penalty)).validate()
    for index, se in comparable(expected["index_corrected_se"], penalty).items():
        assert abs(table.corrected[index] - expected["index_corrected"][index]) < 5 * se
        assert table.se[index] == pytest.approx(se, rel=0.5)
    assert_same(table.apparent, comparable(expected["index_orig"], penalty))


@each_case
@each_fit
def test_calibration_matches_rms(case, key, penalty):
    study, values = reference(case)
    expected = values["calibration"][key]
    ours = ff.penalize(study, penalty).calibration()
    assert ours.curve.predicted.to_numpy() == pytest.approx(expected["grid"], abs=1e-6)
    assert ours.curve.apparent.to_numpy() == pytest.approx(expected["apparent_curve"], abs=1e-6)
    assert ours.apparent_error == pytest.approx(expected["mean_abs_error_apparent"], abs=1e-6)
    assert ours.mean_abs_error == pytest.approx(expected["mean_abs_error"], abs=0.008)


@pytest.mark.parametrize("digits", [2, 8])
def test_lowess_with_counts_matches_statsmodels_on_repeated_rows(digits):
    generator = np.random.default_rng(digits)
    x = generator.beta(1, 3, 300).round(digits)
    counts = generator.poisson(1, 300)
    y = (generator.random(300) < x) * 1.0
    knots, fitted = lowess(np.argsort(x), x, y, counts * 1.0)
    expected = sm.nonparametric.lowess(y.repeat(counts), x.repeat(counts), it=0)
    assert fitted == pytest.approx(np.interp(knots, *expected.T), abs=1e-6)


def test_a_test_table_is_scored_as_other_libraries_score_it():
    population = populations.harrell_splines()
    model = ff.penalize(population.study())
    test = population.test_sample()
    risk = model.risk(test)
    intercept, slope = sm.Logit(test.y, sm.add_constant(logit(risk))).fit(disp=0).params
    expected = {"Dxy": 2 * roc_auc_score(test.y, risk) - 1, "B": brier_score_loss(test.y, risk)}
    assert_same(
        model.validate(test=test).corrected, expected | {"Intercept": intercept, "Slope": slope}
    )
    errors = [m.calibration(test=test).mean_abs_error for m in (model, model.with_penalty(0))]
    assert errors[0] < errors[1]
    with pytest.raises(ff.InputError, match="two values"):
        model.validate(test=test.assign(y=test.y + 2))


@pytest.mark.parametrize("method", [ff.stepwise, ff.penalize])
def test_choosing_again_shows_more_optimism_than_holding_the_choice(method):
    model = method(populations.simulated(15, "sparse").study(150))
    again, held = (model.validate(20, rechoose=choice).optimism["Q"] for choice in (True, False))
    assert again > held


@pytest.mark.parametrize("method", [ff.penalize, ff.lasso, ff.garrote])
def test_holding_the_choice_is_the_same_as_giving_the_penalty(method):
    study, _ = reference("B")
    chosen = method(study)
    given = method(study, chosen.penalty).validate(5, rechoose=False).corrected.to_dict()
    assert_same(chosen.validate(5, rechoose=False).corrected, given)
    assert chosen.validate(5).corrected["Q"] != pytest.approx(given["Q"], abs=1e-4)


def test_grouped_rows_are_resampled_together():
    generator = np.random.default_rng(3)
    patients = pd.DataFrame(generator.normal(size=(60, 8))).add_prefix("lab")
    table = patients.assign(y=np.arange(60) % 2, id=np.arange(60)).loc[np.arange(60).repeat(4)]
    costs = dict.fromkeys(patients, 1)
    once = ff.penalize(ff.Study(table.iloc[::4], outcome="y", costs=costs), 0)
    study = ff.Study(table, outcome="y", costs=costs, groups="id")
    for how in ({"resamples": 20}, {"folds": 5}):
        grouped = ff.penalize(study, 0).validate(**how).corrected[["Dxy", "B"]]
        assert_same(once.validate(**how).corrected, grouped.to_dict())
    assert ff.penalize(study).df < ff.penalize(study, "aicc").df


def test_resamples_with_no_event_are_counted_and_the_run_goes_on():
    table = populations.simulated(3).sample(60).assign(y=[1, 1] + [0] * 58)
    model = ff.penalize(ff.Study(table, outcome="y"), 1)
    result = model.validate(100)
    assert result.failed["Dxy"] > 0
    assert result.failed["Dxy"] + result.resamples["Dxy"] == 100
    assert np.isfinite(result.corrected).all()
    assert np.isfinite(model.validate(folds=10).corrected[["Q", "B"]]).all()
    assert model.calibration(100).failed == result.failed["Dxy"]


def test_workers_change_nothing():
    model = ff.stepwise(reference("B")[0])
    alone = model.validate(40, workers=1)
    assert alone.equals(model.validate(40, workers=3))
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        assert alone.equals(model.validate(40, executor=executor))


def test_calibration_by_folds_smooths_the_left_out_risks():
    study = reference("B")[0]
    design = sm.add_constant(study.design)
    folds = np.arange(250).reshape(5, 50)
    fits = (sm.Logit(np.delete(study.y, x), np.delete(design, x, 0)).fit(disp=0) for x in folds)
    risks = np.concatenate([fit.predict(design[x]) for fit, x in zip(fits, folds, strict=True)])
    found = ff.penalize(study, 0).calibration(folds=folds)
    np.testing.assert_allclose(found.risks, risks, atol=1e-6)
    smooth = sm.nonparametric.lowess(study.y, risks, it=0, xvals=found.curve["predicted"])
    np.testing.assert_allclose(found.curve["apparent"], smooth, atol=0.01)


@pytest.mark.parametrize("how", [{"resamples": 0}, {"resamples": 20}, {"folds": 5}], ids=str)
def test_a_case_control_sample_is_calibrated_as_its_population_is(how):
    rng = np.random.default_rng(4)
    x = rng.normal(size=60_000)
    y = rng.logistic(size=x.size) < -3 + x + 0.3 * np.abs(x)
    everyone = pd.DataFrame({"x": x, "y": y.astype(int)})
    sample = everyone[y | (rng.random(x.size) < 0.08)]
    model = ff.penalize(ff.Study(sample, outcome="y", costs={"x": 1}, prevalence=y.mean()), 0)
    found = model.calibration(**how)
    assert np.average(found.risks, weights=found.weights) == pytest.approx(y.mean(), abs=0.003)
    risks = model.risk(everyone)
    for risk in (0.05, 0.1, 0.2):
        observed = np.interp(risk, found.curve["predicted"], found.curve.iloc[:, -1])
        assert observed == pytest.approx(y[np.abs(risks / risk - 1) < 0.15].mean(), rel=0.2)
    truth = 1 / (1 + np.exp(3 - x - 0.3 * np.abs(x)))
    assert found.mean_abs_error == pytest.approx(np.abs(risks - truth).mean(), abs=0.005)
