"""One case gets one risk however it is written, and an unusable case gets a reason."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import frugalfit as ff
from frugalfit import InputError, Rule, Study
from frugalfit.tables.table import read_table

WEIGHTS = {"age": 0.08, "lab": 0.5, "tsh": 0.01, "flag": 0.7, "sex=m": 0.5}
START = -12.0
PAYOFFS = ff.Payoffs(0, -400, -100, 0)
HEADER = "age,lab,tsh,flag,sex\n"


def cohort(rows=600, seed=0):
    """Synthetic patients. TSH has a long tail."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "age": rng.normal(60, 12, rows).clip(20, 95).round(),
            "lab": rng.normal(10, 2, rows).round(1),
            "tsh": rng.lognormal(0.4, 1.2, rows).round(2),
            "flag": rng.integers(0, 2, rows),
            "sex": rng.choice(["f", "m"], rows),
        }
    )
    return table.assign(y=rng.random(rows) < true_risk(*table.to_numpy().T))


def true_risk(age, lab, tsh, flag, sex):
    terms = zip(WEIGHTS.values(), (age, lab, tsh, flag, sex == "m"), strict=True)
    return expit(np.asarray(START + sum(weight * x for weight, x in terms), float))


def rule_for(table, lab_unit=1.0, **arguments):
    """The true rule, saved and opened again."""
    study = Study(table, outcome="y", payoffs=PAYOFFS, **arguments)
    weights = WEIGHTS | {"lab": WEIGHTS["lab"] / lab_unit}
    rule = Rule.of(study, study.variables, np.array([START, *weights.values()]), 0.2)
    opened = Rule.from_json(rule.to_json())
    assert opened == rule
    return opened


def file(text):
    return read_table(text.encode(), "new.csv")


def with_labs(*labs, delimiter=","):
    lines = [HEADER.strip().split(","), *(["70", lab, "2", "0", "m"] for lab in labs)]
    return file("\n".join(map(delimiter.join, lines)))


def risk_at(*labs):
    return true_risk(70, np.array(labs), 2, 0, "m")


@pytest.fixture(scope="module")
def table():
    return cohort()


@pytest.fixture(scope="module")
def rule(table):
    return rule_for(table)


@pytest.fixture(scope="module")
def in_percent(table):
    return rule_for(table.assign(lab=table["lab"].astype(str) + "%"))


def test_a_percentage_is_the_same_with_or_without_its_sign(table, rule, in_percent):
    for policy in (rule, in_percent):
        for cells in (["13"], ["13%"], ["13 %", "13", "13.0%"]):
            np.testing.assert_allclose(policy.risk(with_labs(*cells)), risk_at(13)[0])
    assert in_percent.encoding.coding("lab").fill == table["lab"].median()
    assert in_percent.instructions.endswith("Give lab in percent.")
    assert "'lab' is 130%, outside" in in_percent.predict(with_labs("130"))["reason"].item()


def test_fractions_and_percentages_are_never_confused(table, in_percent):
    in_fractions = rule_for(table.assign(lab=table["lab"] / 100), lab_unit=0.01)
    np.testing.assert_allclose(in_fractions.risk(with_labs("13%", "0.07")), risk_at(13, 7))
    with pytest.raises(InputError, match=r"look like fractions. Write 0.13 as 13"):
        in_percent.predict(with_labs("0.13"))
    np.testing.assert_allclose(in_percent.risk(with_labs("1%")), risk_at(1))


def test_a_thousands_mark_is_read_as_in_training_whatever_else_the_file_has(table):
    grouped = (200 * table["lab"]).round().astype(int).map("{:,}".format).str.replace(",", ".")
    text = table.assign(lab=grouped).to_csv(sep="\t", decimal=",", index=False)
    german = rule_for(file(text), lab_unit=200)
    assert german.readings["lab"].decimal_mark == ","
    for policy in (german, rule_for(table.assign(lab=200 * table["lab"]), lab_unit=200)):
        for cells in (["2.600"], ["2600", "2.600"], ["2,600"], ["2.600,0"]):
            for delimiter in "\t;":
                risks = policy.risk(with_labs(*cells, delimiter=delimiter))
                np.testing.assert_allclose(risks, risk_at(13)[0])


def test_a_number_that_could_be_either_gets_no_decision(table):
    wide = rule_for(table.assign(lab=table["tsh"] * 300 - 50), lab_unit=1e4)
    reasons = wide.predict(with_labs("2,600", "7", delimiter="\t"))["reason"]
    assert reasons.tolist() == ["'lab' is '2,600', which could mean 2.6 or 2600", ""]


def test_another_currency_is_not_scored(table):
    dollars = rule_for(table.assign(lab="$" + table["lab"].astype(str)))
    rows = dollars.predict(with_labs("$13", "13", "€13"))
    np.testing.assert_allclose(rows["risk"], [*risk_at(13, 13), np.nan])
    assert "values are in '$'" in rows["reason"].iloc[2]
    mixed = rule_for(table).predict(with_labs("$13", "13", "€13"))
    assert mixed["reason"].str.contains("more than one unit").tolist() == [True, False, True]


UNUSABLE = {
    "70,-99,2,0,m": "'lab' is -99, outside its plausible range",
    "70,0,2,0,m": "'lab' is 0, outside",
    "70,13,-5,0,m": "'tsh' is -5, outside its plausible range of 0 to",
    "70,13,999,0,m": "'tsh' is 999, which looks like a code for a missing value",
    "70,13,2,2,m": "'flag' is 2, but can only be 0 or 1",
    "70,13,2,0.5,m": "'flag' is 0.5, but can only be 0 or 1",
    "700,13,2,0,m": "'age' is 700, outside",
    "70,high,2,0,m": "'lab' is 'high', which is not a number",
    "70,inf,2,0,m": "'lab' is 'inf'",
    "70,13,2,0,x": "'sex' is 'x', which the model has never seen",
    "70,13,2,3,x": "0 or 1; 'sex' is 'x'",
}


@pytest.mark.parametrize("line", UNUSABLE)
def test_an_unusable_case_gets_a_reason_and_the_others_a_decision(rule, line):
    cases = file(f"{HEADER}70,13,2,0,m\n{line}\n70,7,2,0,M\n")
    rows = rule.predict(cases)
    np.testing.assert_allclose(rows["risk"], risk_at(13, np.nan, 7))
    assert rows["decision"].tolist() == ["act", "no decision", "do not act"]
    assert UNUSABLE[line] in rows.loc[3, "reason"] and not rows.loc[[2, 4], "reason"].any()
    for method in (rule.risk, rule.decide, rule.spending):
        with pytest.raises(InputError, match=r"1 case cannot be decided. On line 3 of new.csv"):
            method(cases)


def test_a_case_with_nothing_filled_in(rule):
    cases = file(f"id,{HEADER}A,,,,,\nB,70,,,,\n")
    rows = rule.predict(cases)
    assert rows["reason"].tolist() == ["nothing is filled in", ""]
    assert rows["filled"].tolist() == ["", "lab, tsh, flag, sex"]
    with pytest.warns(UserWarning, match="line 2 of new.csv, nothing is filled in"):
        assert rule.risk(cases)[1] == rows["risk"].iloc[1]


@pytest.mark.parametrize(
    ("lines", "totals"),
    [
        (["A,50,9", "B,45,8", "Total,95,17"], [2]),
        (["A,50,9", "B,45,8", "Average:,47.5,8.5"], [2]),
        (["A,50,9", "B,45,8", "North total,95,17", "C,30,7", "Grand Total,125,24"], [2, 4]),
        (["A,30,4.5", "B,30,5", "C,35,6", ",95,15.5"], [3]),
        (["total hip,50,9", "total knee,45,8", "total hip,60,11"], []),
        (["Total,50,9", "Partial,45,8", "Total,60,11"], []),
    ],
)
def test_a_total_is_no_case(rule, lines, totals):
    cases = file(f"name,{HEADER}" + "".join(f"{line},,,\n" for line in lines))
    reasons = rule.predict(cases)["reason"].to_numpy()
    assert np.flatnonzero(reasons != "").tolist() == totals
    assert all("total of other rows" in reasons[row] for row in totals)


def test_a_long_tail_is_still_scored(table, rule):
    tsh = 10 * table["tsh"].max()
    assert rule.risk(file(f"{HEADER}70,13,{tsh},0,m")) == pytest.approx(
        true_risk(70, 13, tsh, 0, "m")
    )
    for name in ("age", "lab", "tsh"):
        for extreme in (table.nlargest(25, name), table.nsmallest(25, name)):
            assert not rule.predict(extreme)["reason"].any()


@pytest.mark.parametrize(
    ("name", "factor"), [("age", 12), ("lab", 1 / 18), ("lab", 2.2), ("tsh", 1e3), ("tsh", 1e-3)]
)
def test_a_column_on_another_scale_is_refused(rule, name, factor):
    cases = cohort(40, seed=1)
    with pytest.raises(InputError, match=f"'{name}' seems to be on another scale"):
        rule.predict(cases.assign(**{name: cases[name] * factor}))


@pytest.mark.parametrize("factor", [2.2046, 1 / 2.2046])
def test_other_units_are_seen_inside_the_range_of_the_study(factor):
    rng = np.random.default_rng(0)
    weights = np.append(rng.lognormal(np.log(78), 0.24, 2000), [25, 260]).round(1)
    study = Study(pd.DataFrame({"weight": weights, "y": [0, 1] * 1001}), outcome="y")
    rule = Rule.from_json(Rule.of(study, ["weight"], [-4, 0.05], 0.5).to_json())
    converted = pd.DataFrame({"weight": (factor * weights[:30]).round(1)})
    assert converted["weight"].between(25, 260).mean() > 0.8
    with pytest.raises(InputError, match="'weight' seems to be on another scale"):
        rule.predict(converted)
    for real in (np.sort(weights)[-30:], np.sort(weights)[:30], 1.3 * weights[:30]):
        assert rule.predict(pd.DataFrame({"weight": real}))["risk"].notna().all()


def test_confirmed_units_lift_the_refusal_of_that_column_alone(rule):
    ward = cohort(200, seed=1).assign(lab=lambda x: 2.1 * x["lab"], y=[0, 1] * 100)
    ward.loc[3, "lab"] = 5000
    with pytest.raises(InputError, match=r"give ff.confirm_units\(table, 'lab'\)"):
        rule.predict(ward)
    found = rule.predict(ff.confirm_units(ward.rename(columns=str.upper), "Lab"))
    assert "outside its plausible range" in found["reason"][3]
    expected = true_risk(*ward.drop(index=3, columns="y").to_numpy().T)
    np.testing.assert_allclose(found["risk"].drop(3), expected)
    ward["y"] = np.random.default_rng(0).random(200) < true_risk(ward["age"], 10, 0, 0, "m")
    assert "on 199 cases" in rule.recalibrate(ff.confirm_units(ward, "lab")).note
    with pytest.raises(InputError, match="'age' seems"):
        rule.predict(ff.confirm_units(ward.assign(age=12 * ward["age"]), "lab"))
    with pytest.raises(InputError, match="Did you mean 'lab'"):
        ff.confirm_units(ward, "labs")


def test_a_common_missing_code_does_not_refuse_the_column(rule):
    cases = cohort(40, seed=1)
    cases.loc[10:, "lab"] = -99
    assert rule.predict(cases)["risk"].notna().tolist() == [True] * 10 + [False] * 30


@pytest.mark.parametrize("seed", range(3))
def test_real_cases_are_almost_never_turned_away(seed):
    rng = np.random.default_rng(seed)
    size = 20_300
    table = pd.DataFrame(
        {
            "normal": rng.normal(140, 4, size),
            "skewed": rng.lognormal(0, 1.5, size),
            "count": rng.poisson(1.5, size),
            "signed": rng.standard_t(3, size),
            "mostly_zero": rng.exponential(500, size) * (rng.random(size) < 0.1),
            "share": rng.beta(8, 2, size),
            "y": rng.random(size) < 0.3,
        }
    )
    study = Study(table[:300], outcome="y")
    rule = Rule.of(study, study.variables, np.zeros(7), 0.5)
    assert (rule.predict(table[300:])["reason"] != "").mean() < 1e-3
    assert not rule.predict(study.table)["reason"].any()
    # No figure that the rule remembers is a case's own value.
    for name in ("normal", "skewed", "signed", "share"):
        reading = rule.readings[name]
        assert not np.isin([*reading.usual, *reading.plausible, reading.size], table[name]).any()


def test_new_cases_are_read_with_the_study_s_codes(table):
    coded = table.assign(lab=table["lab"].mask(table.index < 20, -99))
    rule = rule_for(coded, missing={"lab": [-99]})
    rows = rule.predict(with_labs("-99", "ND", "<5"))
    assert rows["filled"].tolist() == ["lab", "lab", ""]
    np.testing.assert_allclose(rows["risk"], risk_at(*[table["lab"][20:].median()] * 2, 5))
    assert "outside" in rule.predict(with_labs("-5"))["reason"].item()


def test_only_the_cells_that_a_case_bought_are_checked(rule):
    cases = rule.read(file(f"{HEADER}70,-99,2,0,m\n70,-99,,0,m\n70,9,,0,m\n"))
    needed = {**rule.needed(cases), "lab": np.array([0, 1, 1], bool), "tsh": np.arange(3) < 2}
    found = cases.checked(needed).predictions(np.zeros(3), np.array(["act"] * 3))
    assert (found["reason"] != "").tolist() == [False, True, False]
    assert found["filled"].tolist() == ["", "", ""]
    found = cases.checked(needed | {"lab": np.zeros(3, bool)}).predictions(np.zeros(3), "act")
    assert found["filled"].tolist() == ["", "tsh", ""]


def test_a_rule_of_format_1_keeps_its_answers():
    old = ff.load(Path(__file__).parents[1] / "data" / "rule-format-1.json")
    cases = file("id,age,sex,smoker,marker\nA,-99,male,yes,10%\nB,,,,\nTotal,-99,male,yes,10%\n")
    for rule in (old, Rule.from_json(old.to_json())):
        risks = rule.predict(cases)["risk"].to_numpy()
        assert np.isfinite(risks).all() and risks[0] == rule.risk(cases.frame.assign(marker=0.1))[0]
    assert old.predict(cases.frame.assign(marker=["10%", None, "10"]))["risk"].isna().sum() == 2


@pytest.mark.parametrize("damage", [{"usual": [3, 1]}, {"plausible": [0]}, {"decimal_mark": ";"}])
def test_a_damaged_reading_is_refused(rule, damage):
    data = json.loads(rule.to_json())
    data["readings"]["lab"] |= damage
    with pytest.raises(InputError, match="damaged"):
        Rule.from_json(json.dumps(data))


@pytest.mark.parametrize("learner", ["points", "trees"])
def test_every_kind_of_rule_checks_its_cases(table, learner):
    study = Study(table, outcome="y", payoffs=PAYOFFS, learner=learner)
    rule = ff.search(study, evaluations=5, progress=False).rule(["age", "lab"])
    rows = Rule.from_json(rule.to_json()).predict(with_labs("13%", "-99"))
    expected = rule.apply(read_table(pd.DataFrame({"age": [70], "lab": [13]}))).risk.item()
    np.testing.assert_allclose(rows["risk"], [expected, np.nan])


def test_unusable_values_do_not_stop_an_assessment(table):
    study = Study(table, outcome="y", payoffs=PAYOFFS, learner="linear", required=["lab", "sex"])
    result = ff.search(study, progress=False)
    test = cohort(200, seed=2)
    tidy = test.copy()
    test.loc[[4, 9], "sex"] = "other"
    test.loc[20, "lab"] = -99
    tidy.loc[[4, 9], "sex"] = study.encoding.coding("sex").commonest
    tidy.loc[20, "lab"] = np.nan
    found, expected = (ff.assess(result, test=x, folds=2, progress=False) for x in (test, tidy))
    assert found.utility == expected.utility
    assert "In 3 cases" in found.notes[-1] and "'other'" in found.notes[-1]
    with pytest.warns(UserWarning, match="In 3 cases"):
        result.model().validate(test=test, progress=False)
    with pytest.warns(UserWarning, match="In 3 cases"):
        ff.penalize(study, progress=False).trace([1.0], test=test)
    with pytest.raises(InputError, match="another scale"):
        ff.assess(result, test=tidy.assign(lab=100 * tidy["lab"]), progress=False)
    ward = ff.confirm_units(tidy.assign(lab=2.1 * tidy["lab"]), "lab")
    assert ff.assess(result, test=ward, folds=2, progress=False).utility != expected.utility


def test_the_estimator_warns_of_an_impossible_value_and_refuses_another_scale(table):
    X = table[["age", "lab"]]
    classifier = ff.FrugalClassifier(payoffs=PAYOFFS, required=["lab"]).fit(X, table["y"])
    with pytest.warns(UserWarning, match="'lab' is -99"):
        found = classifier.predict_proba(X[:2].assign(lab=[-99, 13]))
    np.testing.assert_allclose(found, classifier.predict_proba(X[:2].assign(lab=[np.nan, 13])))
    with pytest.raises(InputError, match="another scale"):
        classifier.predict(X * 100)
    ward = ff.confirm_units(X.assign(lab=2.1 * X["lab"]), "lab")
    assert classifier.predict(ward).mean() > classifier.predict(X).mean()
