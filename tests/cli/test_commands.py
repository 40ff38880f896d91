import io
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from clinic import clinic, clinic_table
from command_line import parsed, run
from frugalfit.runs.jobs import Pace

TABLE = "data.csv --outcome died --costs costs.csv --payoffs tp=0,fn=-50,fp=-20,tn=0"


def assert_top(ran, result):
    top = pd.DataFrame(parsed(ran)["top"]).astype({"se": float})
    top["variables"] = top["variables"].map(tuple)
    pd.testing.assert_frame_equal(top, result.top(), check_exact=True)


def test_a_criterion_overrides_the_listed_splits_of_saved_work():
    ff.save(ff.search(clinic(), splits=[(range(120), range(120, 240))]), "work.frugalfit")
    ran = run("select work.frugalfit --criterion reference --no-assess --json")
    assert_top(ran, ff.search(clinic(criterion="reference")))


def test_saved_work_whose_budget_cut_it_short_is_completed():
    ff.save(ff.search(clinic(), "exhaustive", evaluations=100), "work.frugalfit")
    assert parsed(run("select work.frugalfit --no-assess --json"))["finished"]


def test_splits_that_would_be_idle_are_pointed_out():
    assert "--criterion crossval" in run(f"select {TABLE} --splits 96 --no-assess").stderr


def test_one_workbook_holds_the_table_and_its_prices_and_is_never_overwritten():
    with pd.ExcelWriter("book.xlsx", engine="xlsxwriter") as book:
        clinic().costs.table().to_excel(book, sheet_name="Prices", index=False)
        clinic_table().to_excel(book, sheet_name="Cases", index=False)
    sheets = TABLE.replace("data.csv", "book.xlsx#Cases").replace("costs.csv", "book.xlsx#Prices")
    ran = run(f"select {sheets} --no-assess --json --rule rule.json")
    assert_top(ran, ff.search(clinic(criterion="reference")))
    assert "is an input" in run("predict rule.json book.xlsx#Cases -o book.xlsx", 2).stderr


def launch(*arguments):
    """Run `python -m frugalfit`. Returns the finished process and the modules that it loaded."""
    command = [sys.executable, "-X", "importtime", "-m", "frugalfit", *arguments]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    return ran, {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}


def test_predicting_with_a_rule_loads_no_compiler():
    run("select study.toml --no-assess --rule rule.json")
    ran, loaded = launch("predict", "rule.json", "data.csv")
    assert "decision" in ran.stdout
    assert not loaded & {"numba", "panel", "sklearn"}


def test_help_loads_nothing_heavy():
    ran, loaded = launch("--help")
    assert "typer" in loaded
    assert not loaded & {"numba", "panel", "pandas", "numpy"}
    assert all(word in ran.stdout for word in ["select", "predict", "serve", "Exit codes"])


def test_every_kind_of_source_gives_the_library_s_result():
    result = ff.search(clinic())
    ff.save(result, "work.frugalfit")
    ff.save(result.study, "unsearched")
    for source in [f"{TABLE} --criterion crossval", "study.toml", "work.frugalfit", "unsearched"]:
        assert_top(run(f"select {source} --json"), result)
    heart = ff.search(ff.example("heart"), "tabu", evaluations=200)
    assert_top(run("select heart --method tabu --evaluations 2e2 --json"), heart)


def test_options_reach_the_study_and_the_search():
    ran = run(
        "select study.toml --costs marker=2.5 --payoffs fn=-80 --required age --excluded noise "
        "--max-cost 9 --prevalence 0.2 --knots age=3 --interaction age,ward --method tabu "
        "--set n_star=2 --set aspiration=False --evaluations 200 --splits 6 --seed 5 "
        "--cutoff 0.3 --workers 1 --json"
    )
    study = clinic(
        payoffs=ff.Payoffs(0, -80, -20, 0),
        required=["age"],
        excluded=["noise"],
        max_cost=9,
        prevalence=0.2,
        knots={"age": 3},
        interactions=[("age", "ward")],
    ).replace(costs={"marker": 2.5})
    method = ff.Tabu(n_star=2, aspiration=False)
    assert_top(ran, ff.search(study, method, evaluations=200, splits=6, seed=5, cutoff=0.3))


def test_saved_work_keeps_its_settings_under_changes():
    ff.save(ff.search(clinic(), "exhaustive", splits=6, seed=3), "work.frugalfit")
    for option, change in [
        ("--costs age=30", {"costs": {"age": 30}}),
        ("--knots age=3", {"knots": {"age": 3}}),
    ]:
        expected = ff.search(clinic().replace(**change), "exhaustive", splits=6, seed=3)
        assert_top(run(f"select work.frugalfit {option} --json"), expected)


def test_select_judges_on_later_cases_or_another_table_and_by_group():
    days = pd.date_range("2022-01-01", periods=240).strftime("%d %b %Y")
    clinic_table().assign(seen=days).to_csv("data.csv", index=False)
    clinic_table(150, seed=1).to_csv("site.csv", index=False)
    result = ff.search(clinic("data.csv"), splits=3)
    select = "select study.toml --splits 3"
    ran = run(f"{select} --by ward")
    assert "add --period seen" in ran.stderr and "Calibration slope" in ran.stdout
    assert ff.assess(result).by("ward").headline in ran.stdout
    for options, arguments in [
        ("--period seen --since 'June 2022'", {"period": "seen", "since": "2022-06-01"}),
        ("--test site.csv", {"test": "site.csv"}),
    ]:
        found = parsed(run(f"{select} {options} --by ward --json"))
        expected = ff.assess(result, **arguments)
        assert found["assessment"]["saving"]["value"] == expected.saving.value
        values = [row["value"] for row in found["assessment"]["performance"]]
        assert values == expected.performance["value"].tolist()
        assert len(found["by"]["ward"]) == len(expected.by("ward").table)
    for options, message in [
        ("--period ward", "order of time"),
        ("--since 2022", "--period seen"),
        ("--test site.csv --by seen", "--by names 'seen'"),
        ("--test costs.csv", "no outcome in costs.csv"),
        ("--period seen --no-assess", "needs the assessment"),
    ]:
        assert message in run(f"{select} {options}", 2).stderr


def test_select_leads_with_what_to_expect_unless_told_not_to():
    expected = ff.assess(ff.search(clinic()))
    found = parsed(run("select study.toml --json"))["assessment"]
    assert (found["utility"], *found["interval"]) == (expected.utility, *expected.interval)
    assert [row["utility"] for row in found["policies"]] == list(expected.table()["utility"])
    text = run("select study.toml").stdout
    assert text.index(f"expect it to save {expected.saving.value:.2f}") < text.index("own score")
    assert all(verdict in text for verdict in expected.verdicts)
    result = ff.search(clinic())
    header, best = text.partition("against using no variable\n")[2].splitlines()[:2]
    assert header.split()[1] == "saving"
    assert best.split()[1] == f"{result.model().utility - result.model([]).utility:.2f}"
    skipped = parsed(run("select study.toml --no-assess --json --report r.html"))
    assert skipped["assessment"] is None and "is not known" in skipped["answer"]
    assert "is not known" in Path("r.html").read_text(encoding="utf-8")


def test_ctrl_c_during_the_assessment_still_prints_the_ranking(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("frugalfit.assessment.holdout.assess.repeat", interrupt)
    ran = run("select study.toml --json --rule rule.json", 130)
    assert_top(ran, ff.search(clinic()))
    assert parsed(ran)["assessment"] is None and not Path("rule.json").exists()


def test_json_is_strict_where_there_is_no_standard_error():
    data = parsed(run("select study.toml --splits 3 --top 2 --json"))
    assert [row["se"] for row in data["top"]] == [None, None]


def test_the_answer_and_the_notes_go_their_own_ways(cache):
    ran = run(
        "select study.toml --rule r.json --report r.html --save w.frugalfit --title '\x1b[2J'"
    )
    assert "Collect age, marker and ward" in ran.stdout
    assert "\x1b" not in ran.stdout
    assert "Note: 'marker' is missing" in ran.stderr
    assert ff.load("r.json") == ff.load("w.frugalfit").rule()
    assert "Collect age, marker and ward" in Path("r.html").read_text(encoding="utf-8")
    assert run("select study.toml --quiet").stderr == ""
    assert not cache.exists()


def test_a_stopped_search_goes_on_and_leaves_nothing_behind(cache, monkeypatch):
    command = "select study.toml --method tabu --evaluations 600 --json"
    steps = iter(range(9))
    with monkeypatch.context() as patch:

        def due(_):
            if next(steps) == 4:
                raise KeyboardInterrupt
            return True

        patch.setattr(Pace, "due", due)
        assert not parsed(run(f"{command} --rule rule.json", 130))["finished"]
    assert not Path("rule.json").exists()
    assert len(list(cache.iterdir())) == 1
    (cache / "abandoned").touch()
    os.utime(cache / "abandoned", (0, 0))
    ran = run(command)
    assert "Going on" in ran.stderr
    assert_top(ran, ff.search(clinic(), "tabu", evaluations=600))
    assert not list(cache.iterdir())


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("select hart", "Did you mean 'heart'"),
        ("select missing.csv", "cannot be read"),
        ("select data.csv", "--outcome"),
        ("select data.csv --outcome died", "--payoffs"),
        ("select study.toml --payoffs fn=-1,000", "no comma inside a number"),
        ("select study.toml --payoffs fn=much", "a number times a column"),
        ("select study.toml --max-cost -1", "--max-cost is -1"),
        ("select study.toml --seed -1", "--seed -1 cannot"),
        ("select study.toml --required 'my max_cost here'", "--required names 'my max_cost here'"),
        ("select study.toml --costs age=1,age=2", "twice"),
        ("select study.toml --method taboo", "Did you mean 'tabu'"),
        ("select study.toml --set n_star=2", "Add --method"),
        ("select study.toml --method tabu --set depth=2", "no setting 'depth'. The settings of"),
        ("select study.toml --cutoff high", "break-even"),
        ("select study.toml --checkpoint data.csv", "is an input"),
        ("select study.toml --checkpoint ./study.toml", "is an input"),
        (f"select {TABLE} --checkpoint costs.csv", "is an input"),
        ("select study.toml --save other.csv", "other.frugalfit"),
        ("select study.toml --rule costs.csv", ".json"),
        ("select study.toml --report nowhere/r.html", "cannot be written"),
        ("select study.toml --save x --checkpoint x", "two outputs"),
        ("predict study.toml data.csv", "holds no rule"),
        ("predict book.xlsx#Cases study.toml", "holds no rule"),
        ("predict data.csv rule.json", "before the cases"),
        ("predict rule.json data.csv -o data.csv", "is an input"),
        ("serve data.csv", "Data page"),
    ],
)
def test_faults_are_explained_and_change_no_file(command, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    ran = run(command, 2)
    assert message in ran.stderr.partition("Error: ")[2]
    assert ran.stdout == ""
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_predict():
    run("select study.toml --rule rule.json --save work.frugalfit")
    cases = clinic_table(30, seed=1).assign(id=[f"{row:03}" for row in range(30)], risk="=1+1")
    cases.to_csv("new.csv", index=False)
    risk = ff.load("rule.json").risk(cases)

    ran = run("predict rule.json new.csv")
    printed = pd.read_csv(io.StringIO(ran.stdout), dtype={"id": str})
    assert list(printed) == [*cases, "predicted_risk", "decision", "filled", "reason"]
    np.testing.assert_allclose(printed["predicted_risk"], risk)
    assert "filled in 2 cases" in ran.stderr

    rows = parsed(run("predict work.frugalfit new.csv --json"))["predictions"]
    assert [(row["line"], row["risk"]) for row in rows] == list(enumerate(risk, 2))

    assert run("predict rule.json new.csv -o out.xlsx").stdout == ""
    first = pd.read_excel("out.xlsx", engine="calamine", dtype=object).iloc[0]
    assert first[["age", "id", "risk"]].tolist() == [cases["age"][0], "000", "=1+1"]

    cases.loc[[2, 5], "marker"] = -99
    cases.set_index("id").rename_axis("").to_csv("new.csv")
    ran = run("predict rule.json new.csv")
    printed = pd.read_csv(io.StringIO(ran.stdout), dtype=str)
    assert printed.iloc[:, 0].tolist() == cases["id"].tolist()
    assert printed.index[printed["decision"] == "no decision"].tolist() == [2, 5]
    assert "2 with no decision" in ran.stderr and "lines 4 and 7" in ran.stderr
    assert "Left out" not in ran.stderr
    assert parsed(run("predict rule.json new.csv --json"))["predictions"][2]["risk"] is None

    clinic_table(200, seed=1).eval("marker = marker / 100").to_csv("ward.csv", index=False)
    for command in ("predict rule.json", "recalibrate rule.json", "select study.toml --test"):
        assert "add --confirm-units 'marker'." in run(f"{command} ward.csv", 2).stderr
        run(f"{command} ward.csv --confirm-units marker")


def test_serve_stays_on_loopback(monkeypatch):
    calls = []
    monkeypatch.setattr(
        "frugalfit.dashboard.server.launch.serve", lambda **given: calls.append(given)
    )
    run("serve")
    run("serve study.toml --port 5010 --no-show")
    usual = {"address": "127.0.0.1", "password": None, "origins": (), "executor": None}
    assert calls[0] == usual | {"study": None, "port": 5006, "show": True}
    assert calls[1].pop("study").fingerprint == clinic().fingerprint
    assert calls[1] == usual | {"port": 5010, "show": False}
