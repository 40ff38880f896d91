import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit
from sklearn import metrics
from statsmodels.stats.proportion import proportion_confint

import frugalfit as ff
from clinic import clinic, clinic_table
from frugalfit.assessment.holdout.cases import Cases
from frugalfit.assessment.holdout.measures import Measurer
from frugalfit.assessment.holdout.performance import calibration_table, performance_table
from frugalfit.assessment.holdout.subgroups import compare_subgroups
from frugalfit.decisions.policy import Decisions
from frugalfit.tables.table import Table
from rms_cases import each_case, reference


def measurer(y, risk, groups=None, prevalence=None):
    cases = Cases(np.arange(len(y)), np.asarray(y, float), groups, prevalence)
    return Measurer(cases, Decisions(risk, risk > 0.3, 1 + 4.0 * (risk > 0.2)))


def sample(rng, rows, size=1, balanced=False):
    """Outcomes, miscalibrated risks and groups. The rows of a group are much alike."""
    drawn = rows * (4 if balanced else 1)
    groups = np.arange(drawn) // size
    shared, hidden = rng.normal(size=(2, drawn))[:, groups]
    score = 1.3 * shared + 0.5 * rng.normal(size=drawn) - 1.5
    y = score + 1.5 * hidden + 0.5 * rng.logistic(size=drawn) > 0
    kept = np.arange(rows)
    if balanced:
        kept = np.concatenate([np.flatnonzero(y == x)[: rows // 2] for x in (0, 1)])
    return y[kept], expit(1.2 * score[kept]), groups[kept] if size > 1 else None


@pytest.mark.parametrize("prevalence", [None, 0.05])
def test_values_match_scikit_learn_and_statsmodels(prevalence):
    y, risk, _ = sample(np.random.default_rng(1), 500)
    risk = risk.round(2).clip(0.01, 0.99)  # with ties
    found = measurer(y, risk, prevalence=prevalence)
    weights = np.where(y, prevalence / y.mean(), 0.95 / (~y).mean()) if prevalence else np.ones(500)
    acted = risk > 0.3
    weighted = {"sample_weight": weights}
    logistic = {"family": sm.families.Binomial(), "var_weights": weights}
    expected = {
        "auc": metrics.roc_auc_score(y, risk, **weighted),
        "brier": metrics.brier_score_loss(y, risk, **weighted),
        "slope": sm.GLM(y, sm.add_constant(logit(risk)), **logistic).fit().params[1],
        "intercept": sm.GLM(y, np.ones(500), offset=logit(risk), **logistic).fit().params[0],
        "sensitivity": metrics.recall_score(y, acted, **weighted),
        "specificity": metrics.recall_score(~y, ~acted, **weighted),
        "ppv": metrics.precision_score(y, acted, **weighted),
        "npv": metrics.precision_score(~y, ~acted, **weighted),
        "acted": np.average(acted, weights=weights),
        "event_rate": prevalence or y.mean(),
        "spending": np.average(1 + 4 * (risk > 0.2), weights=weights),
    }
    assert performance_table(found, {})["value"].to_dict() == pytest.approx(expected, abs=1e-6)


def test_intervals_match_wilson_delong_and_the_cluster_sandwich():
    y, risk, groups = sample(np.random.default_rng(2), 1000, size=5)
    table = performance_table(measurer(y, risk), {})
    wilson = proportion_confint((risk[y] > 0.3).sum(), y.sum(), method="wilson")
    assert table.loc["sensitivity", ["low", "high"]].tolist() == pytest.approx(wilson)
    wins = risk[y, None] > risk[~y]
    delong = wins.mean(1).var(ddof=1) / y.sum() + wins.mean(0).var(ddof=1) / (~y).sum()
    assert measurer(y, risk).measure(np.arange(1000))["auc"].variance == pytest.approx(delong)

    grouped = measurer(y, risk, groups).measure(np.arange(1000))
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    family = sm.families.Binomial()
    line = sm.GLM(y, sm.add_constant(logit(risk)), family).fit(**robust)
    shift = sm.GLM(y, np.ones(1000), family, logit(risk)).fit(**robust)
    assert grouped["slope"].variance == pytest.approx(line.bse[1] ** 2, rel=0.03)
    assert grouped["intercept"].variance == pytest.approx(shift.bse[0] ** 2, rel=1e-4)


@each_case
def test_a_resample_judged_on_the_whole_table_matches_rms(case):
    study, values = reference(case)
    rows = np.array(values["one_resample"]["rows"])
    design = sm.add_constant(np.array(study.design))
    risk = sm.Logit(study.y[rows], design[rows]).fit(disp=False, maxiter=200).predict(design)
    found = performance_table(measurer(study.y, risk), {})["value"]
    expected = values["one_resample"]["unpenalised"]["test"]
    assert [2 * found["auc"] - 1, found["brier"], found["slope"]] == pytest.approx(
        [expected["Dxy"], expected["B"], expected["Slope"]], abs=1e-5
    )


@pytest.mark.parametrize(("size", "balanced"), [(6, False), (1, True), (6, True)])
def test_intervals_cover_the_truth_with_groups_and_a_prevalence(size, balanced):
    rng = np.random.default_rng(3)
    truth = performance_table(measurer(*sample(rng, 200_000)), {})["value"]
    prevalence = truth["event_rate"] if balanced else None
    covered = []
    naive = []
    for repeat in range(200):
        y, risk, groups = sample(rng, 600, size, balanced)
        designs = [(covered, (groups, prevalence)), (naive, ())]
        for tally, design in designs[: 1 + (repeat < 30)]:
            found = measurer(y, risk, *design).measure(np.arange(y.size))
            low, high = np.array([x.interval() for x in found.values()]).T
            tally.append((low - 1e-9 <= truth.to_numpy()) & (truth.to_numpy() <= high + 1e-9))
    coverage = pd.Series(np.mean(covered, axis=0), truth.index).drop("event_rate")
    assert coverage.min() >= 0.89 and 0.925 <= coverage.mean() <= 0.975, coverage
    assert np.mean(naive) < 0.85


def test_extreme_decisions_have_honest_intervals_or_none():
    y = np.arange(40) < 10
    table = performance_table(measurer(y, np.where(y, 1.0, 0.0)), {})
    wilson = proportion_confint(10, 10, method="wilson")
    assert table.loc["sensitivity"].tolist() == pytest.approx([1, *wilson])
    assert table.loc["auc", "low"] < 0.8 and np.isnan(table.loc["slope", "value"])
    constant = performance_table(measurer(y, np.full(40, 0.25)), {})["value"]
    assert constant[["auc", "intercept"]].tolist() == pytest.approx([0.5, 0], abs=1e-9)
    assert constant[["slope", "ppv"]].isna().all()


def test_calibration_flags_a_wrong_band_and_seldom_a_right_one():
    rng = np.random.default_rng(4)
    risk = expit(rng.normal(-3, 1.5, 1500))
    right = [calibration_table(measurer(rng.random(1500) < risk, risk)) for _ in range(100)]
    assert sum(table["off"].any() for table in right) <= 9
    y = rng.random(1500) < np.where(risk > 0.25, 0.86, risk)
    table = calibration_table(measurer(y, risk))
    assert table["off"].iloc[-1] and table["cases"].sum() == 1500
    assert table["cases"] @ table["observed"] == pytest.approx(y.sum())
    assert table["cases"] @ table["predicted"] == pytest.approx(risk.sum())


@pytest.mark.parametrize(("size", "balanced"), [(6, False), (1, True)])
def test_chance_alone_seldom_flags_a_group(size, balanced):
    rng = np.random.default_rng(5)
    study = clinic()
    flagged = 0
    for _ in range(50):
        y, risk, groups = sample(rng, 600, size, balanced)
        sites = rng.choice(3, 2400, p=[0.6, 0.3, 0.1])[np.arange(600) if size == 1 else groups]
        found = measurer(y, risk, groups, 0.25 if balanced else None)
        table = Table(pd.DataFrame({"site": sites}))
        flagged += compare_subgroups(study, found, table, "site", None).table["differs"].any()
    assert flagged <= 5


@pytest.fixture(scope="module")
def result():
    """Age and the marker tell only for women, and no rule may know who they are."""
    rng = np.random.default_rng(6)
    table = clinic_table(900).assign(sex=rng.choice(["female", "male"], 900), id=range(900))
    men = table["sex"] == "male"
    table.loc[men, ["age", "marker"]] = rng.normal(size=(men.sum(), 2))
    table["when"] = pd.date_range("2021-01-01", periods=900).strftime("%d/%m/%Y")
    return ff.search(clinic(table), splits=3)


@pytest.mark.parametrize("policy", ["rule", "pathway"])
def test_figures_are_those_of_the_policys_own_decisions_on_another_table(result, policy):
    chosen = result if policy == "rule" else ff.pathway(result, steps=2)
    in_use = result.rule() if policy == "rule" else chosen
    test = clinic_table(400, seed=1).assign(site=["a", "b"] * 199 + [None] * 2)
    test.loc[:4, "died"] = None
    found = ff.assess(chosen, test=test, folds=2)
    known = test[5:]
    y = known["died"] == "yes"
    value = found.performance["value"]
    assert value["auc"] == pytest.approx(metrics.roc_auc_score(y, in_use.risk(known)))
    assert value["spending"] == pytest.approx(in_use.spending(known).mean())
    wide = found.by("site").wide
    assert wide["cases"].to_dict() == {"a": 196, "b": 197, "(missing)": 2}
    at_b = known["site"] == "b"
    recall = metrics.recall_score(y[at_b], in_use.decide(known[at_b]))
    assert wide.loc["b", "sensitivity"] == pytest.approx(recall)


def test_by_finds_the_group_that_is_served_worse_and_cuts_numbers_and_dates(result):
    found = ff.assess(result, folds=3)
    by_sex = found.by("Sex")
    assert by_sex.is_uneven and "auc" in by_sex.differences["measure"].tolist()
    assert "where sex is male" in by_sex.headline and "*" in repr(by_sex)
    assert not found.by("noise").table["differs"].any()
    assert found.by("noise").wide["cases"].between(190, 260).tolist() == [True] * 4
    bands = found.by("age", bands=[0, 1]).wide["cases"]
    assert bands.index.tolist() == ["under 0", "0 to under 1", "1 or more"]
    assert bands["under 0"] == (result.study.table["age"] < 0).sum()
    assert found.by("when").wide["cases"].to_dict() == {"2021": 365, "2022": 365, "2023": 170}
    refusals = {"sx": "Did you mean 'sex'", "died": "is the outcome", "id": "larger groups"}
    for column, message in refusals.items():
        with pytest.raises(ff.InputError, match=message):
            found.by(column)
    assert any("take 'when' as the period" in text for text in found.cautions)


def test_a_rule_that_stops_working_is_caught_on_later_cases():
    table = clinic_table(800)
    table.loc[600:, ["age", "marker"]] *= -1
    table["issued"] = pd.date_range("2019-01-01", periods=800).strftime("%b %d, %Y")
    result = ff.search(clinic(table.sample(frac=1, random_state=0)), splits=3)
    later = ff.assess(result, period="issued", folds=3)
    assert later.saving_in_folds == ff.assess(result, folds=3).saving
    assert later.saving.value < 0 < later.saving_in_folds.value and ", lost " in later.headline
    assert "'issued' from 2020-08-23 on" in later.basis
    cautions = " ".join(later.cautions)
    assert "fall short of that by more than chance" in cautions and "face value" in cautions
