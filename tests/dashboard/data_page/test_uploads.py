"""Files on their way into the Data page."""

import io

import pandas as pd
import pytest
import xlsxwriter

import frugalfit as ff
from data_user import CASES, CLEAN, EVENTS
from frugalfit.dashboard.widgets.messages import reworded
from frugalfit.files.tables import to_xlsx
from frugalfit.tables import limits

REFUSED = {
    "outcome_three_values": ["105 rows", "lines 19, 66 and 133"],
    "infinite_value": ["'marker' is 'inf' on line 43"],
    "duplicate_column_names": ["Columns 5 and 6", "'marker'"],
    "costs_ambiguous_number": ["'marker' is '1,250' on line 6"],
    "costs_misspelt_variable": ["'presure'", "line 5", "'pressure', which has no price"],
    "costs_negative": ["'pressure' on line 5", "-2.5"],
}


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
    audit = expected.audit.assign(action=expected.audit["action"].map(reworded))
    pd.testing.assert_frame_equal(user.at("Audit").findings.frame, audit)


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
        user.page.page_state.wait()

    assert "several sheets" in user.drop("Table", "book.xlsx", content)
    assert list(user.at("Table").upload.sheet.options)[1:] == ["All", odd, "Prices"]
    choose("Table", odd)
    user.set("Table", "outcome", "outcome")
    assert user.state.study.table["age"].tolist() == frame["age"][:90].tolist()
    assert user.state.study.sample.source.file_name == f"book.xlsx#{odd}"

    listed = ff.Study(frame, outcome="outcome", costs=costs).costs
    assert user.state.study.costs == listed  # a sheet called Prices is found by itself
    user.state.change(costs={"age": 99})
    user.drop("Prices", "book.xlsx", content)
    assert user.state.study.costs == listed
    dearer = costs.assign(cost=2 * costs["cost"])
    user.drop("Prices", "other.xlsx", workbook({"All": frame, "Tariff": dearer}, []))
    assert user.at("Prices").upload.reading.error
    choose("Prices", "Tariff")
    assert user.state.study.costs == ff.Study(frame, outcome="outcome", costs=dearer).costs


def test_a_faulty_price_sheet_does_not_hold_up_its_table(user):
    costs = pd.DataFrame({"variable": ["age"], "cost": [-1]})
    content = workbook({"All": pd.read_csv(io.BytesIO(CLEAN)), "Prices": costs})
    user.drop("Table", "book.xlsx", content)
    assert user.state.pending_file == "book.xlsx"
    assert "Not changed" in user.set("Table", "outcome", "age")
    assert user.set("Table", "outcome", "outcome") == ""
    assert (user.state.study.variables, user.state.pending_file) == ((), "")
    assert "price sheet was not read. The price of" in user.page.guidance.object

    mended = pd.DataFrame({"Test": ["age"], "Price (£)": [2]})
    content = workbook({"All": pd.read_csv(io.BytesIO(CLEAN)), "Prices": mended})
    user.drop("Table", "book.xlsx", content)
    assert user.state.study.money(user.state.study.costs.total(["age"])) == "£2.00"


def test_a_file_is_put_together_from_its_pieces_and_an_overtaken_one_is_dropped(user):
    upload = user.at("Table").upload
    for piece in [
        (1, "first.csv", 7, 0, b"a,b"),
        (2, "data.csv", len(CLEAN), 0, CLEAN[:999]),
        (1, "first.csv", 7, 3, b"\n1,2"),
        (2, "data.csv", len(CLEAN), 999, CLEAN[999:]),
    ]:
        upload.dropper.receive(*piece)
    upload.reading.wait()
    assert user.page.page_state.table.frame.shape == pd.read_csv(io.BytesIO(CLEAN)).shape
    upload.dropper.receive(3, "huge.csv", 10**9, 0, b"a,b")
    assert "huge.csv is larger than 200 MB" in upload.status.object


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
