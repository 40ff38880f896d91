"""The library's own messages, provoked for real, lose their Python in the dashboard."""

import re
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.tables.table import read_table

PYTHON = re.compile(r"max_cost|\w=|categorical|\bin missing|excluded|the path|#|et groups")


def assert_reworded(message):
    assert PYTHON.search(message) and not PYTHON.search(reworded(message)), reworded(message)


@pytest.mark.parametrize(
    "changes",
    [
        {"max_cost": -1},
        {"max_cost": 0.5, "required": ["age"]},
        {"payoffs": {"false_alarm": 2500, "miss_ratio": 0}},
        {"payoffs": {"tp": 0, "fn": -5, "fp": 1e7, "tn": 0}},
    ],
)
def test_a_refused_edit(small, changes):
    with pytest.raises(ff.InputError) as refused:
        small.replace(**changes)
    assert_reworded(str(refused.value))


def test_a_search_that_is_too_long():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(200, 60))).add_prefix("x")
    costs = dict.fromkeys(table, 1)
    payoffs = ff.Payoffs(0, -900, -300, 0)
    study = ff.Study(
        table.assign(y=[0, 1] * 100),
        outcome="y",
        costs=costs,
        payoffs=payoffs,
        criterion="crossval",
    )
    with pytest.raises(ff.InputError) as refused:
        ff.search(study, "exhaustive", progress=False)
    assert_reworded(str(refused.value))


def test_the_audit():
    table = pd.DataFrame(
        {"y": [0, 1] * 30, "ward": [1, 2, 3] * 20, "age": [*range(30, 87), 999, 999, 999]}
    )
    audit = ff.Study(table, outcome="y", costs={"ward": 1, "age": 1}).audit
    for name in ("ward", "age"):
        about = audit["finding"].str.contains(f"'{name}'")
        assert_reworded(" ".join(audit["action"][about]))


@pytest.mark.parametrize("size", [2, 30])
def test_an_identifier_that_repeats(size):
    table = pd.DataFrame({"patient_id": np.repeat([f"P{k}" for k in range(21)], size)})
    audit = ff.Study(table.assign(y=np.arange(len(table)) % 2), outcome="y").audit
    assert_reworded(" ".join(audit["action"]))


def test_a_workbook_of_several_sheets():
    file = BytesIO()
    with pd.ExcelWriter(file) as book:
        for name in ("Data", "Jan. to Mar."):
            pd.DataFrame({"x": [1, 2], "y": [0, 1]}).to_excel(book, sheet_name=name, index=False)
    [note] = read_table(file.getvalue(), "book.xlsx").notes
    assert_reworded(note.action)
    assert reworded(note.action).endswith("under Sheet, on the Data page.")
