"""The Use page, without a browser."""

import io
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

import frugalfit as ff
from awkward_rules import (
    assert_same_predictions,
    awkward_table,
    fitted_rule,
    in_sqlite,
    in_workbook,
    three_steps,
)
from data_user import CASES, CLEAN, User
from frugalfit.dashboard.data_page.page import DataPage
from frugalfit.dashboard.link_parameters import read_controls
from frugalfit.dashboard.links import our_entries, read_link
from frugalfit.files.saving import table_from_bytes, table_to_bytes
from frugalfit.tables.table import read_table


def test_new_cases_follow_the_rule_and_a_bad_file_keeps_them(searched):
    def downloaded():
        step = searched.at("New cases")
        step.scoring.wait()
        sheet = read_table(step.downloads["xlsx"].content()).frame
        risks = pd.read_csv(io.BytesIO(step.downloads["CSV"].content()))["risk"]
        np.testing.assert_allclose(sheet["risk"], risks)
        return risks

    frame = pd.read_csv(io.BytesIO(CLEAN))
    searched.drop("New cases", "new.csv", CLEAN)
    np.testing.assert_allclose(downloaded(), searched.state.result.rule().risk(frame))
    assert "marker" in searched.drop("New cases", "other.csv", b"a,b\n1,2\n")
    searched.state.change(excluded=["marker"])
    assert searched.use.steps["New cases"].downloads["CSV"].disabled
    np.testing.assert_allclose(downloaded(), searched.state.result.rule().risk(frame))


def test_cases_with_no_decision_are_counted_and_shown_first(searched):
    frame = pd.read_csv(io.BytesIO(CLEAN))
    frame.loc[150, "marker"] = -99
    searched.drop("New cases", "new.csv", frame.to_csv().encode())
    step = searched.at("New cases")
    step.scoring.wait()
    assert (1, "got no decision") in step.scoring.value.counts
    first = step.scoring.value.first_rows.iloc[0]
    assert (first["line"], first["(no name)"]) == (152, "150") and "-99" in first["reason"]


def test_refused_units_can_be_confirmed_for_one_file(searched):
    frame = pd.read_csv(io.BytesIO(CLEAN))
    rescaled = frame.assign(marker=frame["marker"] / 100)
    step = searched.at("New cases")
    for _ in range(2):
        searched.drop("New cases", "ward.csv", rescaled.to_csv().encode())
        step.scoring.wait()
        assert "another scale" in step.summary.object and "ff." not in step.summary.object
        assert step.confirm.visible and step.downloads["CSV"].disabled
        step.confirm.clicks += 1
        step.scoring.wait()
        assert not step.confirm.visible and step.scoring.value.predictions["risk"].notna().all()
    kept = table_from_bytes(table_to_bytes(step.page_state.cases), "kept", 10**6)
    assert kept.confirmed_units == ("marker",)


def test_an_opened_rule_scores_cases_with_no_study(searched, small):
    content = searched.at("Rule").downloads["rule.json"].content()
    other = User(DataPage(small.replace(payoffs=None)))
    other.drop("Table", "rule.json", content)
    assert "marker" in other.use.summary.object
    other.drop("New cases", "new.csv", CLEAN)
    other.at("New cases").scoring.wait()
    risks = other.at("New cases").scoring.value.predictions["risk"]
    np.testing.assert_allclose(risks, searched.state.result.rule().risk(CASES / "clean/data.csv"))


def test_the_code_makes_the_rule_on_screen(searched, tmp_path, monkeypatch):
    searched.state.selected = ("age", "marker")
    step = searched.at("Rule")
    step.code.open = True
    assert "ff.search" in step.listing.object
    monkeypatch.chdir(tmp_path)
    Path("data.csv").write_bytes(CLEAN)
    for name in ("search.py", "study.toml"):
        Path(name).write_bytes(step.downloads[name].content())
    assert runpy.run_path("search.py")["rule"].to_json() == step.rule.to_json()
    assert ff.load("study.toml").fingerprint == searched.state.study.fingerprint


def test_every_file_follows_the_chosen_rule_or_pathway(searched, tmp_path):
    cases = pd.read_csv(io.BytesIO(CLEAN))[:20]
    searched.state.selected = ("age", "marker")
    for kind in ("pathway", "rule"):
        searched.use.kind = kind
        step = searched.at("Rule")
        policy = searched.state.result.rule(["age", "marker"])
        policy = searched.state.planning.pathway if kind == "pathway" else policy
        files = {name: x.content() for name, x in step.downloads.items() if name != "rule.xlsx"}
        assert files["rule.json"].decode() == policy.to_json()
        assert files["card.html"].decode() == policy.card().to_html()
        assert_same_predictions(in_sqlite(files["rule.sql"].decode(), cases), policy.predict(cases))
        step.exact.open = True
        assert len(step.points.frame) == sum(len(rule.table()) for rule in policy.rules)
    (tmp_path / "rule.xlsx").write_bytes(step.downloads["rule.xlsx"].content())
    assert_same_predictions(in_workbook(tmp_path / "rule.xlsx", cases), policy.predict(cases))


def test_an_opened_pathway_has_its_own_title_and_outlasts_saving(user):
    path = replace(three_steps(), title="Ward <9>")
    assert "Opened the pathway" in user.drop("Rule", "path.json", path.to_json().encode())
    assert "Ward &lt;9&gt;" in user.use.summary.object
    assert "is not a rule" in user.drop("Rule", "data.csv", CLEAN)
    cases = awkward_table(30)[list(path.steps[0].variables)]
    user.drop("New cases", "new.csv", cases.to_csv(index=False).encode())
    user.at("New cases").switches["reasons"].value = True
    found = user.at("New cases").scoring.value
    waiting = int((path.predict(cases)["decision"] == "measure next").sum())
    assert (waiting, "measure next") in found.counts and "reason_1" in found.first_rows

    other = User(DataPage(user.state.study))
    assert "its new cases" in other.drop("Table", "work.frugalfit", user.use.save.content())
    assert other.at("New cases").scoring.value.predictions.equals(found.predictions)


def test_trees_say_that_they_have_no_workbook(user):
    user.drop("Table", "rule.json", fitted_rule("trees").to_json().encode())
    step = user.at("Rule")
    offered = {name for name, x in step.downloads.items() if not x.disabled}
    assert offered == {"card.html", "rule.sql", "rule.json"}


def test_cases_with_outcomes_can_recalibrate_the_rule(searched):
    rule = searched.at("Rule").rule
    searched.drop("New cases", "site.csv", CLEAN)
    searched.at("New cases").recalibrate.clicks += 1
    new = searched.at("New cases") and searched.at("Rule").rule
    assert new == rule.recalibrate(read_table(CLEAN, "site.csv"))
    assert "Recalibrated on 160 cases of site.csv" in searched.use.summary.object
    searched.use.page_state.opened = None
    assert searched.at("Rule").rule == rule


def test_a_released_link_to_the_rule_opens_the_use_page(small):
    entries = our_entries({"page": [b"Data"], "page.step": [b"New cases"]})
    assert read_link(entries, small, ff.Explorer)["page"] == "Use"
    assert read_controls(entries, ff.UsePage) == {"step": "New cases"}
