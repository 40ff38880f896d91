"""Packing a dashboard's work, and putting it back, without a browser."""

import io
import json

import pandas as pd
import pytest

import frugalfit as ff
from clinic import clinic
from data_user import CLEAN, PAYOFFS, User
from frugalfit.dashboard.data_page.page import DataPage
from frugalfit.dashboard.packing import INDEX, Packer
from frugalfit.dashboard.work import saved_work
from frugalfit.files.saving import from_bytes
from frugalfit.files.tables import to_csv


def written(writers):
    return {name: write() for name, write in writers.items()}


def test_values_come_back_as_they_were_and_unknown_kinds_are_left_out():
    study = clinic()
    plain = {"a": None, "b": [1, 2.5, "x"], "c": ("age", ("sex",)), "d": {"tuple": True}}
    values = plain | {"study": study, "again": [study], "tabu": ff.Tabu(n_star=3), "own": object()}
    found, faults = Packer({}).unpack(written(Packer({}).pack(values)), "It")
    assert found.keys() == values.keys() - {"own"} and not faults
    assert {key: found[key] for key in plain} == plain and found["tabu"].n_star == 3
    assert found["again"][0] is found["study"] and found["study"].to_data() == study.to_data()
    assert found["study"].fingerprint == study.fingerprint


def test_a_price_edit_makes_one_new_part_which_holds_no_table():
    study = clinic()
    packer = Packer({})
    before = written(packer.pack({"study": study}))
    after = written(packer.pack({"study": study.replace(max_cost=3)}))
    [new] = after.keys() - before.keys()
    assert len(after) == 3 and b"table.arrow" not in after[new]


def test_a_damaged_part_loses_only_what_it_held():
    parts = written(Packer({}).pack({"study": clinic(), "seed": 4}))
    table = json.loads(parts[INDEX])["dict"]["study"]["on"]["table"]
    found, [fault] = Packer({}).unpack(parts | {table: parts[table][:200]}, "The work")
    assert found == {"seed": 4} and "The work is damaged" in fault


def test_saved_work_brings_each_pages_choices_and_no_other_study(small):
    explorer = ff.Explorer(clinic().replace(payoffs=None, title="private"))
    explorer.study = small.replace(payoffs=None)
    explorer.page = "Trust"
    explorer.__panel__()
    explorer.param.update(selected=("age",), pick=["sex"], seed=5, optimizer=ff.Tabu(n_star=2))
    explorer.pages["Trust"].provider_column = "sex"

    other = ff.Explorer(from_bytes(saved_work(explorer), "work.frugalfit"))
    assert (other.selected, other.pick, other.seed) == (("age",), ["sex"], 5)
    assert (other.page, other.optimizer.n_star, len(other.studies.entries)) == ("Select", 2, 1)
    other.page = "Trust"
    other.__panel__()
    assert other.pages["Trust"].provider_column == "sex"


@pytest.mark.parametrize("is_saved_between", [False, True])
def test_a_column_that_comes_back_brings_all_its_settings(small, is_saved_between):
    user = User(DataPage(small.replace(payoffs=None)))
    user.load("clean")
    fee = {"cost": 2, "shared": "draw", "shared_cost": 5}
    user.state.change(
        costs={"marker": fee, "enzyme": fee},
        knots={"age": 3},
        required=["marker"],
        interactions=[("age", "sex")],
    )
    before = user.state.study
    lacking = pd.read_csv(io.BytesIO(CLEAN)).drop(columns=["age", "marker"])
    user.drop("Table", "lacking.csv", to_csv(lacking))
    changes = {"costs": {"draw": 9}, "max_cost": 500}
    user.state.change(**changes)
    if is_saved_between:
        content = user.page.save.content()
        user = User(DataPage(small.replace(payoffs=None)))
        user.drop("Table", "work.frugalfit", content)
    user.drop("Table", "data.csv", CLEAN)
    assert user.state.study.to_data() == before.replace(**changes).to_data()
    assert list(user.state.studies.entries) == ["heart", "own"]


def test_no_download_is_offered_while_an_edit_is_on_its_way(small):
    user = User(DataPage(small.replace(payoffs=None)))
    user.load("clean")
    user.state.change(payoffs=PAYOFFS)
    step = user.at("Rule")
    assert not any(x.disabled for x in step.downloads.values())
    user.page.page_state.change(categorical=[])
    assert all(x.disabled for x in step.downloads.values())
    assert user.page.layout.styles["--if-current"] == "none"
    user.at("Rule")
    assert user.page.layout.styles["--if-current"] == "inherit"
