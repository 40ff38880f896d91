"""Pathways in saved work, shown code, the command line and the estimator."""

import json
import pickle
import shlex

import pandas as pd
import pytest
from typer.testing import CliRunner

import frugalfit as ff
from frugalfit.cli.app import app
from frugalfit.selection.storage import checkpoint


@pytest.fixture
def searched(population, tmp_path, monkeypatch):
    """A search of data.csv, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(checkpoint.platformdirs, "user_cache_path", lambda _: tmp_path / "cache")
    population.sample(600, 1).to_csv("data.csv", index=False)
    study = ff.Study("data.csv", outcome="y", costs=population.prices, payoffs=population.payoffs)
    return ff.search(study, progress=False)


def run(command, code=0):
    ran = CliRunner().invoke(app, shlex.split(command), catch_exceptions=False)
    assert ran.exit_code == code, ran.stderr
    return ran


def test_saved_work_keeps_the_pathway_and_can_plan_again(path, tmp_path):
    ff.save(path, tmp_path / "work.frugalfit")
    loaded = ff.load(tmp_path / "work.frugalfit")
    assert loaded == path
    assert loaded.by_steps().equals(path.by_steps())
    assert loaded.result.top().equals(path.result.top())
    assert loaded.reprice(step_cost=0.1).steps == path.reprice(step_cost=0.1).steps


def test_the_shown_code_and_command_give_the_same_pathway(searched, tmp_path):
    path = ff.pathway(searched, 2, step_cost=0.05, after={"x6": "x5"}, progress=False)
    for own in (path.with_steps([["x5"], ["x4", "x6"]]), path):
        code = ff.show_code(own)
        names = {}
        exec(code.python, names)
        assert names["path"].steps == own.steps
    (tmp_path / "study.toml").write_text(code.study_file)
    command = code.study_file.splitlines()[0].partition("run: frugalfit ")[2]
    ran = run(f"{command} --json --no-assess")
    assert ff.Pathway.from_data(json.loads(ran.stdout)["pathway"]).steps == path.steps


def test_select_plans_and_predict_says_what_to_measure(searched):
    ff.save(searched, "search.frugalfit")
    path = ff.pathway(searched, progress=False)
    printed = run("select search.frugalfit --steps 3 --rule path.json --save path.frugalfit").stdout
    assert path.instructions in printed
    assert "the best fixed rule" in printed
    assert path.instructions in run("select path.frugalfit --no-assess").stdout
    assert "is a pathway" in run("select path.json", 2).stderr
    assert "--after has 'x1'" in run("select search.frugalfit --after x1", 2).stderr

    cases = searched.study.table[list(path.steps[0].variables)]
    cases.to_csv("cases.csv", index=False)
    for file in ("path.json", "path.frugalfit"):
        ran = run(f"predict {file} cases.csv --json")
        found = pd.DataFrame(json.loads(ran.stdout)["predictions"])
        assert (found["decision"] == "measure next").mean() == pytest.approx(path.steps[1].share)
        assert "'measure next'" in ran.stderr
    assert "lacks" in run("predict path.json cases.csv --finished", 2).stderr


def test_the_estimator_buys_in_steps(population):
    table = population.sample(600, 1)
    features = table.drop(columns="y")
    settings = {"costs": population.prices, "payoffs": population.payoffs}
    classifier = ff.FrugalClassifier(**settings, steps=3).fit(features, table["y"])
    path = ff.pathway(ff.search(population.study(600, 1), progress=False), progress=False)
    assert len(path.steps) > 1
    assert (
        pickle.loads(pickle.dumps(classifier)).predict(features).tolist()
        == path.decide(table).tolist()
    )
    assert classifier.variables_ == path.variables
    capped = ff.FrugalClassifier(**settings, max_mean_cost=0.3).fit(features, table["y"])
    assert capped.rule_.cost <= 0.3
