"""The steps of the Data page, without a browser."""

import io

import numpy as np
import pandas as pd
import pytest

import frugalfit as ff
from data_user import CLEAN, PAYOFFS, User
from frugalfit.dashboard.data_page.page import STEPS, DataPage
from frugalfit.dashboard.data_page.prices_step import full_price_list
from frugalfit.files.tables import to_csv


def test_a_corrected_file_keeps_the_settings_and_undo_goes_back(searched):
    searched.at("Table").retype("age", "curve, 3 knots")
    searched.set("Payoffs", "action", "refer")
    before = searched.state.study
    frame = pd.read_csv(io.BytesIO(CLEAN)).drop(columns="enzyme").head(150)
    assert "enzyme" in searched.drop("Table", "newer.csv", to_csv(frame))
    study = searched.state.study
    assert (study.y.size, study.knots, study.action) == (150, {"age": 3}, "refer")
    assert study.payoffs == PAYOFFS and study.costs == before.costs.select(study.variables)
    searched.page.page_state.undo()
    assert searched.state.study is before and not searched.page.page_state.pending


def test_typed_prices_queue_and_survive_a_refusal_and_a_sidebar_edit(user):
    user.drop("Table", "data.csv", CLEAN)
    user.set("Table", "outcome", "outcome")
    prices = user.at("Prices")
    for name, typed in [("age", "1"), ("sex", "-2"), ("marker", "12.5"), ("enzyme", "0")]:
        prices.grid.enter({name: typed})
    user.state.change(max_cost=20)
    user.page.page_state.wait()
    assert user.state.study.costs.to_data() == {"age": 1, "marker": 12.5, "enzyme": 0}
    assert user.state.study.max_cost == 20 and "'sex' is -2" in str(prices.grid.cells)

    prices.fee_name.value, prices.fee_amount.value = "draw", "3"
    prices.fee_members.value = ["marker", "pressure"]
    prices.set_fee()
    prices.rest.value = "7"
    prices.price_rest()
    prices.grid.enter({"age": ""})
    user.page.page_state.wait()
    costs = user.state.study.costs
    assert costs.total(["marker", "pressure"]) == 15.5 and costs.total(["sex", "smoker"]) == 14
    assert "age" not in costs.variables
    prices.fee_members.value = []
    prices.set_fee()
    user.page.page_state.wait()
    assert user.state.study.costs.fee_names == ()


def test_the_downloaded_price_list_uploads_again(user):
    user.load("odd_column_names")
    costs = user.state.study.costs
    assert "6 prices" in user.drop("Prices", "again.csv", to_csv(full_price_list(user.state.study)))
    assert user.state.study.costs == costs


@pytest.mark.parametrize(
    ("case", "argument", "value"),
    [
        ("outcome_leak", "excluded", ("file_status",)),
        ("integer_coded_categories", "categorical", ("ward",)),
        ("repeated_patients", "groups", None),
    ],
)
def test_the_audit_offers_a_remedy(user, case, argument, value):
    user.load(case)
    audit = user.at("Audit")
    (audit.warnings[0][1] if case == "outcome_leak" else audit.remedies[0]).clicks += 1
    user.page.page_state.wait()
    assert getattr(user.state.study, argument) == value


def test_an_acknowledged_warning_leaves_the_answer(user):
    user.load("outcome_leak")
    user.state.change(payoffs=PAYOFFS)
    user.state.wait()
    assert user.state.result.study.warnings
    user.at("Audit").warnings[0][-1].clicks += 1
    user.at("Rule")
    assert not user.state.result.study.warnings


def test_text_cannot_be_made_a_number(searched):
    table = searched.at("Table")
    table.retype("sex", "number")
    searched.page.page_state.wait()
    assert "'sex'" in table.refusal.text and "line" in table.refusal.text
    assert table.types.frame["type"][1] == "category"


def test_the_prevalence_of_the_credit_example_can_be_set():
    user = User(DataPage(ff.example("credit").replace(payoffs=None)))
    assert "cannot be 120%" in user.set("Table", "prevalence", "120")
    assert user.set("Table", "prevalence", "5") == ""
    assert user.state.study.prevalence == 0.05


def test_saved_work_opens_with_its_ranking_in_another_session(searched, small):
    searched.state.param.update(method="tabu", evaluations=500, seed=3)
    result = searched.state.wait()
    other = User(DataPage(small.replace(payoffs=None)))
    assert "with its search" in other.drop("Table", "w.frugalfit", searched.page.save.content())
    state = other.state
    assert (state.method, state.evaluations, state.seed) == ("tabu", 500, 3)
    assert not state.search.running and state.result.top().equals(result.top())
    assert other.at("Rule").rule.to_json() == result.rule().to_json()


def test_every_step_draws_with_payoffs_but_no_prices(user):
    user.drop("Table", "data.csv", CLEAN)
    user.page.step = "Prices"
    assert user.page.step == "Table"
    user.set("Table", "outcome", "outcome")
    user.state.change(payoffs=PAYOFFS)
    for name in (*STEPS, "Rule", "New cases"):
        user.at(name)
    assert user.state.search.error == "" and "nothing" in user.use.summary.object


def test_each_upload_keeps_its_place_in_the_sidebar(small):
    explorer = ff.Explorer(small.replace(payoffs=None), page="Data")
    explorer.__panel__()
    user, picker = User(explorer.pages["Data"]), explorer.sidebar.picker
    assert not picker.guard.armed
    user.load("clean")
    first = explorer.study
    user.drop("Table", "other.csv", b"x,y\n" + b"1,yes\n2,no\n3,no\n" * 20)
    user.set("Table", "outcome", "y")
    assert explorer.study is not first and picker.guard.armed
    picker.field.widget.value = "own"
    assert explorer.study is first and user.page.page_state.table is first.sample.source


def test_a_faulty_column_holds_up_no_other_price(user):
    user.load("infinite_value")
    prices = user.at("Prices")
    prices.rest.value = "2"
    prices.price_rest()
    user.page.page_state.wait()
    assert len(user.state.study.candidates) == 5 and "'marker' is 'inf'" in prices.rest_refusal.text


def test_saved_work_keeps_the_automatic_method(searched):
    searched.drop("Table", "work.frugalfit", searched.page.save.content())
    assert searched.state.method == "auto" and searched.state.result.finished


def test_another_outcome_waits_for_its_event_and_keeps_the_prices(searched):
    before = searched.state.study
    searched.set("Table", "outcome", "sex")
    assert searched.state.study is before and searched.page.save.disabled
    event = list(searched.at("Table").fields["event"].widget.options.values())[-1]
    searched.set("Table", "event", event)
    study = searched.state.study
    assert (study.outcome, study.event, study.costs.total(["marker"])) == (
        "sex",
        event,
        before.costs.total(["marker"]),
    )
    assert "two values" in searched.set("Table", "outcome", "age")
    assert searched.at("Table").fields["outcome"].widget.value == "sex"


@pytest.mark.parametrize("columns", [["y"], ["y", "when", "flag", "lists", "nothing", "x"]])
def test_every_step_draws_unusual_columns(user, columns):
    frame = pd.DataFrame(
        {
            "y": [True, False] * 30,
            "when": pd.date_range("2020-01-01", periods=60),
            "flag": pd.Categorical(["a", "b", None] * 20),
            "lists": [[1, 2], [3], []] * 20,
            "nothing": None,
            "x": np.sin(np.arange(60)),
        }
    )
    user.drop("Table", "odd.parquet", frame[columns].to_parquet())
    assert user.set("Table", "outcome", "y") == ""
    prices = user.at("Prices")
    prices.rest.value = "1"
    prices.price_rest()
    for name in (*STEPS, "Rule", "New cases"):
        user.at(name)
    assert user.state.message == "" and ("x" in user.state.study.candidates) == ("x" in columns)
