import sqlite3
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from python_calamine import load_workbook
from sklearn.naive_bayes import GaussianNB

import frugalfit as ff
from awkward_rules import (
    AGE,
    FLAG,
    POLICIES,
    assert_same_predictions,
    curved_rule,
    fitted_rule,
    in_duckdb,
    in_sqlite,
    in_workbook,
    new_cases,
    three_steps,
    with_random_weights,
)
from clinic import clinic
from frugalfit.decisions.forest import ForestPredictor


def run_everywhere(policy, cases, folder, **options):
    query = policy.to_sql(**options)
    policy.to_workbook(folder / "rule.xlsx", len(cases), **options)
    return (
        in_sqlite(query, cases),
        in_duckdb(query, cases),
        in_workbook(folder / "rule.xlsx", cases),
    )


@pytest.mark.parametrize("kind", POLICIES)
def test_exports_decide_as_predict_does(kind, tmp_path):
    policy = POLICIES[kind]()
    cases = new_cases()
    expected = policy.predict(cases)
    if len(policy.variables) > 1:
        assert expected["decision"].nunique() >= 3
    for found in run_everywhere(policy, cases, tmp_path):
        assert_same_predictions(found, expected)


def test_a_pathway_can_take_finished_records(tmp_path):
    path = three_steps()
    cases = new_cases(words=False)
    expected = path.predict(cases, finished=True)
    assert set(expected["step"]) == {1, 2, 3}
    for found in run_everywhere(path, cases, tmp_path, finished=True):
        assert_same_predictions(found, expected)


def test_boosted_trees_have_sql_but_no_workbook(tmp_path):
    rule = fitted_rule("trees")
    assert isinstance(rule.predictor, ForestPredictor)
    cases = new_cases(words=False)
    for engine in (in_sqlite, in_duckdb):
        assert_same_predictions(engine(rule.to_sql(), cases), rule.predict(cases))
    with pytest.raises(ff.InputError, match="Boosted trees are too large"):
        rule.to_workbook(tmp_path / "rule.xlsx")


def test_a_classifier_says_that_it_cannot_be_exported(tmp_path):
    study = clinic(learner=GaussianNB(), required=["age"], excluded=["marker", "ward", "noise"])
    rule = ff.search(study, splits=4, workers=1, progress=False).rule()
    for export in (rule.to_sql, partial(rule.to_workbook, tmp_path / "rule.xlsx")):
        with pytest.raises(ff.InputError, match="classifier, which is code"):
            export()
    assert not list(tmp_path.iterdir())


def test_many_levels_booleans_dashes_and_percentages(tmp_path):
    rng = np.random.default_rng(0)
    rows = 700
    table = pd.DataFrame(
        {
            "site": [f"site {k % 70}" for k in range(rows)],
            "member": rng.random(rows) < 0.5,
            "grade": rng.integers(1, 4, rows),
            "paid": [f"${x}.00" if x > 20 else "$ -" for x in rng.integers(0, 90, rows)],
            "rate": [f"{x}%" for x in rng.integers(5, 30, rows)],
            "y": rng.integers(2, size=rows),
        }
    )
    costs = dict.fromkeys(table.columns[:-1], 1)
    study = ff.Study(table, outcome="y", costs=costs, categorical=["site", "grade"])
    rule = with_random_weights(study, study.encoding)
    cases = table[:8].assign(paid=["-", *range(30, 37)], rate=np.arange(10.0, 18), grade=2.0)
    for found in run_everywhere(rule, cases, tmp_path):
        assert_same_predictions(found, rule.predict(cases))
    for found in run_everywhere(rule, cases.assign(rate=0.13), tmp_path):
        assert found["reason"].str.contains("looks like a fraction").all()


def test_sql_names_its_table_and_keeps_other_columns():
    rule = curved_rule([AGE])
    cases = pd.DataFrame({"id; --": [7, 8], AGE: [40, 70], "unused": 0})
    for name in ('my "cases"', "stage_1"):
        found = in_sqlite(rule.to_sql(f"main.{name}", keep="id; --"), cases, name)
        assert list(found) == ["id; --", AGE, "risk", "decision", "filled", "reason"]
        assert found["id; --"].tolist() == [7, 8]


def test_sqlite_refuses_a_table_that_lacks_a_variable():
    with pytest.raises((pd.errors.DatabaseError, sqlite3.Error), match="no such column"):
        in_sqlite(curved_rule([AGE, FLAG]).to_sql(), pd.DataFrame({AGE: [40]}))


def test_an_unused_workbook_is_blank_and_its_labels_are_text(tmp_path):
    path = tmp_path / "rule.xlsx"
    curved_rule().to_workbook(path, rows=3)
    cases = load_workbook(path).get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert {cell for row in cases[1:] for cell in row[:10]} == {""}
    with zipfile.ZipFile(path) as book:
        assert b"<f>" not in book.read("xl/worksheets/sheet2.xml")
        assert b"<f>" not in book.read("xl/worksheets/sheet3.xml")
    with pytest.raises(ff.InputError, match=r"End its name in \.xlsx"):
        curved_rule().to_workbook(tmp_path / "rule.csv")
    with pytest.raises(ff.InputError, match="rows=0"):
        curved_rule().to_workbook(path, rows=0)
