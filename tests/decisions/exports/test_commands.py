import io
import shlex
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import frugalfit as ff
from awkward_rules import (
    AGE,
    assert_same_predictions,
    awkward_table,
    curved_rule,
    fitted_rule,
    in_sqlite,
    in_workbook,
    three_steps,
)
from frugalfit.cli.app import app


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    awkward_table(200, seed=4).to_csv("cases.csv", index=False)


def run(command, code=0):
    ran = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert ran.exit_code == code, ran.stderr
    return ran


def test_export_writes_a_card_a_workbook_and_a_query():
    path = three_steps()
    path.save("path.json")
    files = "--card card.html --workbook path.xlsx --sql path.sql"
    ran = run(
        f"export path.json {files} --cases cases.csv --rows 9 --table t --keep died --finished"
    )
    assert "cases of cases.csv" in ran.stdout
    assert "Step 3." in Path("card.html").read_text(encoding="utf-8")
    cases = awkward_table(9)
    expected = path.predict(cases, finished=True)
    found = in_sqlite(Path("path.sql").read_text(encoding="utf-8"), cases, "t")
    assert found["died"].tolist() == cases["died"].tolist()
    assert_same_predictions(found, expected)
    assert_same_predictions(in_workbook("path.xlsx", cases), expected)


def test_export_prints_the_card_and_writes_nothing_if_one_file_fails():
    rule = curved_rule([AGE])
    rule.save("rule.json")
    assert run("export rule.json --bands 3").stdout == f"{rule.card(bands=3)!r}\n"
    assert "End its name in .sql" in run("export rule.json --sql rule.txt", 2).stderr
    fitted_rule("trees").save("trees.json")
    assert "too large" in run("export trees.json --sql a.sql --workbook a.xlsx", 2).stderr
    assert not Path("a.sql").exists()


def test_predict_gives_reasons_and_recalibrate_a_new_rule():
    rule = curved_rule([AGE])
    rule.save("rule.json")
    printed = pd.read_csv(io.StringIO(run("predict rule.json cases.csv --reasons").stdout))
    expected = rule.predict("cases.csv", reasons=True)
    assert printed["reason_1"].fillna("").tolist() == expected["reason_1"].tolist()
    fitted_rule("points").save("rule.json")
    new = fitted_rule("points").recalibrate("cases.csv")
    assert run("recalibrate rule.json cases.csv -o new.json").stdout.strip() in new.note
    assert ff.load("new.json") == new
    assert "is an input" in run("recalibrate rule.json cases.csv -o rule.json", 2).stderr
