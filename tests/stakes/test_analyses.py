"""Assessment, the what-if calls and pathways, under payoffs by case and a cap on the share."""

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.assessment.holdout.cases import Cases, estimate_earnings
from frugalfit.models.learners.linear import LinearLearner
from frugalfit.models.learners.points import PointsLearner
from loans import PAYOFFS, earned, loan_study, loans, true_risk

QUIET = {"progress": False, "workers": 1}
TABLE = loans(1200)
FLAT = ff.Payoffs(tp=-20, fn=-120, fp=-20, tn=0)
DEAR = {"a": 0.1, "b": 0.8, "c": 1.0, "noise": 1}


@pytest.fixture(scope="module")
def result():
    return ff.search(loan_study(TABLE, costs=DEAR), **QUIET)


@pytest.fixture(scope="module")
def assessment(result):
    return ff.assess(result, folds=3, **QUIET)


def test_held_out_cases_earn_their_own_amounts(assessment):
    chosen = assessment.chosen
    loan = TABLE["loan"].to_numpy()
    np.testing.assert_array_equal(chosen.flagged, chosen.risk * 0.5 * loan > 20)
    assert chosen.utility == pytest.approx((earned(TABLE, chosen.flagged) - chosen.cost).mean())
    # With nothing bought, the amount alone still picks the cases.
    assert loan[assessment.nothing.flagged].mean() > 2 * loan[~assessment.nothing.flagged].mean()
    assert "which uses loan" in " ".join(assessment.verdicts)


def test_a_test_table_brings_its_amounts_and_meets_the_stored_threshold(result):
    capped = result.reprice(max_share=0.05)
    new = loans(2000, seed=5)
    found = ff.assess(capped, test=new, folds=2, **QUIET)
    rule = capped.rule()
    assert found.utility == pytest.approx(earned(new, rule.decide(new)).mean() - rule.cost)
    assert found.chosen.flagged.mean() == pytest.approx(0.05, abs=0.02)
    with pytest.raises(ff.InputError, match="row 3 of the table, 'loan' is blank"):
        ff.assess(capped, test=new.assign(loan=new["loan"].mask(new.index == 3)), **QUIET)


def test_acting_on_all_is_no_baseline_under_a_cap():
    study = loan_study(payoffs=ff.Payoffs(0, -1000, -1, 0), max_share=0.1, learner="linear")
    found = ff.assess(ff.search(study, **QUIET), folds=2, **QUIET)
    assert not found.constant_acts
    assert not found.nothing.flagged.any()
    assert found.beats_nothing


def test_intervals_hold_under_a_long_tail_of_amounts():
    def gain(table, events):
        acted = true_risk(table) * 0.5 * table["loan"].to_numpy() > 20
        return acted, earned(table, acted, events) - earned(table, False, events)

    population = loans(400 * 300, seed=9, spread=1.8)
    truth = gain(population, true_risk(population))[1].mean()
    covered, plain, widths = [], [], []
    for start in range(0, len(population), 300):
        table = population[start : start + 300]
        y = table["y"].to_numpy(float)
        acted, gains = gain(table, y)
        cases = Cases(
            np.arange(300), y, None, None, PAYOFFS.of_cases(lambda x, t=table: t[x].to_numpy())
        )
        low, high = estimate_earnings(cases, acted, np.zeros(300, bool), 0.0, 0.0).interval
        half = 1.96 * gains.std() / 300**0.5
        covered.append(low < truth < high)
        plain.append(abs(gains.mean() - truth) < half)
        widths.append((high - low) / (2 * half))
    assert np.mean(plain) < 0.87
    assert np.mean(covered) > 0.92
    assert np.median(widths) < 1.7


def test_the_decision_curve_weighs_cases_by_their_stakes(result, assessment):
    y = TABLE["y"].to_numpy()
    miss = 0.5 * TABLE["loan"].to_numpy() - 20
    mean_miss = miss.clip(0)[y == 1].mean()
    even = 20 / (20 + mean_miss)
    curve = ff.decision_curve(assessment, [even, 0.4])
    assert curve.break_even == pytest.approx(even)
    chosen = assessment.chosen
    saved = chosen.utility - earned(TABLE, False).mean()
    assert curve.wide["chosen model"][even] * mean_miss == pytest.approx(saved)
    acted = chosen.risk * miss / mean_miss > (1 - chosen.risk) * 0.4 / 0.6
    benefit = acted * (y * miss / mean_miss - (1 - y) * 0.4 / 0.6) - chosen.cost / mean_miss
    assert curve.wide["chosen model"][0.4] == pytest.approx(benefit.mean())
    assert "own rows" in ff.decision_curve(result).headline


def test_the_decision_curve_keeps_the_cap():
    result = ff.search(loan_study(TABLE, costs=DEAR, payoffs=FLAT, max_share=0.05), **QUIET)
    assessment = ff.assess(result, folds=2, **QUIET)
    benefit = (TABLE["y"] - (1 - TABLE["y"]) * 0.01 / 0.99).to_numpy()
    riskiest = np.argsort(-assessment.everything.risk)[:60]
    held_out, own = (
        ff.decision_curve(source, [0.01]).table.set_index("policy")["before_cost"]
        for source in (assessment, result)
    )
    assert held_out["full model"] == pytest.approx(benefit[riskiest].sum() / 1200)
    assert own["full model"] == pytest.approx(held_out["full model"], abs=0.006)
    for curve in held_out, own:
        assert curve["act on all"] == pytest.approx(0.05 * benefit.mean(), rel=1e-3)


@pytest.mark.parametrize("criterion", ["reference", "crossval"])
def test_what_if_answers_are_those_of_new_searches(criterion):
    study = loan_study(costs=DEAR, criterion=criterion, max_share=0.2)
    result = ff.search(study, "exhaustive", **QUIET)
    own = study.typical_payoffs.ratios
    found = ff.payoff_map(result, [10, 20], [own.miss_ratio / 2, own.miss_ratio * 3], **QUIET)
    for row in found.table.itertuples():
        times = -0.5 * row.miss_ratio / own.miss_ratio * row.false_alarm / 20
        payoffs = ff.Payoffs(-row.false_alarm, ff.Amount("loan", times), -row.false_alarm, 0)
        best = ff.search(study.replace(payoffs=payoffs), "exhaustive", **QUIET).model()
        assert (row.variables, row.utility) == (best.variables, pytest.approx(best.utility, 1e-5))

    prices = ff.break_even_prices(result, **QUIET).table.set_index("name")["break_even"]
    assert "a" in result.reprice(costs={"a": prices["a"] * 0.99}).model().variables
    assert "a" not in result.reprice(costs={"a": prices["a"] * 1.01}).model().variables
    front = ff.frontier(result, **QUIET).table
    assert front["utility"].max() == pytest.approx(result.model().utility)


@pytest.mark.parametrize(("payoffs", "share"), [(PAYOFFS, None), (PAYOFFS, 0.08), (FLAT, 0.08)])
def test_a_pathway_keeps_to_the_cap_and_beats_the_fixed_rule(result, payoffs, share, tmp_path):
    path = ff.pathway(result.reprice(payoffs=payoffs, max_share=share), steps=3, **QUIET)
    assert len(path.steps) > 1
    acted = path.decide(TABLE)
    assert acted.mean() == pytest.approx(sum(step.acted for step in path.steps), abs=0.002)
    assert share is None or 0.8 * share < acted.mean() <= share + 1e-9

    new = loans(40_000, seed=7)
    new = new if payoffs is PAYOFFS else new.assign(loan=240.0)

    def utility(policy):
        # Acting is charged the cap's price, so that neither gains by going over it.
        charge = path._planner.min_gain * policy.decide(new)
        spent = policy.spending(new) + charge
        return (earned(new, policy.decide(new), true_risk(new)) - spent).mean()

    gain = utility(path) - utility(path.fixed_rule)
    assert gain > 0.2
    assert path.gain == pytest.approx(gain, rel=0.4)
    path.save(tmp_path / "path.json")
    np.testing.assert_array_equal(ff.load(tmp_path / "path.json").decide(new), path.decide(new))


def test_a_pathway_follows_its_weighted_risks_and_replans_with_no_fit(result, monkeypatch):
    path = ff.pathway(result, steps=2, **QUIET)
    first, last = path.steps
    miss = (0.5 * TABLE["loan"].to_numpy() - 20).clip(0)
    early, late = (
        (risk := step.rule.risk(TABLE)) * miss / (risk * miss + (1 - risk) * 20)
        for step in path.steps
    )
    going_on = (early > first.low) & (early <= first.high)
    np.testing.assert_array_equal(path.spending(TABLE), path.bills[going_on.astype(int)])
    expected = np.where(going_on, late > last.high, early > first.high)
    np.testing.assert_array_equal(path.decide(TABLE), expected)
    assert "where m is (0.5 × loan - 20) and a is 20" in path.instructions
    found = path.predict(pd.DataFrame({x: [0.0] for x in first.variables} | {"loan": [np.nan]}))
    assert found["decision"].tolist() == ["no decision"]

    monkeypatch.setattr(LinearLearner, "_fit_all_rows", None)
    monkeypatch.setattr(PointsLearner, "fit", None)
    assert path.reprice(payoffs=ff.Payoffs(-20, ff.Amount("loan", -0.501), -20, 0)).steps


def test_a_pathway_is_assessed_by_case(result):
    found = ff.assess(ff.pathway(result, steps=2, **QUIET), folds=2, **QUIET)
    chosen = found.chosen
    assert chosen.utility == pytest.approx((earned(TABLE, chosen.flagged) - chosen.cost).mean())
