"""Synthetic tables that defeat a straight line. The default must cope, with no setting."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff

COSTS = {"age": 0.5, "lab": 2, "sex": 0.1, "noise": 1}
PAYOFFS = ff.Payoffs(tp=0, fn=-400, fp=-100, tn=0)
NEW = 50_000


def cohort(rows=1000, seed=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 12, rows).clip(20, 95).round(),
            "lab": rng.normal(10, 2, rows).round(1),
            "sex": rng.choice(["f", "m"], rows),
            "noise": rng.normal(0, 1, rows).round(2),
        }
    )
    log_odds = 0.08 * (table.age - 60) + 0.5 * (table.lab - 10) + 0.5 * (table.sex == "m") - 1.8
    return with_outcomes(table, log_odds, rng)


def with_outcomes(table, log_odds, rng):
    return table.assign(y=(rng.random(len(table)) < expit(log_odds)).astype(int))


def search(table, **settings):
    study = ff.Study(table, **{"outcome": "y", "costs": COSTS, "payoffs": PAYOFFS} | settings)
    return ff.search(study, workers=1, progress=False)


def earned(rule, table):
    act, event = rule.decide(table), table["y"].to_numpy() == 1
    return np.mean(PAYOFFS.fn * (event & ~act) + PAYOFFS.fp * (act & ~event)) - rule.cost


def test_a_risk_that_is_high_at_both_ends():
    def draw(rows, seed):
        table = cohort(rows, seed)
        log_odds = 0.35 * (table.lab - 10) ** 2 - 3
        return with_outcomes(table, log_odds, np.random.default_rng(seed + 3))

    rule = search(draw(2000, 0)).rule()
    assert rule.variables == ("lab",)
    assert earned(rule, draw(NEW, 5)) > -39.5  # A straight line earns -78.


def test_a_skewed_marker():
    def draw(rows, seed):
        rng = np.random.default_rng(seed + 3000)
        level = rng.normal(size=rows)
        table = cohort(rows, seed).assign(lab=np.exp(2 * level).round(3))
        return with_outcomes(table, 1.5 * level + 0.03 * (table.age - 60) - 2, rng)

    new = draw(100_000, 500)
    rules = [search(draw(1000, seed), costs=COSTS | {"lab": 15}).rule() for seed in range(8)]
    assert all("lab" in rule.variables for rule in rules)
    assert np.mean([earned(rule, new) for rule in rules]) > -57.8  # crossval's linear rule


def test_slips_and_missing_codes_cost_little():
    clean, new, rng = cohort(), cohort(NEW, 99), np.random.default_rng(1)
    best = earned(search(clean).rule(), new)
    slips = np.flatnonzero(clean.y == 0)[:2], "age", [1954, 1961]
    codes = [("age", [999]), ("age", [777, 999]), ("lab", [99.9]), ("lab", [88, 99])]
    for rows, column, values in [slips, *((rng.choice(1000, 30, False), *x) for x in codes)]:
        table = clean.copy()
        table.loc[rows, column] = np.resize(values, rows.size)
        rule = search(table).rule()
        assert {"age", "lab"} <= set(rule.variables)
        assert earned(rule, new) > best - 1.5, values  # Without the variable, 10 is lost.


def test_blanks_that_tell():
    def draw(rows, seed):
        table = cohort(rows, seed)
        blank = np.random.default_rng(seed + 5).random(rows) < np.where(table.y, 0.7, 0.05)
        return table.assign(lab=table.lab.mask(blank))

    rule = search(draw(1000, 0)).rule()
    assert rule.coefficients["lab is blank"] > 2
    assert earned(rule, draw(NEW, 7)) > -31  # The median in their place earns -58.


def test_one_blank_in_a_category_says_little_of_later_blanks():
    table = cohort()
    table.loc[table[table.y == 0].lab.idxmax(), "sex"] = None
    rule = search(table, required=["age", "lab", "sex"]).rule()
    female, male, blank = rule.risk(pd.DataFrame({"age": 70, "lab": 11, "sex": ["f", "m", None]}))
    assert female <= blank <= male


@pytest.mark.parametrize("learner", ["points", "linear"])
def test_a_date_in_an_interaction(learner):
    rng = np.random.default_rng(0)
    table, day = cohort(), rng.integers(1, 29, 1000)
    table = with_outcomes(table, np.where(table.sex == "m", 0.2, -0.2) * (day - 14) - 1.5, rng)
    table["lab"] = day + 20240300
    result = search(table, interactions=[("lab", "sex")], learner=learner)
    assert earned(result.rule(), table) == pytest.approx(result.model().utility, abs=3)
    assert result.model().utility > -46


def test_pure_noise_is_seldom_bought_even_when_both_decisions_pay_alike():
    payoffs = ff.Payoffs(tp=0, fn=-70, fp=-30, tn=0)
    bought = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        table = pd.DataFrame(rng.normal(size=(300, 6)), columns=list("abcdef"))
        table["y"] = rng.random(300) < 0.3
        study = ff.Study(table, outcome="y", costs=dict.fromkeys("abcdef", 0.05), payoffs=payoffs)
        bought += bool(ff.search(study, workers=1, progress=False).rule().variables)
    assert bought <= 3


def test_two_variables_that_matter_only_together_are_bought():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 10)), columns=list("abcdefghij"))
    table["y"] = rng.random(400) < expit(1.5 * table.c * table.h)
    payoffs = ff.Payoffs(tp=0, fn=-100, fp=-100, tn=0)
    study = ff.Study(table, outcome="y", costs=dict.fromkeys("abcdefghij", 1), payoffs=payoffs)
    assert ff.search(study, workers=1, progress=False).rule().variables == ("c", "h")
