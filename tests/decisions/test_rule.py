import json
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit, logit

import frugalfit as ff
from by_hand import add_up
from frugalfit import InputError, Rule, Study

DATA = Path(__file__).parents[1] / "data"
STORED = DATA / "rule-format-1.json"
CHOSEN = ["marker", "age", "smoker", "sex"]


def hard_input(name, **arguments):
    folder = DATA / "hard-inputs" / name
    return Study(folder / "data.csv", outcome="outcome", costs=folder / "costs.csv", **arguments)


def fitted(study, names):
    """A rule with statsmodels' coefficients, and statsmodels' risks."""
    design = study.design[:, study.encoding.columns_of(names)]
    centre, spread = design.mean(axis=0), design.std(axis=0)
    fit = sm.Logit(study.y, sm.add_constant((design - centre) / spread)).fit(disp=0)
    slopes = fit.params[1:] / spread
    return Rule.of(
        study, names, np.append(fit.params[0] - slopes @ centre, slopes), 0.2
    ), fit.predict()


@pytest.fixture(scope="module")
def study():
    return hard_input(
        "missing_spellings",
        knots={"marker": 4},
        interactions=[("age", "sex")],
        payoffs=ff.Payoffs(0, -4, -1, 0),
        action="refer",
        no_action="send home",
    )


@pytest.fixture(scope="module")
def rule(study):
    return fitted(study, CHOSEN)[0]


def test_risks_come_from_its_own_columns_in_any_order_and_form(study, tmp_path):
    rule, expected = fitted(study, CHOSEN)
    own = study.table[CHOSEN]
    own.rename(columns=str.upper).to_csv(tmp_path / "new.csv", sep=";", decimal=",", na_rep="?")
    own.to_excel(tmp_path / "new.xlsx", index=False, engine="xlsxwriter")
    raw = DATA / "hard-inputs" / "missing_spellings" / "data.csv"
    for table in (own, raw, tmp_path / "new.csv", tmp_path / "new.xlsx"):
        np.testing.assert_allclose(rule.risk(table), expected, atol=1e-10)
    np.testing.assert_array_equal(rule.decide(own), expected > 0.2)
    assert rule.risk(own.iloc[[21]]) == pytest.approx(expected[21])
    assert rule.risk(own.iloc[:0]).size == 0
    assert (rule.variables, rule.cost) == (("age", "sex", "smoker", "marker"), 18.6)


def test_predictions_say_what_was_filled(rule):
    rows = rule.predict(DATA / "hard-inputs" / "missing_spellings" / "data.csv")
    assert rows.loc[[2, 4, 14, 23], "filled"].tolist() == ["", "marker", "smoker", "age, marker"]
    assert ((rows["decision"] == "refer") == (rows["risk"] > 0.2)).all()


def test_the_ends_of_the_cutoff_flag_all_or_none(study):
    rule = Rule.of(study, ["age"], np.array([-6e5, 1e4]), 0)
    cases = pd.DataFrame({"age": [40, 60, 80]})
    assert rule.decide(cases).all()
    assert not replace(rule, cutoff=1).decide(cases).any()
    assert replace(rule, cutoff=0.5).decide(cases).tolist() == [False, False, True]
    assert rule.instructions.endswith("same decision: refer.")


def test_a_rule_with_no_variables(study):
    rule = Rule.from_json(Rule.of(study, [], np.array([logit(0.1)]), 0.2).to_json())
    np.testing.assert_allclose(rule.risk(study.table), np.full(160, 0.1))
    assert rule.cost == 0
    assert "same decision: send home" in rule._repr_html_()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda x: x.assign(smoker=["no", "ex"]), "row 1.*'smoker' is 'ex'.*'no', 'yes'"),
        (lambda x: x.assign(age=["old", 30]), "row 0.*'age' is 'old'"),
        (lambda x: x.assign(age=[30, np.inf]), "row 1.*'age' is 'inf'"),
        (lambda x: x[["age", "sex"]].assign(markr=1), r"'smoker' and 'marker' \(is it 'markr'\?\)"),
    ],
)
def test_faulty_cases_are_named(study, rule, change, message):
    with pytest.raises(InputError, match=message):
        rule.risk(change(study.table.iloc[:2]))


def test_the_table_of_points_gives_the_risks(study):
    scaled = hard_input("extreme_scales", knots={"enzyme": 5}, interactions=[("enzyme", "sex")])
    for source, names in [(study, CHOSEN), (scaled, scaled.variables)]:
        rule, risks = fitted(source, names)
        points = rule.table()
        totals = [add_up(points, case) for case in source.table.to_dict("records")]
        np.testing.assert_allclose(expit(totals), risks, atol=1e-3)
        assert f"above {logit(0.2):.3f}, which is a risk of 20%" in rule.instructions


def test_saving_loses_nothing_and_holds_no_row(study, rule, tmp_path):
    rule.save(tmp_path / "rule.json")
    assert ff.load(tmp_path / "rule.json") == rule
    doubled = Rule.of(study.take(np.tile(np.arange(160), 9)), CHOSEN, rule.coefficients, 0.2)
    assert doubled.to_json().count("\n") == rule.to_json().count("\n") < 400


def test_format_1_still_loads():
    case = pd.DataFrame({"age": [70], "sex": ["male"], "smoker": ["yes"], "marker": [0.1]})
    terms = json.loads(STORED.read_text())
    slope = {entry["column"]: entry["coefficient"] for entry in terms["coefficients"]}
    # Below its first knot a spline is a straight line.
    log_odds = terms["intercept"] + slope["smoker=yes"] + 0.1 * slope["marker"]
    log_odds += 70 * (slope["age"] + slope["age * sex=male"]) + slope["sex=male"]
    assert ff.load(STORED).risk(case) == pytest.approx(expit(log_odds))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"format": 1', '"format": 3', "format 3.*Upgrade"),
        ("frugalfit rule", "something", "not a frugalfit rule"),
        ('"cutoff": 0.2', '"cutoff": 20', "damaged: The cutoff is 20"),
        ('"cutoff": 0.2', '"cutoff": NaN', "damaged"),
        ('"intercept"', '"other"', "'intercept' is missing"),
        ('"column": "age"', '"column": "sex"', "do not match"),
        ('"kind": "spline"', '"kind": "number"', "contradicts itself"),
        ('"costs": {', '"costs": "prices.csv", "other": {', "damaged"),
        ("\n}", "", "damaged"),
    ],
)
def test_damaged_and_newer_files_are_refused(old, new, message):
    with pytest.raises(InputError, match=message):
        Rule.from_json(STORED.read_text().replace(old, new))


def test_a_failed_save_leaves_the_old_file(rule, tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "rule.json"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(InputError, match="No space left"):
        rule.save(path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_names_stay_text_in_a_notebook():
    study = hard_input("odd_column_names", title="<script>")
    page = fitted(study, study.variables)[0]._repr_html_()
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x" not in page
    assert "<script>" not in page
