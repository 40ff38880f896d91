"""Tables and price lists as other programs export them."""

import io

import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter

import frugalfit as ff
from frugalfit.files.saving import table_from_bytes, table_to_bytes
from frugalfit.studies.price_lists import read_costs
from frugalfit.tables.table import read_table

TABLE = pd.DataFrame({"age": range(30, 70), "urea": [1.5, 2, 4, 7] * 10, "y": [0, 1] * 20})
DRAW = ("draw", 3)


def prices(text):
    return read_costs(read_table(text.encode(), "prices.csv"))


@pytest.mark.parametrize("row", ["63,1,1,typical,0", "63,2,1,typical,0", "P{},2.5,F,no,1"])
def test_a_file_with_no_header_is_told_so(row):
    with pytest.raises(ff.InputError, match="no header"):
        read_table("\n".join(row.format(i) for i in range(9)).encode())


def test_years_can_head_columns():
    assert read_table(b"town,2019,2020\nAyr,1,2\nEly,3,4\n").columns == ("town", "2019", "2020")


def test_a_very_long_field_is_read_and_an_unclosed_quote_is_not():
    note = "a long, long\nnote " * 20_000
    table = read_table(f'age,note\n1,"{note}"\n2,short\n'.encode())
    assert table.frame["note"].tolist() == [note, "short"]
    with pytest.raises(ff.InputError, match="quote on line 2"):
        read_table(('age,note\n1,"open\n' + "2,short\n" * 30_000).encode())


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("cp1250", ["muž", "žena", "kuřák"]),
        ("cp1251", ["муж", "жен"]),
        ("cp1252", ["señor", "São Paulo", "crème"]),
        ("cp1252", ["£5", "£6", "10³", "±2"]),
        ("cp1252", ["kg/m²"]),
        ("cp1252", ["città", "età"]),
        ("cp1252", ["år", "kjønn", "død"]),
        ("cp1252", ["não", "óbito"]),
        ("cp1253", ["ναι", "όχι"]),  # noqa: RUF001
        ("cp1254", ["kadın", "hayır", "yaş"]),  # noqa: RUF001
        ("cp932", ["男性", "女性"]),
        ("cp949", ["남", "여"]),
        ("gb18030", ["男", "女"]),
    ],
)
def test_code_pages(encoding, words):
    text = "age,place\n" + "".join(f"{i},{word}\n" for i, word in enumerate(words * 30))
    table = read_table(text.encode(encoding))
    assert table.frame["place"].tolist() == words * 30
    assert [note.kind for note in table.notes] == ["encoding"]


def test_categoricals_survive_parquet_and_na_can_be_a_level(tmp_path):
    table = TABLE.assign(
        ward=pd.Categorical([1, 2, 3, 4] * 10),
        region=pd.Categorical(["EU", "NA", "NA", "EU", None] * 8),
    )
    table.to_parquet(tmp_path / "table.parquet")
    table.to_csv(tmp_path / "table.csv", index=False)
    study = ff.Study(tmp_path / "table.parquet", outcome="y")
    assert study.encoding.coding("ward").levels == ("1", "2", "3", "4")
    assert study.encoding.coding("region").levels == ("EU", "NA", "(missing)")
    assert (study.encoding.encode(tmp_path / "table.csv") == study.design).all()


def test_long_identifiers_with_a_gap_keep_their_digits_in_parquet(tmp_path):
    numbers = pd.array([None, *(10**18 + row // 2 for row in range(79))], "Int64")
    table = pd.concat([TABLE, TABLE.assign(age=TABLE["age"] % 7)]).assign(patient_id=numbers)
    table.to_parquet(tmp_path / "table.parquet", index=False)
    study = ff.Study(tmp_path / "table.parquet", outcome="y")
    assert (study.groups, study.variables) == ("patient_id", ("age", "urea"))
    assert len(set(study.group_codes)) == 41


def test_any_table_that_streams_to_arrow_is_accepted():
    """This is how a Polars DataFrame passes its columns."""
    table = pa.Table.from_pandas(TABLE).append_column(
        "sex", pa.array(["f", None, "m", "m"] * 10, pa.string_view())
    )
    expected = ff.Study(TABLE.assign(sex=["f", None, "m", "m"] * 10), outcome="y")
    assert ff.Study(table, outcome="y").fingerprint == expected.fingerprint


def test_hidden_rows_are_left_out_of_a_study_and_a_sheet_named_prices_is_found(tmp_path):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for title, rows in [
            ("Cases", [TABLE.columns, *TABLE.to_numpy().tolist()]),
            ("PRICES", [["variable", "cost"], ["age", 1], ["urea", 2]]),
        ]:
            sheet = book.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
                sheet.set_row(index, options={"hidden": index in (4, 5)})
    (path := tmp_path / "book.xlsx").write_bytes(content.getvalue())
    study = ff.Study(path, outcome="y", costs=path)
    assert (study.y.size, study.costs.to_data()) == (38, {"age": 1, "urea": 2})
    assert sum("filters out 2 rows: rows 5 and 6" in text for text in study.warnings) == 1
    assert study.table["age"].tolist() == TABLE["age"].drop([3, 4]).tolist()
    # New cases all come back, so that an array of risks lines up with the sheet.
    rule = ff.Rule.of(study, ["age"], [-1, 0.02], 0.5)
    assert rule.risk(path).tolist() == rule.risk(TABLE).tolist()
    kept = table_from_bytes(table_to_bytes(read_table(path, keep_original=True)), "kept", 10**6)
    for cases in (path, kept):
        note = rule.recalibrate(cases).note
        assert "on 38 cases" in note and "filters out 2 rows" in note
    result = ff.search(
        study.replace(
            payoffs=ff.Payoffs(0, -50, -50, 0),
            learner="linear",
            acknowledged=[x.key for x in study.findings],
        ),
        progress=False,
    )
    assessment = ff.assess(result, test=path, folds=2, progress=False)
    assert "filters out 2 rows" in assessment.notes[-1]


@pytest.mark.parametrize(
    "header",
    [
        "variable,cost,Fee,Fee amount",
        "variable,cost,Group,Group cost",
        "variable,cost,Fee name,Fee",
        "variable,cost,shared,shared fee",
        "Column,Price,Shared fee,Shared fee amount ($)",
        "Column,Price,Shared fee,Shared cost",
        "Column,Price,Shared fee,Amount of the fee",
        "Column,Price,Group,Shared fee",
        "Name,Amount,Panel,Panel price",
    ],
)
def test_shared_fees_under_other_headings(header):
    expected = ff.Costs.of({"age": 1, "urea": 2, "crp": 4}, {"urea": DRAW, "crp": DRAW})
    assert prices(f"{header}\nage,1,,\nurea,2,draw,3\ncrp,4,draw,3\n") == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            "variable,cost (minutes),cost ($)\nage,5,1",
            r"Which .* 'cost \(minutes\)' and 'cost \(\$\)'",
        ),
        ("variable,cost,price\nage,5,1", "Which column"),
        ("variable,cost,Shared fee\nage,5,draw", "'draw' on line 2 .* has no shared_cost"),
        ("variable,cost\nage,<5", "'<5' on line 2"),
    ],
)
def test_unclear_amounts_are_a_question(text, message):
    with pytest.raises(ff.InputError, match=message):
        prices(text)


def test_groups_may_be_numbered():
    costs = prices("variable,cost,Group,Group cost\nurea,2,1,3\ncrp,4,1,3\n")
    assert costs.total(["urea", "crp"]) == 9


def test_no_column_of_amounts_is_ignored_without_a_word():
    costs = prices(
        "variable,cost,Courier,Group,Notes\nage,$ -,,lab,x\nurea,$2.50,$7.00,lab,day 2\n"
    )
    study = ff.Study(TABLE, outcome="y", costs=costs).replace(costs={"urea": 3})
    assert study.costs.to_data() == {"age": 0, "urea": 3}
    assert sum("not from 'Courier'. " in text for text in study.warnings) == 1
