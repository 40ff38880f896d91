"""The user's own columns come back as they went in."""

import csv
import datetime
import io
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from frugalfit.files.tables import predictions_csv, predictions_xlsx
from frugalfit.tables.table import read_table

IDS = [1234567890123456781, 1234567890123456782]
DAY = datetime.date(2024, 3, 1)
MOMENT = datetime.datetime(2024, 3, 1, 14, 30)


def without_last(lines):
    return [line.rpartition(",")[0] for line in lines]


def scored(content, measured=()):
    """The CSV's lines and the workbook's rows, less the one added column, and the workbook."""
    cases = read_table(content, "new", keep_original=True)
    added = pd.DataFrame({"risk": 0.5}, cases.frame.index)
    lines = predictions_csv(cases, added).decode("utf-8-sig").splitlines()
    book = predictions_xlsx(cases, added, measured)
    rows = (
        CalamineWorkbook.from_filelike(io.BytesIO(book))
        .get_sheet_by_index(0, load_merged_cells=False)
        .to_python()
    )
    return without_last(lines), [row[:-1] for row in rows], book


def test_a_text_file():
    lines = [
        ",n,icd,long,zip,lab,change,note",
        f'P17,1001,345.10,{IDS[0]},02134,9.50,-5%,"a, ""b"""',
        f"P18,,250.00,{IDS[1]},90210,10,NA,2024-03-01",
    ]
    found, rows, book = scored("\n".join(lines).encode(), measured=["Lab"])
    assert found == lines
    assert rows == [
        lines[0].split(","),
        ["P17", 1001, "345.10", str(IDS[0]), "02134", 9.5, "-5%", 'a, "b"'],
        ["P18", "", "250.00", str(IDS[1]), "90210", 10, "NA", "2024-03-01"],
    ]
    assert without_last(scored(book)[0]) == lines


def test_numbers_between_semicolons_are_not_reinterpreted():
    found, rows, _ = scored(b"a;b;c\n2.600;0,5;7\n1.250;1,5;8\n")
    assert list(csv.reader(found))[1] == ["2.600", "0,5", "7"]
    assert rows[1] == ["2.600", "0,5", 7]


@pytest.fixture
def workbook():
    columns = {
        "": (["P17", "P18"], ""),
        "n": ([1001, None], ""),
        "icd": ([345.1, 3.14159], "0.00"),
        "zip": ([2134, 90210], "00000"),
        "long": (list(map(str, IDS)), "@"),
        "mixed": ([7, "007"], ""),
        "share": ([0.87, 0.07], "0%"),
        "seen": ([DAY, MOMENT], "dd/mm/yyyy"),
        "sent": ([True, False], ""),
    }
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        for place, (name, (cells, code)) in enumerate(columns.items(), 1):
            sheet.write(2, place, name)
            sheet.write_column(3, place, cells, book.add_format({"num_format": code or "General"}))
    return content.getvalue()


def test_a_workbook(workbook):
    found, rows, book = scored(workbook)
    assert found == [
        ",n,icd,zip,long,mixed,share,seen,sent",
        f"P17,1001,345.10,02134,{IDS[0]},7,87%,2024-03-01,True",
        f"P18,,3.14159,90210,{IDS[1]},007,7%,2024-03-01 14:30:00,False",
    ]
    given = CalamineWorkbook.from_filelike(io.BytesIO(workbook)).get_sheet_by_index(
        0, load_merged_cells=False
    )
    assert rows == given.to_python()
    assert without_last(scored(book)[0]) == found


def test_a_workbook_s_percentages_are_read_as_they_are_shown(workbook):
    table = read_table(workbook, "new.xlsx")
    assert table.numbers("share").tolist() == [87, 7]
    assert table.notation("share").unit == "%"
    assert table.original is None


def test_a_parquet_file():
    table = pa.table(
        {
            "n": [1001, None],
            "long": [IDS[0], None],
            "amount": [Decimal("345.10"), Decimal("2.00")],
            "small": pa.array([0.1, 2], pa.float32()),
            "day": [DAY, None],
            "seen": [MOMENT, None],
            "utc": [MOMENT.replace(tzinfo=datetime.UTC), None],
            "__index_level_0__": ["P17", "P18"],
        }
    )
    content = io.BytesIO()
    pyarrow.parquet.write_table(table, content)
    found, rows, _ = scored(content.getvalue())
    assert found == [
        ",n,long,amount,small,day,seen,utc",
        f"P17,1001,{IDS[0]},345.10,0.1,2024-03-01,2024-03-01 14:30:00,2024-03-01 14:30:00+00:00",
        "P18,,,2.00,2,,,",
    ]
    assert rows[1][:-1] == ["P17", 1001, str(IDS[0]), 345.1, 0.1, DAY, MOMENT]
