import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

from frugalfit import InputError, Study
from frugalfit.studies.cleaning.columns import column_kind
from frugalfit.studies.cleaning.outcomes import outcome_counts
from frugalfit.tables.table import read_table

PLAIN = "âge,ward,level,y\n61,east,1.5,0\n47,west,-2.25,1\n55,east,1000,1\n"
ROWS = [
    ["âge", "ward", "level", "y"],
    [61, "east", 1.5, 0],
    [47, "west", -2.25, 1],
    [55, "east", 1e3, 1],
]


def upload(content):
    return read_table(content.encode() if isinstance(content, str) else content, "t.csv")


def workbook(**sheets):
    file = io.BytesIO()
    with xlsxwriter.Workbook(file) as book:
        for title, rows in sheets.items():
            sheet = book.add_worksheet(title)
            for index, row in enumerate(rows):
                sheet.write_row(index, 0, row)
    return file.getvalue()


FORMS = {
    "cp1252": PLAIN.encode("cp1252"),
    "utf-16 tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "mark": PLAIN.encode("utf-8-sig"),
    "decomposed accent": PLAIN.replace("â", "a\u0302"),
    "windows": PLAIN.replace("\n", "\r\n"),
    "old mac": PLAIN.replace("\n", "\r"),
    "no last line end": PLAIN.rstrip(),
    "blank rows": PLAIN.replace("\n47", "\n\n   \n,,,\n47") + ",,\n\n",
    "title": "Export, 2024\n\n" + PLAIN,
    "details": "Site:,North\nRows:,3\n" + PLAIN,
    "declared separator": "sep=|\n" + PLAIN.replace(",", "|"),
    "european": PLAIN.replace(",", ";").replace(".", ","),
    "spaces": PLAIN.replace(",", ", ").replace("east", '"east"'),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing in rows only": PLAIN.replace("\n", ",\n").replace("y,", "y"),
    "trailing in header only": PLAIN.replace("y\n", "y,\n"),
    "index column": pd.DataFrame(ROWS[1:], columns=ROWS[0]).to_csv(),
    "spellings": PLAIN.replace("55,east", "55.0,east. ").replace("-", "−"),
    "null character": PLAIN.replace("west", "west\0"),
    "parquet": pd.DataFrame(ROWS[1:], columns=ROWS[0], index=[7, 3, 9]).to_parquet(),
    "xlsx": workbook(Data=ROWS),
    "xlsx with cover": workbook(Cover=[["Audit"]], Data=[[], ["Title"], *ROWS]),
    "xlsx numbers as text": workbook(Data=[[str(x) for x in row] for row in ROWS]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_one_study(form):
    study = Study(upload(FORMS[form]), outcome="y")
    assert study.encoding.column_names == ("âge", "ward=west", "level")
    assert study.design.tolist() == [[61, 0, 1.5], [47, 1, -2.25], [55, 0, 1000]]
    assert study.y.tolist() == [0, 1, 1]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,b,c\n1,2,3\n\n4,5\n6,7,8\n", "2 fields on line 4, but 3"),
        ("a,b,c\n1,2,3\n4,5,5,6\n7,8,9\n", "4 fields on line 3, but 3"),
        ("a,b,c\n1,2,3\n4,5,5,\n7,8,9\n", "4 fields on line 3"),
        ("a,b\nr1,1,2\nr2,3,4\n", "3 fields on line 2, but 2"),
        ("a,b,c\nr1,t,u,v\nr2,w,x,y\n", "4 fields on line 2, but 3"),
        ('a,b\n1,"two\nlines"\n3\n', "1 field on line 4"),
        ("a,b,\n1,2,\n3,4,5\n", "beyond its last named column, in column 3 on line 3"),
        ('a,b\n1,x\n2,"y\n3,z\n4,w\n', "quote on line 3"),
        ('a,b,c\n1,"x,1\n2,y,2\n3,z",3\n', "quote on line 2"),
        ('a,b,c\n1,"x,1\n2,y,2\n', "quote on line 2"),
        ("1,2,3\n4,5,6\n", "starts with numbers"),
        ("a,b\n", "no rows"),
        ("a,b", "no rows"),
        ("", "is empty"),
        ("\n \n", "is empty"),
        (b"\x89PNG\r\n\x1a\n\x00\x00\x00\x81\x8d", "not text"),
        (b"\xd0\xcf\x11\xe0" + bytes(100), "old or password-protected"),
        (FORMS["xlsx"][:900], "damaged workbook"),
        (FORMS["parquet"][:900], "damaged Parquet"),
        (workbook(Data=[]), "is empty"),
        (workbook(Data=ROWS[:1]), "no rows"),
        (workbook(Data=[["a", "b", "a"], [1, 2, 3]]), "Columns 1 and 3"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_a_broken_file_is_never_guessed_at(content, message):
    with pytest.raises(InputError, match=message):
        upload(content)


def test_other_things_are_not_tables(tmp_path):
    with zipfile.ZipFile(tmp_path / "data.zip", "w") as archive:
        archive.writestr("data.csv", PLAIN)
    for source, message in [
        (tmp_path / "data.zip", "Unzip"),
        (tmp_path / "absent.csv", "absent.csv cannot be read"),
        (tmp_path, "cannot be read"),
        ([1, 2], "not a table"),
    ]:
        with pytest.raises(InputError, match=message):
            read_table(source)


def test_line_numbers_are_the_files_own():
    table = upload('Title\n\na,b\n1,"x\ny"\n\n  \n2,z\noops,w\n')
    assert table.frame.index.tolist() == [4, 8, 9]
    with pytest.raises(InputError, match=r"'a' is 'oops' on line 9 of t\.csv"):
        table.numbers("a")
    with pytest.raises(InputError, match="'oops' on row 5"):
        upload(workbook(Data=[[], [], ["a", "b"], [1, 2], ["oops", 3]])).numbers("a")


@pytest.mark.parametrize("seed", range(20))
def test_whatever_the_csv_module_writes_is_read_back(seed):
    random = np.random.default_rng(seed)
    words = ["a,b", 'say "hi"', "two\nlines", "x;y", "it's", "tab\there", "é", "plain", "c:\\"]
    rows = [[str(n), *random.choice(words, 3).tolist()] for n in random.integers(0, 99, 30)]
    text = io.StringIO()
    writer = csv.writer(text, delimiter=",;\t|"[seed % 4], quoting=int(seed % 3 == 0))
    writer.writerows([["n", "p", "q", "r"], *rows])
    assert upload(text.getvalue()).frame.to_numpy().tolist() == rows


def test_one_column_keeps_its_gaps_and_decimal_commas():
    np.testing.assert_array_equal(upload("dose\n1,5\n\n2\n\n").numbers("dose"), [1.5, np.nan, 2])


@pytest.mark.parametrize("delimiter", ",;\t|")
@pytest.mark.parametrize("columns", [2, 3_000])
def test_the_delimiter_is_found_below_a_title_at_any_width(delimiter, columns):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(60, columns)).round(4))
    decimal = "." if delimiter == "," else ","
    text = frame.add_prefix("x").to_csv(sep=delimiter, decimal=decimal, index=False)
    table = upload(f"Export of 3 May\n\n{text}")
    assert table.frame.shape == frame.shape
    assert table.numbers("x1").tolist() == frame[1].tolist()


def test_a_backslash_escapes_nothing():
    table = upload('"a"\t"b"\n"é!"\t"c:\\dir\\"\n"q?&"\t"c:\\dir\\"\n')
    assert table.frame["b"].tolist() == ["c:\\dir\\"] * 2


def test_an_upload_offers_its_outcome_values_before_any_study():
    table = upload("id,y\n1,Died\n2,lived\n3,DIED \n4,NA\n5,Died\n")
    assert outcome_counts(table, "y") == {"Died": 3, "lived": 1}


def test_a_sheet_is_chosen_after_a_hash_sign(tmp_path):
    (tmp_path / "book.xlsx").write_bytes(workbook(First=ROWS, Second=ROWS[:3]))
    table = read_table(tmp_path / "book.xlsx#second")
    assert (len(table), table.notes, table.name) == (2, (), "book.xlsx#second")
    with pytest.raises(InputError, match=r"no sheet 'Secnd'\. Did you mean 'Second'"):
        read_table(tmp_path / "book.xlsx#Secnd")


def test_prices_sought_on_the_data_sheet_point_to_the_other_sheets(tmp_path):
    (path := tmp_path / "book.xlsx").write_bytes(workbook(First=ROWS, Tariff=ROWS[:3]))
    with pytest.raises(InputError, match=r"Head them .* as in book\.xlsx#Tariff"):
        Study(path, outcome="y", costs=path)


def test_one_case_is_told_how_to_become_a_table():
    with pytest.raises(InputError, match=r"pd\.DataFrame\(\[case\]\)"):
        read_table({"age": 63})


def test_a_rival_sheet_is_a_warning():
    (note,) = upload(workbook(First=ROWS, Second=ROWS)).notes
    assert note.severity == "warning"
    assert "Read 'First', not 'Second'" in note.action


def numbers(*cells, delimiter=";", other="x"):
    lines = [delimiter.join(["a", "b"]), *(f'"{cell}"{delimiter}"{other}"' for cell in cells)]
    return upload("\n".join(lines)).numbers("a").tolist()


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1,129", "0,974"], [1.129, 0.974]),
        (["1.129", "0.974"], [1.129, 0.974]),
        (["1 234,5", "12\u202f000", "1'000'000"], [1234.5, 12000, 1e6]),
        (["1,000,000", "2,500", "1,20,000"], [1e6, 2500, 120000]),
        (["(3)", "4-", "−5", "+6", "1E3", ".5", "５"], [-3, -4, -5, 6, 1000, 0.5, 5]),  # noqa: RUF001
        (["$3.50", "-$2", "($1)", "4"], [3.5, -2, -1, 4]),
        (["12%", "7.5 %"], [12, 7.5]),
        (["0.1", "0.30000000000000004"], [0.1, 0.1 + 0.2]),
    ],
)
def test_written_numbers(cells, values):
    assert numbers(*cells) == values


def test_the_other_columns_settle_a_separator():
    assert numbers("1,250", "980", delimiter=",", other="0.5") == [1250, 980]
    assert numbers("1.250", "980", other="0,5") == [1250, 980]
    assert numbers("1.250", "980", other="0.5") == [1.25, 980]
    assert numbers("1,250", "980") == numbers("1.250", "980", delimiter=",") == [1.25, 980]


@pytest.mark.parametrize(
    ("cells", "delimiter", "message"),
    [
        (["1,250", "980"], ",", "1250 or 1.25"),
        (["1.250", "980"], ";", "1250 or 1.25"),
        (["2.5", "1,250"], ",", "line 3.*1250 or 1.25"),
        (["$1", "$2", "€3"], ",", r"'€3' on line 4.*are in '\$'"),
        (["1", "2", "3%"], ",", "no unit"),
        (["1", "1,2,3"], ",", "not a number"),
        (["1", "10³"], ",", "not a number"),
        (["1", "1e999"], ",", "infinite"),
    ],
)
def test_doubtful_numbers_are_refused(cells, delimiter, message):
    with pytest.raises(InputError, match=message):
        numbers(*cells, delimiter=delimiter)


def test_kinds_of_column():
    count = np.arange(60)
    mixed = (count * 37) % 60
    columns = {
        "weight": ("number", [f"{x}.5" for x in mixed]),
        "dose": ("number", ["<5", *map(str, mixed[1:])]),
        "height": ("number", [f"{x} cm" for x in mixed]),
        "rank": ("number", mixed),
        "children": ("category", ["none", "1", "2", "3+"] * 15),
        "sign": ("category", ["+", "-"] * 30),
        "flag": ("category", [True, None, False] * 20),
        "entry": ("identifier", count + 100),
        "PatientID": ("identifier", mixed // 2),
        "code": ("identifier", [f"K{x}" for x in mixed]),
        "remark": ("free text", [f"seen on day {x}" for x in mixed]),
        "seen": ("date", pd.date_range("2020-01-01", periods=60)),
        "born": ("date", [f"{x % 28 + 1}.02.1990" for x in count]),
        "biopsy": ("empty", ["NA", None] * 30),
        "scan": ("empty", [np.nan] * 60),
    }
    frame = pd.DataFrame({name: values for name, (_, values) in columns.items()})
    for table in (read_table(frame), upload(frame.to_csv(index=False))):
        assert {x: column_kind(table, x) for x in columns} == {x: columns[x][0] for x in columns}
