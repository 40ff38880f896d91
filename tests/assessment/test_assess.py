"""`assess` repeats the whole search, and reports what held-out cases show."""

import pickle
from concurrent.futures import ThreadPoolExecutor
from dataclasses import FrozenInstanceError
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.model_selection import GroupKFold, KFold

import frugalfit as ff
from clinic import COSTS, PAYOFFS, clinic, clinic_table
from frugalfit.assessment.holdout.assess import FOLDS, assess_job
from frugalfit.assessment.holdout.cases import Cases, estimate, outer_folds
from oracle import thirds, toy_study

pytestmark = pytest.mark.filterwarnings("ignore:The reference criterion uses no splits")
HARD = Path(__file__).parents[1] / "data" / "hard-inputs"
CRITERIA = pytest.mark.parametrize("criterion", ["crossval", "reference"])


def assessed(study, search=None, **settings):
    result = ff.search(study, **search or {}, workers=1, progress=False)
    return ff.assess(result, **{"workers": 1, "progress": False} | settings)


def hard(case, **changes):
    files = {"table": HARD / case / "data.csv", "costs": HARD / case / "costs.csv"}
    return ff.Study(**files, outcome="outcome", **{"payoffs": PAYOFFS} | changes)


def earned(rule, table):
    flagged, died = rule.decide(table), table["died"] == "yes"
    return -50.0 * (died & ~flagged) - 20.0 * (~died & flagged) - rule.cost


def grouped(count, **changes):
    return clinic(clinic_table().assign(site=np.arange(240) % count), groups="site", **changes)


@CRITERIA
@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_it_equals_new_studies_searched_without_each_fold(criterion, prevalence):
    table, settings = clinic_table(), {"criterion": criterion, "prevalence": prevalence}
    study = clinic(table, **settings)
    found, folds = assessed(study, {"splits": 6}, seed=3), outer_folds(study, FOLDS, 3)
    amounts, risks, choices = np.empty(240), np.empty(240), []
    for fold in range(FOLDS):
        held = folds == fold
        rule = ff.search(clinic(table[~held], **settings), splits=6, workers=1).rule()
        amounts[held], risks[held] = earned(rule, table[held]), rule.risk(table[held])
        choices.append(rule.variables)
    rate, died = prevalence or study.y.mean(), study.y == 1
    expected = rate * amounts[died].mean() + (1 - rate) * amounts[~died].mean()
    assert found.utility == pytest.approx(expected)
    assert found.chosen.risk == pytest.approx(risks)
    assert found.choices == tuple(choices)
    assert found.nothing.utility == pytest.approx(max(-50 * rate, -20 * (1 - rate)))
    assert found.everything.cost == pytest.approx(sum(COSTS.values()))
    assert found.over_nothing.value == pytest.approx(found.utility - found.nothing.utility)
    assert found.over_everything.value == pytest.approx(found.utility - found.everything.utility)


def test_repeats_that_race_choose_what_screening_would():
    study = ff.example("pneumonia").replace(criterion="reference")
    result, folds = ff.search(study), outer_folds(study, 3, 0)
    assert isinstance(result.procedure().recipe.method, ff.Race)
    screened = (ff.search(study.take(folds != fold)).rule().variables for fold in range(3))
    assert ff.assess(result, folds=3).choices == tuple(screened)


def test_the_sampling_part_of_an_interval_matches_scipy_and_statsmodels():
    generator = np.random.default_rng(0)
    amounts, groups = generator.normal(size=60), generator.integers(8, size=60) * 3
    rows, y, none = np.arange(60), np.arange(60) % 2, np.zeros(2)
    plain = estimate(Cases(rows, y, None, None), amounts, none, 0.0)
    assert plain.interval == pytest.approx(stats.ttest_1samp(amounts, 0).confidence_interval())
    fit = sm.OLS(amounts, np.ones(60)).fit("pinv", "cluster", {"groups": groups}, use_t=True)
    clustered = estimate(Cases(rows, y, groups, None), amounts, none, 0.0)
    assert clustered.interval == pytest.approx(fit.conf_int()[0])


def test_no_miss_among_a_few_events_is_no_proof_of_none():
    y = (np.arange(200) < 6).astype(float)
    found = estimate(Cases(np.arange(200), y, None, None), np.zeros(200), np.array([1, 100]), 0.0)
    assert found.interval[0] < -100 / 200


def test_intervals_cover_the_truth_and_the_score_flatters():
    population = ff.populations.simulated(6, seed=5)
    errors, covered = [], 0
    for seed in range(30):
        result = ff.search(population.study(150, seed, criterion="crossval"), splits=6, workers=1)
        found, truth = ff.assess(result, folds=4, workers=1), population.utility(result.rule())
        errors.append((found.score - truth, found.utility - truth))
        covered += found.interval[0] < truth < found.interval[1]
    flattery, error = np.mean(errors, axis=0)
    assert covered >= 26
    assert abs(error) < flattery / 2


@CRITERIA
def test_noise_promises_no_gain(criterion):
    for seed in range(4):
        shuffled = np.random.default_rng(seed).permutation(clinic_table()["died"])
        table = clinic_table().assign(died=shuffled)
        found = assessed(clinic(table, costs=None, criterion=criterion), {"splits": 6})
        assert not found.beats_nothing
        assert "nothing" in " ".join(found.verdicts)


@CRITERIA
def test_repeated_patients_stay_together_and_show_no_gain(criterion):
    study = hard("repeated_patients", groups="patient_id", criterion=criterion)
    assert pd.Series(outer_folds(study, FOLDS, 0)).groupby(study.group_codes).nunique().max() == 1
    assert not assessed(study, {"splits": 6}).beats_nothing


def test_every_way_of_running_gives_one_answer():
    distributed = pytest.importorskip("distributed")
    result = ff.search(clinic(), "race", evaluations=200, workers=1)
    expected = ff.assess(result, workers=1).table()
    cluster = {"processes": False, "n_workers": 2, "dashboard_address": None}
    with ThreadPoolExecutor(2) as threads, distributed.Client(**cluster) as client:
        for settings in ({"workers": 3}, {"executor": threads}, {"executor": client}):
            pd.testing.assert_frame_equal(ff.assess(result, **settings).table(), expected)
    assert not ff.assess(result, seed=1).table().equals(expected)


def test_the_job_reports_progress_and_ends_with_the_assessment():
    *early, last = assess_job(ff.search(clinic(), splits=3), workers=1)
    fractions = [snapshot.fraction for snapshot in early]
    assert fractions == sorted(fractions) and fractions[-1] < last.fraction == 1
    assert {snapshot.value for snapshot in early} == {None}
    assert pickle.loads(pickle.dumps(last.value)).interval == last.value.interval
    with pytest.raises(FrozenInstanceError):
        last.value.score = 0


def test_a_separate_table_judges_the_rule_itself():
    result, table = ff.search(clinic(), splits=6), clinic_table(500, seed=9)
    table.loc[:9, "died"] = None
    found = ff.assess(result, test=table)
    assert found.utility == pytest.approx(earned(result.rule(), table[10:]).mean())
    assert found.cases.rows.tolist() == list(range(10, 500))
    assert len(found.choices) == FOLDS


def test_a_separate_table_may_lack_what_the_rule_does_not_buy():
    study = toy_study(4, costs={"x0": 0.1, "x1": 0.1, "x2": 30, "x3": 30})
    result, table = ff.search(study, splits=6), toy_study(4, seed=9).table.drop(columns="x3")
    found = ff.assess(result, test=table, folds=2)
    acted = result.rule(["x0", "x1", "x2"]).flags(result.rule(["x0", "x1", "x2"]).risk(table))
    payoffs = np.where(table["y"], np.where(acted, 10, -100), np.where(acted, -40, 2))
    assert found.everything.utility == pytest.approx(payoffs.mean() - 30.2)
    assert "lacks 'x3'" in " ".join(found.notes)
    with pytest.raises(ff.InputError, match="needs 'x0'"):
        ff.assess(result, test=table.drop(columns="x0"))


@pytest.mark.parametrize(
    ("times", "since"),
    [
        (np.arange(240), 180),
        (np.arange(240), None),
        (pd.date_range("2020-01-01", periods=240), "2020-06-29"),
        (pd.date_range("2020-01-01", periods=240).strftime("%Y-%m-%d"), "2020-06-29"),
    ],
)
def test_a_later_period_judges_a_search_of_the_earlier_one(times, since):
    table = clinic_table().assign(when=times)
    found = assessed(clinic(table), {"splits": 6}, period="when", since=since, folds=2)
    rule = ff.search(clinic(table[:180]), splits=6).rule()
    assert found.utility == pytest.approx(earned(rule, table[180:]).mean())
    assert found.basis.startswith("60 held-out cases with 'when' from")


def test_a_later_period_leaves_out_groups_that_were_seen_earlier():
    table = clinic_table().assign(when=np.arange(240), patient=np.arange(240) % 220)
    found = assessed(clinic(table, groups="patient"), {"splits": 3}, period="when", folds=2)
    assert found.cases.rows.tolist() == list(range(180, 220))
    assert "less 20 cases" in found.basis


@pytest.mark.parametrize(
    ("study", "search"),
    [
        (lambda: hard("six_events"), {"splits": 6}),
        (lambda: hard("six_events", criterion="reference", prevalence=0.01), {}),
        (lambda: hard("level_seen_once"), {"splits": 6}),
        (lambda: hard("complete_separation", criterion="reference"), {}),
        (lambda: grouped(3), {"splits": 6}),
        (lambda: grouped(2, criterion="reference"), {}),
        (lambda: grouped(4), {"splits": GroupKFold(4)}),
        (clinic, {"splits": thirds(240, 2)}),
        (clinic, {"splits": [(np.arange(150), np.arange(150, 240))]}),
        (clinic, {"splits": KFold(3, shuffle=True), "method": "exhaustive"}),
        (clinic, {"splits": ff.IndependentSplits(5), "cutoff": 0.4}),
        (clinic, {"method": "tabu", "seconds": 0.02}),
    ],
)
def test_awkward_studies_and_recipes(study, search):
    found = assessed(study(), search)
    assert -np.inf < found.interval[0] < found.utility < found.interval[1] < np.inf
    assert "nan" not in repr(found)


def test_scarce_evidence_is_named():
    assert "only 6 events" in assessed(hard("six_events"), {"splits": 3}).cautions[-1]
    assert "only 3 groups" in assessed(grouped(3), {"splits": 3}).cautions[-1]


def test_unfinished_and_provisional_results_say_so():
    short = ff.search(clinic(), "exhaustive", evaluations=200)
    assert not short.finished
    assert "unfinished" in ff.assess(short).cautions[-1]
    raced = ff.search(clinic(), "race", evaluations=12, splits=6).reprice(costs={"marker": 100})
    found = ff.assess(raced)
    assert raced.provisional and "Prices changed" in found.cautions[-1]
    assert found.stability["marker"] == 0


def test_stability_counts_variables_and_shared_fees():
    costs = ff.Costs.of(COSTS, dict.fromkeys(["marker", "noise"], ("blood", 0.1)))
    found = assessed(clinic(costs=costs, required=["noise"], excluded=["ward"]), {"splits": 6})
    assert set(found.stability.index) == {"age", "marker", "noise", "blood"}
    assert found.stability["blood"] == found.stability["noise"] == 1
    assert found.stability["age"] == np.mean(["age" in names for names in found.choices])


def test_any_change_but_a_label_puts_it_out_of_date():
    study = clinic()
    found = assessed(study, {"splits": 3})
    assert found.applies_to(clinic()) and found.applies_to(study.replace(title="Other"))
    for change in [
        {"costs": {"age": 0.11}},
        {"payoffs": ff.Payoffs(tp=0, fn=-51, fp=-20, tn=0)},
        {"max_cost": 4},
        {"required": ["age"]},
        {"excluded": ["noise"]},
        {"prevalence": 0.2},
        {"criterion": "reference"},
        {"table": clinic_table(seed=1)},
    ]:
        assert not found.applies_to(study.replace(**change)), change


def test_verdicts():
    table = clinic_table(3000)
    clear = assessed(clinic(table, criterion="reference"))
    assert clear.beats_nothing and not clear.cautions
    dear = assessed(hard("nothing_worth_buying"), {"splits": 3})
    assert dear.verdicts[0] == "The search found nothing worth buying."
    assert dear.over_nothing.value == 0 and not dear.beats_nothing


def test_the_display_keeps_names_as_text():
    table = clinic_table().rename(columns={"age": "<b>age"})
    html = assessed(clinic(table, costs={"<b>age": 0.1}), {"splits": 3})._repr_html_()
    assert "&lt;b&gt;age" in html and "<b>age" not in html
    assert "own score" in html


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"folds": 1}, "folds=1"),
        ({"since": 3}, "needs period"),
        ({"period": "ag"}, "Did you mean 'age'"),
        ({"period": "ward"}, "order of time"),
        ({"period": "age", "since": "2020-01-01"}, "cannot be compared"),
        ({"period": "age", "since": 99}, "hold no events"),
        ({"period": "age", "test": clinic_table()}, "one of them"),
        ({"test": clinic_table().drop(columns="died")}, "no outcome"),
        ({"test": clinic_table().drop(columns="ward")}, "'ward'"),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ff.InputError, match=message):
        assessed(clinic(), {"splits": 3}, **settings)


def test_what_cannot_be_assessed():
    with pytest.raises(ff.InputError, match="result of a search"):
        ff.assess(clinic())
    table = clinic_table()
    table["site"] = np.where(table["died"] == "yes", 9, table.index % 4)
    with pytest.raises(ff.InputError, match="more than one value of 'site'"):
        assessed(clinic(table, groups="site", criterion="reference"))
