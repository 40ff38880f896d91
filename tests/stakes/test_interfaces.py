"""Amounts and the cap in the command line, the estimator, shown code, links and the dashboard."""

import shlex
from urllib.parse import parse_qsl

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import frugalfit as ff
from frugalfit.cli.app import app
from frugalfit.dashboard.links import read_link, write_link
from frugalfit.dashboard.sidebar.stakes_editor import with_amount
from frugalfit.dashboard.task import Task
from loans import COSTS, PAYOFFS, loan_study, loans

QUIET = {"progress": False, "workers": 1}
TABLE = loans()


def test_the_command_line_selects_reports_and_predicts(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("loans.csv", index=False)
    command = (
        "select loans.csv --outcome y --costs a=0.2,b=0.5,c=1,noise=0.5 --max-share 0.05 "
        "--payoffs 'tp=-20,fn=-0.5*loan,fp=-20,tn=0' --rule rule.json --report report.html"
    )
    ran = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert ran.exit_code == 0, ran.stderr
    model = ff.search(loan_study(TABLE, max_share=0.05), **QUIET).model()
    assert ff.load("rule.json").min_gain == pytest.approx(model.rule().min_gain)
    worth = f"one more percent would gain about {model.capacity_value:.2f} a case"
    report = (tmp_path / "report.html").read_text()
    assert worth in " ".join(ran.stdout.split())
    assert worth in report
    assert "-0.5 * loan" in report
    assert "nan%" not in ran.stdout + report
    ran = CliRunner().invoke(app, ["predict", "rule.json", "loans.csv", "--output", "out.csv"])
    assert (pd.read_csv("out.csv")["decision"] == "act").sum() == 30


def test_the_estimator_decides_by_case():
    features = TABLE.drop(columns="y")
    classifier = ff.FrugalClassifier(COSTS, PAYOFFS, max_share=0.1).fit(features, TABLE["y"])
    gains = classifier.predict_proba(features)[:, 1] * features["loan"]
    np.testing.assert_array_equal(classifier.predict(features), gains > gains.quantile(0.9))
    with pytest.raises(ff.InputError, match="'loan' is blank"):
        classifier.predict(features.assign(loan=np.nan))


@pytest.mark.parametrize("name", ["credit", "credit_by_amount"])
def test_shown_code_and_links_make_the_same_study(name, monkeypatch):
    monkeypatch.setattr(Task, "request", lambda *_, **__: None)
    payoffs = ff.Payoffs(0, ff.Amount("amount", -2 / 3, -1e-7), -500, ff.Amount("duration", 0.1))
    study = ff.example(name).replace(payoffs=payoffs, max_share=0.07)
    explorer = ff.Explorer(study)
    link = dict(parse_qsl(write_link(explorer, ff.example())))
    assert read_link(link, ff.example(), ff.Explorer)["study"].price_key == study.price_key

    script = ff.show_code(ff.search(study, "race", evaluations=20, **QUIET)).python
    made = {}
    exec(script.partition("result = ")[0], made)
    assert made["study"].price_key == study.price_key


def test_a_link_names_no_column_of_a_served_table(monkeypatch):
    monkeypatch.setattr(Task, "request", lambda *_, **__: None)
    served = loan_study(TABLE, payoffs=ff.Payoffs(-20, -120, -20, 0))
    link = write_link(ff.Explorer(served.replace(payoffs=PAYOFFS)), served)
    assert "loan" not in link
    assert read_link(dict(parse_qsl(link)), served, ff.Explorer)["study"].payoffs == PAYOFFS


def test_choosing_a_column_keeps_the_mean_cost_of_the_mistake():
    study = with_amount(loan_study(TABLE, payoffs=ff.Payoffs(0, -120, -20, 0)), "fn", "loan")
    assert study.case_payoffs.fn[study.y == 1].mean() == pytest.approx(-120, rel=0.005)
    assert with_amount(study, "fn", "").payoffs == ff.Payoffs(0, -120, -20, 0)
    with pytest.raises(ff.InputError, match="makes a mistake pay"):
        with_amount(study, "fp", "a")


def test_a_user_sets_amounts_and_capacity_in_the_sidebar(open_app):
    tab = open_app()
    tab.sees("Finished")
    tab.choose("heart", "German credit, by loan amount")
    tab.sees("Each case has its own break-even risk")
    tab.sees("by case")
    tab.fill("Miss, fn", "0.5 * amount")
    tab.sees("makes a mistake pay better")
    tab.fill("Miss, fn", "-0.5 * amount")
    tab.press("Amounts by case")
    tab.fill("Act on at most", "10")
    study = ff.example("credit_by_amount").replace(
        payoffs={**vars(ff.example("credit_by_amount").payoffs), "fn": "-0.5*amount"}, max_share=0.1
    )
    model = ff.search(study, **QUIET).model()
    tab.sees(f"one more percent would gain about {study.money(model.capacity_value)} a case")
    tab.sees("Finished")
