"""The reference model, and the tallies that it gives."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from scipy.stats import norm

import frugalfit as ff
from clinic import clinic, clinic_table
from frugalfit.models.learners.linear import BANDWIDTH
from frugalfit.models.reference import shrinkage
from frugalfit.models.reference.blend import fit_reference
from frugalfit.models.reference.terms import design_effect, reference_terms
from oracle import GRID, PAYOFFS, design_of, toy_study

HARD = Path(__file__).parents[1] / "data" / "hard-inputs"


def reference_risks(study):
    return fit_reference(study).risks


def smoothed_payoffs(study, variables):
    """Row by row, with statsmodels: each row's residual is shared among the rows near it."""
    risks, design = reference_risks(study), design_of(study, variables)
    fitted = sm.GLM(risks, design, family=sm.families.Binomial()).fit().predict(design)
    log_odds, weights = logit(fitted) + study.log_odds_shift, fitted * (1 - fitted)
    reach = BANDWIDTH * risks.size**-0.2
    shares = np.exp(-np.abs(log_odds[:, None] - log_odds) / reach) * weights
    events = fitted + (risks - fitted) @ (shares / shares.sum(axis=1, keepdims=True))
    flagged, rate = expit(log_odds) > GRID[:, None], study.prevalence or study.y.mean()
    caught, alarmed = (flagged @ cases / cases.sum() for cases in (events, 1 - events))
    on_events = caught * PAYOFFS.tp + (1 - caught) * PAYOFFS.fn
    return rate * on_events + (1 - rate) * (alarmed * PAYOFFS.fp + (1 - alarmed) * PAYOFFS.tn)


@pytest.mark.parametrize("prevalence", [None, 0.1])
@pytest.mark.parametrize("variables", [(), ("x3",), ("x0", "x2"), ("x0", "x1", "x2", "x5")])
def test_tallies_match_a_plain_calculation_at_every_cutoff(variables, prevalence):
    study = toy_study(criterion="reference", learner="linear", prevalence=prevalence)
    model = ff.search(study, workers=1).model(variables)
    expected = smoothed_payoffs(study, variables)
    # The kernel measures distances between the middles of bins, not between rows.
    assert model.by_cutoff["payoff"].to_numpy() == pytest.approx(expected, abs=0.08)
    assert model.cutoff == pytest.approx(PAYOFFS.break_even, abs=0.011)
    assert np.isnan(model.se)


def test_the_rule_is_the_fit_to_the_reference_risks():
    study = clinic(criterion="reference", learner="linear")
    design = design_of(study, ["age", "ward"])
    fit = sm.GLM(reference_risks(study), design, family=sm.families.Binomial()).fit()
    rule = ff.search(study, workers=1).rule(["age", "ward"])
    assert rule.risk(study.table) == pytest.approx(fit.predict(design), abs=1e-6)


def test_a_category_is_tallied_exactly_however_near_its_levels_lie():
    study = clinic(criterion="reference", learner="linear")
    risks, result = reference_risks(study), ff.search(study, workers=1)
    model = result.model(["ward"])
    for row in model.by_cutoff.iloc[30:100:7].itertuples():
        flagged = model.rule().risk(study.table) > row.cutoff
        assert (row.tp, row.fp) == pytest.approx(
            ((risks * flagged).mean(), ((1 - risks) * flagged).mean()), abs=1e-4
        )


@pytest.mark.parametrize("criterion", ["reference", "crossval"])
def test_an_outlier_that_agrees_with_its_outcome_changes_little(criterion):
    study = toy_study(3, criterion=criterion)
    table, row = study.table.copy(), study.table.query("y == 1")["x0"].idxmax()
    table.loc[row, "x0"] = 10_000
    before, after = (ff.search(x).model() for x in (study, study.replace(table=table)))
    assert after.variables == before.variables
    assert after.utility == pytest.approx(before.utility, abs=0.15)


def test_a_lone_term_is_shrunk_to_its_posterior_mean():
    """By simulation from the prior, which shares no arithmetic with the grid sums."""
    generator, estimate, noise = np.random.default_rng(0), 0.3, 0.2
    shapes = shrinkage._SHAPES
    sizes = generator.choice(shrinkage.SIZES, 2_000_000, p=shapes.mean(axis=0))
    effects = generator.normal(scale=sizes)
    expected = np.average(effects, weights=norm.pdf(estimate, effects, noise))
    arrays = (np.array([x]) for x in (estimate**2, noise**2, 1))
    assert estimate * shrinkage.kept_shares(*arrays, False)[0] == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(("effects", "share"), [("dense", 1), ("sparse", 0.7), ("nonlinear", 0.5)])
def test_it_comes_nearer_the_true_risks_than_a_ridge(effects, share):
    population, errors = ff.populations.simulated(30, effects, seed=7), np.zeros(2)
    for seed in range(3):
        study, truth = population.study(800, seed), population.draw(800, seed).risk
        fitted = np.array([reference_risks(study), ff.penalize(study).risk(study.table)])
        errors += ((fitted - truth) ** 2).mean(axis=1)
    assert errors[0] < share * errors[1]


def test_noise_is_mostly_shrunk_away():
    generator, spreads = np.random.default_rng(1), np.zeros(2)
    for _ in range(5):
        table = pd.DataFrame(generator.normal(size=(400, 20))).add_prefix("x")
        study = ff.Study(table.assign(y=generator.random(400) < 0.3), outcome="y")
        plain = sm.Logit(study.y, sm.add_constant(study.design)).fit(disp=0).predict()
        spreads += reference_risks(study).var(), plain.var()
    assert spreads[0] < 0.3 * spreads[1]


def test_units_order_and_reference_levels_change_no_risk():
    table, settings = clinic_table(), {"knots": {"age": 4}, "interactions": [("age", "ward")]}
    other = table.assign(
        age=5e6 - 1e3 * table["age"],
        marker=table["marker"] * 1e-7,
        ward=pd.Categorical(table["ward"], ["west", "east", "north"]),
    ).iloc[::-1, ::-1]
    risks = reference_risks(clinic(table, **settings))
    assert reference_risks(clinic(other, **settings))[::-1] == pytest.approx(risks, abs=1e-5)
    assert risks.mean() == pytest.approx((table["died"] == "yes").mean())


def test_an_excluded_variable_plays_no_part():
    without = clinic(costs={"age": 1, "ward": 1, "noise": 1})
    assert reference_risks(clinic(excluded=["marker"])) == pytest.approx(reference_risks(without))
    nothing = clinic(excluded=["age", "marker", "ward", "noise"])
    assert reference_risks(nothing) == pytest.approx(nothing.y.mean())


def test_copies_of_a_case_count_once():
    table = clinic_table().assign(patient=lambda table: table.index)
    once, copied = clinic(table), clinic(pd.concat([table] * 5), groups="patient")
    assert design_effect(copied, reference_terms(copied).columns) == pytest.approx(5)
    assert reference_risks(copied)[:240] == pytest.approx(reference_risks(once), abs=0.03)


@pytest.mark.parametrize(
    "case",
    [
        "complete_separation",
        "quasi_separation",
        "outcome_leak",
        "duplicate_and_collinear",
        "extreme_scales",
        "level_seen_once",
        "six_events",
        "more_predictors_than_events",
        "predictors_65",
    ],
)
def test_awkward_data_give_sound_risks_and_tallies(case):
    files = {"table": HARD / case / "data.csv", "costs": HARD / case / "costs.csv"}
    study = ff.Study(**files, outcome="outcome", payoffs=PAYOFFS, criterion="reference")
    result = ff.search(study, evaluations=300, workers=1)
    risks = result.criterion.reference.risks
    assert ((risks >= 0) & (risks <= 1)).all()
    assert risks.mean() == pytest.approx(study.y.mean(), abs=1e-5)
    tallies = np.concatenate([block.tallies for block in result.tallies.blocks])
    assert (np.diff(tallies, axis=2) <= 1e-4).all()
    assert tallies[:, 1, 0] == pytest.approx(study.y.sum(), rel=0.01)
    assert np.isfinite(result.rule().risk(study.table)).all()


def test_a_remembered_reference_model_follows_the_candidates():
    study = clinic()
    whole = reference_risks(study)
    narrowed = reference_risks(study.replace(excluded=["marker"]))
    assert narrowed == pytest.approx(reference_risks(clinic(excluded=["marker"])))
    assert np.abs(narrowed - whole).max() > 0.01
    with pytest.raises(ValueError, match="read-only"):
        reference_risks(study)[:] = 0
    assert reference_risks(study.replace(costs={"age": 9})) == pytest.approx(whole)
