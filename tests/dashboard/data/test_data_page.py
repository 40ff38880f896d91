"""The Data page without a browser. Files arrive as the dropper's own events."""

import io
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import frugalfit as ff
from frugalfit.dashboard.data.page import STEPS, DataPage
from frugalfit.dashboard.data.prices_step import price_sheet
from frugalfit.files.tables import to_csv, to_xlsx
from frugalfit.studies import limits
from frugalfit.studies.tables import read_table

CASES = Path(__file__).parents[2] / "data" / "hard-inputs"
CLEAN = (CASES / "clean" / "data.csv").read_bytes()
PAYOFFS = ff.Payoffs(0, -1000, -500, 0)
EVENTS = {"outcome_text": "Died", "outcome_one_two": "2"}
REFUSED = {
    "outcome_three_values": ["105 rows", "lines 19, 66 and 133"],
    "infinite_value": ["'marker' is 'inf' on line 43"],
    "duplicate_column_names": ["Columns 5 and 6", "'marker'"],
    "costs_ambiguous_number": ["'marker' is '1,250' on line 6"],
    "costs_misspelt_variable": ["'presure'", "line 5", "'pressure', which has no price"],
    "costs_negative": ["'pressure' on line 5", "-2.5"],
}


class User:
    def __init__(self, page):
        self.page, self.state = page, page.state

    def at(self, step):
        self.page.step = step
        self.page.desk.wait()
        if step in ("Rule", "New cases"):
            self.state.wait()
            self.page.rules.fitting.wait()
        return self.page.steps[step]

    def drop(self, step, name, content):
        """What the page says about the file."""
        upload = self.at(step).upload
        data = {"name": name, "data": content, "type": "text/csv", "chunk": 1, "total_chunks": 1}
        upload.dropper._process_event(SimpleNamespace(event_name="upload_event", data=data))
        upload.reading.wait()
        self.page.desk.wait()
        return upload.reading.error or self.state.message or upload.status.object

    def set(self, step, field, value):
        self.at(step).fields[field].widget.value = value
        self.page.desk.wait()
        return self.state.message

    def load(self, case):
        """Everything that the page says on the way."""
        said = self.drop("Table", "data.csv", (CASES / case / "data.csv").read_bytes())
        if self.page.desk.pending:
            said += self.set("Table", "outcome", "outcome")
            if case in EVENTS:
                assert self.page.desk.pending and "Choose the event" in self.page.guidance.object
                self.set("Table", "event", EVENTS[case])
            if not self.page.desk.pending:
                said += self.drop("Prices", "costs.csv", (CASES / case / "costs.csv").read_bytes())
        return said


@pytest.fixture
def user(small):
    user = User(DataPage(small.replace(payoffs=None)))
    yield user
    user.state.search.discard()


@pytest.fixture
def searched(user):
    user.load("clean")
    user.state.change(payoffs=PAYOFFS)
    user.state.wait()
    return user


@pytest.mark.parametrize("case", sorted(x.name for x in CASES.iterdir() if x.is_dir()))
def test_an_upload_gives_what_the_library_gives(user, case):
    said = user.load(case)
    if case in REFUSED:
        assert [part for part in REFUSED[case] if part not in said] == []
        assert user.state.example or not user.state.study.candidates
        return
    files = {"table": CASES / case / "data.csv", "costs": CASES / case / "costs.csv"}
    expected = ff.Study(**files, outcome="outcome", event=EVENTS.get(case))
    assert user.state.study.fingerprint == expected.fingerprint
    assert user.state.study.costs == expected.costs
    pd.testing.assert_frame_equal(user.at("Audit").findings.frame, expected.audit)


def parquet(frame):
    return frame.to_parquet()


@pytest.mark.parametrize(
    "write",
    [
        to_xlsx,
        parquet,
        *(
            lambda frame, encoding=encoding: frame.to_csv(index=False, sep="\t").encode(encoding)
            for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")
        ),
    ],
)
def test_every_format_and_encoding_arrives_whole(user, write):
    frame = pd.read_csv(io.BytesIO(CLEAN)).rename(columns={"age": "âge (années)"})
    user.drop("Table", "export", write(frame))
    user.set("Table", "outcome", "outcome")
    assert user.state.study.table["âge (années)"].tolist() == frame["âge (années)"].tolist()


def workbook(sheets, hidden=()):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"nan_inf_to_errors": True}) as book:
        for name, frame in sheets.items():
            sheet = book.add_worksheet(name)
            for row, cells in enumerate([frame.columns, *frame.itertuples(index=False)]):
                sheet.write_row(row, 0, cells)
            if name in hidden:
                sheet.hide()
    return content.getvalue()


def test_each_sheet_of_a_workbook_can_be_chosen(user):
    frame, costs = pd.read_csv(io.BytesIO(CLEAN)), pd.read_csv(CASES / "clean" / "costs.csv")
    odd = 'Année "2" <&>'
    content = workbook({"All": frame, "Old": frame, odd: frame[:90], "Prices": costs}, ["Old"])

    def choose(step, sheet):
        upload = user.at(step).upload
        upload.sheet.value = sheet
        upload.reading.wait()
        user.page.desk.wait()

    assert "several sheets" in user.drop("Table", "book.xlsx", content)
    assert list(user.at("Table").upload.sheet.options)[1:] == ["All", odd, "Prices"]
    choose("Table", odd)
    user.set("Table", "outcome", "outcome")
    assert user.state.study.table["age"].tolist() == frame["age"][:90].tolist()
    assert user.state.study.sample.source.file_name == f"book.xlsx#{odd}"

    user.drop("Prices", "book.xlsx", content)
    assert user.at("Prices").upload.reading.error
    choose("Prices", "Prices")
    assert user.state.study.costs == ff.Study(frame, outcome="outcome", costs=costs).costs


def test_a_file_is_put_together_from_its_pieces_and_an_overtaken_one_is_dropped(user):
    upload = user.at("Table").upload
    for name, chunk, piece in [
        ("first.csv", 1, b"a,b"),
        ("data.csv", 1, CLEAN[:999]),
        ("first.csv", 2, b"\n1,2"),
        ("data.csv", 2, CLEAN[999:]),
    ]:
        data = {"name": name, "data": piece, "chunk": chunk, "total_chunks": 2}
        upload.dropper._process_event(SimpleNamespace(event_name="upload_event", data=data))
    upload.reading.wait()
    assert user.page.desk.table.frame.shape == pd.read_csv(io.BytesIO(CLEAN)).shape


def test_the_size_is_checked_again_on_the_server(user, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UPLOAD_BYTES", 1000)
    assert "the limit is" in user.drop("Table", "data.csv", CLEAN)


@pytest.mark.parametrize(
    ("step", "name", "content"),
    [
        ("Table", "empty.csv", b""),
        ("Table", "ragged.csv", CLEAN + b"1,2\n"),
        ("Table", "data.csv", (CASES / "infinite_value" / "data.csv").read_bytes()),
        ("Table", "book.xlsx", b"PK\x03\x04broken"),
        ("Table", "work.frugalfit", b"broken"),
        ("Table", "rule.json", b"{}"),
        ("Table", "study.toml", b'data = "data.csv"'),
        ("Prices", "costs.csv", b"variable,cost\nage,-1\n"),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_a_bad_file_over_a_good_one_loses_nothing(searched, step, name, content):
    result = searched.state.result
    assert name in searched.drop(step, name, content)
    assert searched.state.result is result and searched.state.study is result.study


def test_a_corrected_file_keeps_the_settings_and_undo_goes_back(searched):
    searched.at("Table").retype("age", "curve, 3 knots")
    searched.set("Payoffs", "action", "refer")
    before = searched.state.study
    frame = pd.read_csv(io.BytesIO(CLEAN)).drop(columns="enzyme").head(150)
    assert "enzyme" in searched.drop("Table", "newer.csv", to_csv(frame))
    study = searched.state.study
    assert (study.y.size, study.knots, study.action) == (150, {"age": 3}, "refer")
    assert study.payoffs == PAYOFFS and study.costs == before.costs.select(study.variables)
    searched.page.desk.undo()
    assert searched.state.study is before and not searched.page.desk.pending


def test_typed_prices_queue_and_survive_a_refusal_and_a_sidebar_edit(user):
    user.drop("Table", "data.csv", CLEAN)
    user.set("Table", "outcome", "outcome")
    prices = user.at("Prices")
    for name, typed in [("age", "1"), ("sex", "-2"), ("marker", "12.5"), ("enzyme", "0")]:
        prices.set_price(name, typed)
    user.state.change(max_cost=20)
    user.page.desk.wait()
    assert user.state.study.costs.to_data() == {"age": 1, "marker": 12.5, "enzyme": 0}
    assert user.state.study.max_cost == 20 and "'sex' is -2" in user.state.message

    prices.fee_name.value, prices.fee_amount.value = "draw", "3"
    prices.fee_members.value = ["marker", "pressure"]
    prices.set_fee()
    prices.rest.value = "7"
    prices.price_rest()
    prices.set_price("age", "")
    user.page.desk.wait()
    costs = user.state.study.costs
    assert costs.total(["marker", "pressure"]) == 15.5 and costs.total(["sex", "smoker"]) == 14
    assert "age" not in costs.variables
    prices.fee_members.value = []
    prices.set_fee()
    user.page.desk.wait()
    assert user.state.study.costs.fee_names == ()


def test_the_downloaded_price_list_uploads_again(user):
    user.load("odd_column_names")
    costs = user.state.study.costs
    assert "6 prices" in user.drop("Prices", "again.csv", to_csv(price_sheet(user.state.study)))
    assert user.state.study.costs == costs


@pytest.mark.parametrize(
    ("case", "argument", "value"),
    [
        ("outcome_leak", "excluded", ("file_status",)),
        ("integer_coded_categories", "categorical", ("ward",)),
        ("repeated_patients", "groups", "patient_id"),
    ],
)
def test_the_audit_offers_a_remedy(user, case, argument, value):
    user.load(case)
    user.at("Audit").remedies[0].clicks += 1
    user.page.desk.wait()
    assert getattr(user.state.study, argument) == value


def test_text_cannot_be_made_a_number(searched):
    table = searched.at("Table")
    table.retype("sex", "number")
    searched.page.desk.wait()
    assert "'sex'" in searched.state.message and "line" in searched.state.message
    assert table.types.value["type"][1] == "category"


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
    assert searched.page.steps["New cases"].downloads["CSV"].disabled
    np.testing.assert_allclose(downloaded(), searched.state.result.rule().risk(frame))


def test_an_opened_rule_scores_cases_with_no_study(searched, small):
    content = searched.at("Rule").downloads["rule.json"].content()
    other = User(DataPage(small.replace(payoffs=None)))
    other.drop("Table", "rule.json", content)
    assert other.page.step == "Rule" and "marker" in other.at("Rule").summary.object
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


def test_every_step_draws_with_payoffs_but_no_prices(user):
    user.drop("Table", "data.csv", CLEAN)
    user.page.step = "Prices"
    assert user.page.step == "Table"
    user.set("Table", "outcome", "outcome")
    user.state.change(payoffs=PAYOFFS)
    steps = [user.at(name) for name in STEPS]
    assert user.state.search.error == "" and "nothing" in steps[4].summary.object


def test_each_upload_keeps_its_place_in_the_sidebar(small):
    explorer = ff.Explorer(small.replace(payoffs=None), page="Data")
    explorer.__panel__()
    user, picker = User(explorer.pages["Data"]), explorer.sidebar.picker
    assert not picker.guard.armed
    user.load("clean")
    first = explorer.study
    user.load("repeated_patients")
    assert explorer.study is not first and picker.guard.armed
    picker.field.widget.value = "own"
    assert explorer.study is first and user.page.desk.table is first.sample.source


def test_a_faulty_column_holds_up_no_other_price(user):
    user.load("infinite_value")
    prices = user.at("Prices")
    prices.rest.value = "2"
    prices.price_rest()
    user.page.desk.wait()
    assert len(user.state.study.candidates) == 5 and "'marker' is 'inf'" in user.state.message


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
    for name in STEPS:
        user.at(name)
    assert user.state.message == "" and ("x" in user.state.study.candidates) == ("x" in columns)
