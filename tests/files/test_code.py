import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
from sklearn.model_selection import KFold
from typer.testing import CliRunner

import frugalfit as ff
from clinic import COSTS, Coin, assert_same_ranking, clinic, clinic_table
from frugalfit.cli.app import app
from frugalfit.files.code import show_code

AWKWARD = "a \"b\"\\ 'c'\nraise SystemExit"


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_python_reproduces(result, **names):
    exec(show_code(result).python, names)
    assert_same_ranking(names["result"], result)
    assert names["rule"] == result.rule()


def assert_study_file_reproduces(result):
    text = show_code(result).study_file
    Path("study.toml").write_text(text, encoding="utf-8")
    for line in text.splitlines():
        if line.startswith("# Get the table with "):
            exec(line.removeprefix("# Get the table with "), {"ff": ff})
    command = text.partition("run: frugalfit ")[2].splitlines()[0]
    ran = CliRunner().invoke(app, [*shlex.split(command), "--json"])
    top = pd.DataFrame(json.loads(ran.stdout)["top"]).astype({"se": float})  # null with no splits
    pd.testing.assert_frame_equal(top.assign(variables=top["variables"].map(tuple)), result.top())


def test_an_example_with_new_prices_is_short():
    study = ff.example("heart").replace(costs={"age": 3, "blood_draw": 9})
    result = ff.search(study, ff.Tabu(n_star=3, aspiration=False), evaluations=300, seed=2)
    python = show_code(result).python
    assert 'ff.example("heart").replace(costs={"age": 3.0, "blood_draw": 9.0})' in python
    assert len(python.splitlines()) < 13
    assert_python_reproduces(result)
    assert_study_file_reproduces(result)


def test_an_example_with_other_variables_and_payoffs():
    costs = ff.Costs.of({"age": 1, "sex": 2}, {"age": ("visit", 5), "sex": ("visit", 5)})
    study = ff.example("heart").replace(
        costs=costs, payoffs=ff.Payoffs(1, -900, -400, 0), knots={"age": 3}, currency=""
    )
    assert_python_reproduces(ff.search(study, splits=ff.IndependentSplits(4)))


def test_own_data_even_under_an_example_s_name():
    clinic_table().rename(columns={"age": AWKWARD}).to_csv("heart.csv", index=False)
    costs = {AWKWARD if name == "age" else name: price for name, price in COSTS.items()}
    study = clinic("heart.csv", costs=costs, interactions=[("marker", "ward")], title=AWKWARD)
    result = ff.search(study, "exhaustive", splits=6, cutoff="break-even").reprice(max_cost=2)
    assert_python_reproduces(result)
    assert_study_file_reproduces(result)


def test_what_code_cannot_hold_is_asked_for():
    clinic_table().to_csv("data.csv", index=False)
    result = ff.search(clinic(), Coin(), evaluations=60, splits=KFold(3))
    python = show_code(result).python
    assert "your own Coin()" in python
    assert "your own KFold(n_splits=3" in python
    names = {"my_optimizer": Coin(), "my_splits": KFold(3)}
    exec(python, names)
    assert_same_ranking(names["result"], result)
    # The code reads a file. Its rule keeps the file's decimal mark, and a DataFrame has none.
    from_file = ff.search(clinic("data.csv"), Coin(), evaluations=60, splits=KFold(3))
    assert names["rule"] == from_file.rule()
    assert (
        names["rule"].risk(clinic_table()).tolist() == result.rule().risk(clinic_table()).tolist()
    )
