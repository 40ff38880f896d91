"""Studies and rules under payoffs by case: their checks, decisions and files."""

import json

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.studies.payoffs import as_payoff
from frugalfit.studies.study_file import study_toml
from loans import COSTS, PAYOFFS, best_cases, earned, loan_study, loans

QUIET = {"progress": False, "workers": 1}
TABLE = loans()


@pytest.fixture(scope="module")
def result():
    return ff.search(loan_study(TABLE), **QUIET)


def gains(rule, table):
    return rule.risk(table) * 0.5 * table["loan"].to_numpy() - 20


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loan": np.nan}, "'loan' is blank on row 7 of the table"),
        ({"loan": -50.0}, "On row 7 of the table, 'loan' makes a mistake pay .*fn=25"),
        ({"loan": "lots"}, "'loan' is 'lots' on row 7"),
    ],
)
def test_a_faulty_amount_is_refused_with_its_row(change, message):
    table = TABLE.astype({"loan": object})
    table.loc[7, "loan"] = change["loan"]
    with pytest.raises(ff.InputError, match=message):
        loan_study(table)


@pytest.mark.parametrize(
    ("amount", "message"),
    [
        (ff.Amount("loan"), "check the signs in the payoffs"),
        (ff.Amount("loan", -1e-9), "in every case"),
        (ff.Amount("lone", -1), "not a column.*'loan'"),
        (ff.Amount("y", -100), "is the outcome"),
        ({"col": "loan"}, "Give a column"),
    ],
)
def test_an_unusable_amount_is_refused(amount, message):
    with pytest.raises(ff.InputError, match=message):
        loan_study(TABLE, payoffs={"tp": -20, "fn": amount, "fp": -20, "tn": 0})


@pytest.mark.parametrize("share", [0, 5, -0.1, "some"])
def test_a_share_must_be_one(share):
    with pytest.raises(ff.InputError, match="max_share"):
        loan_study(TABLE, max_share=share)


def test_figures_for_all_cases_alike_are_refused():
    for name in ("break_even", "scale", "ratios"):
        with pytest.raises(ff.InputError, match="same payoffs for every case"):
            getattr(PAYOFFS, name)


def test_the_audit_reads_the_amounts():
    study = loan_study(TABLE)
    assert not study.warnings
    small = int((TABLE["loan"] < 40).sum())
    assert f"In {small} cases" in " ".join(study.audit["finding"])
    lost = loan_study(TABLE.assign(loan=TABLE["loan"] * TABLE["y"]))
    assert "zero for one outcome" in lost.warnings[0]


@pytest.mark.parametrize("name", ["loan", "q-1", "a * b", "net + 2"])
@pytest.mark.parametrize("plus", [0, -1.5e-7])
def test_a_formula_reads_back(name, plus):
    amount = ff.Amount(name, -0.25, plus)
    assert as_payoff(str(amount), "fn") == amount


@pytest.mark.parametrize("share", [None, 0.05, 0.9])
def test_a_rule_acts_on_the_largest_gains(result, share):
    model = result.reprice(max_share=share).model()
    rule = model.rule()
    expected = best_cases(gains(rule, TABLE), share)
    np.testing.assert_array_equal(rule.decide(TABLE), expected)
    assert (rule.min_gain > 0) == (share == 0.05)
    more = best_cases(gains(rule, TABLE), share and share + 0.01) & ~expected
    assert model.capacity_value == pytest.approx(gains(rule, TABLE)[more].sum() / 600, abs=1e-9)

    # New cases meet the stored threshold, each by itself, whatever the others are.
    new = loans(300, seed=1)
    np.testing.assert_array_equal(rule.decide(new), gains(rule, new) > rule.min_gain)
    np.testing.assert_array_equal(rule.decide(new), rule.risk(new) > rule.cutoffs(new))
    assert "risk × (0.5 × loan - 20) - (1 - risk) × 20" in rule.instructions


def test_new_cases_must_bring_their_amounts(result):
    rule = result.rule()
    new = loans(6, seed=2).astype({"loan": object})
    with pytest.raises(ff.InputError, match="depend on 'loan', which the table lacks"):
        rule.predict(new.drop(columns="loan"))
    new.loc[[1, 2, 3], "loan"] = None, "much", -40
    found = rule.predict(new)
    assert (found["decision"] == "no decision").tolist() == [False, True, True, True, False, False]
    assert "'loan' is blank" in found["reason"][1]
    with pytest.raises(ff.InputError, match="3 cases cannot be decided"):
        rule.decide(new)
    with pytest.raises(ff.InputError, match="from a risk alone"):
        rule.flags(np.array([0.3]))
    # A cutoff that the user names is a plain risk, and needs no amount.
    plain = result.model().rule(cutoff=0.3)
    np.testing.assert_array_equal(plain.decide(TABLE[list(COSTS)]), plain.risk(TABLE) > 0.3)


def test_an_amount_that_is_a_variable_is_not_filled_in():
    study = loan_study(TABLE, costs=COSTS | {"loan": 0})
    rule = ff.search(study, **QUIET).rule(["a", "loan"])
    found = rule.predict(pd.DataFrame({"a": [1.0, np.nan, 1.0], "loan": [np.nan, np.nan, 900]}))
    assert found["decision"].tolist() == ["no decision", "no decision", "act"]
    assert found["reason"].str.contains("needs this amount").tolist() == [True, True, False]


def test_files_keep_amounts_and_the_cap(result, tmp_path):
    capped = ff.search(result.study.replace(max_share=0.05), resume=result, **QUIET)
    rule = capped.rule()
    rule.save(tmp_path / "rule.json")
    assert ff.load(tmp_path / "rule.json") == rule
    stored = json.loads(rule.to_json())
    assert stored["payoffs"]["fn"] == {"column": "loan", "times": -0.5, "plus": 0}
    assert (stored["min_gain"], stored["max_share"]) == (rule.min_gain, 0.05)

    TABLE.to_csv(tmp_path / "data.csv", index=False)
    (tmp_path / "study.toml").write_text(study_toml(capped.study))
    assert ff.load(tmp_path / "study.toml").price_key == capped.study.price_key

    ff.save(capped, tmp_path / "work.frugalfit")
    opened = ff.load(tmp_path / "work.frugalfit")
    pd.testing.assert_frame_equal(opened.top(), capped.top())
    pd.testing.assert_frame_equal(opened.reprice(max_share=None).top(), result.top())


def test_harrells_models_decide_and_are_valued_by_case():
    study = loan_study(TABLE, max_share=0.1)
    path = ff.penalize(study, progress=False).approximate()
    rule = path.rule()
    np.testing.assert_array_equal(rule.decide(TABLE), best_cases(gains(rule, TABLE), 0.1))
    new = loans(400, seed=3)
    expected = earned(new, best_cases(gains(rule, new), 0.1)).mean() - rule.cost
    assert path.table(new)["test_utility"][path.best_step] == pytest.approx(expected)
