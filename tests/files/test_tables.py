import csv
import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from python_calamine import CalamineWorkbook

from frugalfit import InputError
from frugalfit.files.tables import to_csv, to_xlsx

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", " =1+1", "\t=1+1", "{=1+1}", "https://example.org"]


@pytest.fixture
def frame():
    count = len(FORMULAS)
    return pd.DataFrame(
        {
            "=2+2": FORMULAS,
            "names": [(text, "age") for text in FORMULAS],
            "level": pd.Categorical([None, *FORMULAS[1:]]),
            "amount": [np.nan, np.inf, *-np.arange(2.0, count)],
            "count": pd.array([None, *range(1, count)], "Int64"),
            "flag": np.arange(count) > 0,
        },
        index=pd.RangeIndex(2, 2 + count, name="line"),
    )


def csv_rows(frame):
    return list(csv.reader(io.StringIO(to_csv(frame).decode("utf-8-sig"))))


def test_no_text_in_a_csv_starts_a_formula(frame):
    header, *rows = csv_rows(frame)
    assert header == ["line", "'=2+2", "names", "level", "amount", "count", "flag"]
    assert rows[0] == ["2", "'=1+1", "'=1+1, age", "", "", "", "False"]
    assert rows[2] == ["4", "'-2+3", "'-2+3, age", "'-2+3", "-2.0", "2", "True"]
    assert [row[1].removeprefix("'") for row in rows] == FORMULAS
    assert all(row[1][0] == "'" for row in rows[:6])


def test_signed_numbers_held_as_text_are_left_alone():
    texts = ["-5", "+1.5e3", "-0,25", "-"]
    assert csv_rows(pd.DataFrame({"x": texts}, index=[7, 3, 5, 1])) == [[x] for x in ["x", *texts]]


def test_a_workbook_keeps_text_and_numbers_as_they_are(frame):
    content = to_xlsx(frame)
    sheet = zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    assert b"<f" not in sheet and b"hyperlink" not in sheet
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    header, *rows = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert header == ["line", *frame.columns]
    assert [row[1] for row in rows] == FORMULAS
    assert rows[0][3:] == ["", "", "", False]
    assert rows[2] == [4, "-2+3", "-2+3, age", "-2+3", -2, 2, True]


def test_what_a_sheet_would_cut_short_is_refused():
    for frame in (pd.DataFrame({"x": np.zeros(2**20)}), pd.DataFrame({"x": ["a" * 40_000]})):
        with pytest.raises(InputError, match="Choose CSV"):
            to_xlsx(frame)
