"""Tables for a spreadsheet, in which text stays text and numbers stay numbers."""

import csv
import io
import re
from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.tables.table import Table

# Excel's limits.
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_LENGTH = 32_767

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_SIGNED_NUMBER = re.compile(r"\s*[+-][0-9.,]*([eE][+-]?[0-9]+)?\s*")


def to_csv(frame: pd.DataFrame) -> bytes:
    """Write a table as CSV that is safe to open in a spreadsheet.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table. Its index is written only if it has a name.

    Returns
    -------
    bytes
        UTF-8, with the byte order mark that Excel needs. Text that would run as a formula has a
        leading apostrophe.
    """
    plain = _plain_cells(frame, _escape_formula)
    return plain.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC).encode("utf-8-sig")


def to_xlsx(frame: pd.DataFrame) -> bytes:
    """Write a table as a workbook of one sheet, in which no text becomes a formula or a link.

    Parameters
    ----------
    frame : pandas.DataFrame
        The table. Its index is written only if it has a name.

    Returns
    -------
    bytes
        The content of an .xlsx file.
    """
    import xlsxwriter

    plain = _plain_cells(frame, _check_cell_length)
    if len(plain) >= _SHEET_ROWS or plain.shape[1] > _SHEET_COLUMNS:
        raise InputError(
            f"A sheet cannot hold {len(plain):,} rows of {plain.shape[1]:,} columns. Choose CSV."
        )
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        sheet.freeze_panes(1, 0)
        for position, (name, column) in enumerate(plain.items()):
            sheet.set_column(position, position, min(max(len(str(name)) + 2, 12), 40))
            sheet.write_string(0, position, name, bold)
            cells = column.astype(object).where(column.notna(), None).tolist()
            for row, cell in enumerate(cells, 1):
                # The general `write` would make formulas and links of some text.
                if isinstance(cell, bool | np.bool_):
                    sheet.write_boolean(row, position, cell)
                elif isinstance(cell, str) or cell in (np.inf, -np.inf):
                    sheet.write_string(row, position, str(cell))
                elif cell is not None:
                    sheet.write_number(row, position, cell)
    return content.getvalue()


def _plain_cells(frame: pd.DataFrame, guard: Callable[[str], str]) -> pd.DataFrame:
    """Reduce a table to numbers, blanks and text, with all the text passed through `guard`."""

    def cell(value: Any) -> Any:
        return value if isinstance(value, Number | np.bool_) else guard(_text(value))

    named = any(name is not None for name in frame.index.names)
    frame = frame.reset_index(drop=not named, allow_duplicates=True)
    columns = {}
    for position, (_, column) in enumerate(frame.items()):
        if column.dtype == "str":
            column = column.astype("category")  # so that each distinct text is guarded once
        if column.dtype.kind not in "biuf":
            column = column.map(cell, na_action="ignore").astype(object)
        columns[position] = column
    names = [guard(_text(name)) for name in frame.columns]
    return pd.DataFrame(columns, copy=False).set_axis(names, axis="columns")


def _text(value: Any) -> str:
    return ", ".join(map(str, value)) if isinstance(value, tuple | list) else str(value)


def _escape_formula(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def _check_cell_length(text: str) -> str:
    if len(text) > _CELL_LENGTH:
        raise InputError(f"A sheet's cell cannot hold {len(text):,} characters. Choose CSV.")
    return text


# A leading zero or a 16th digit marks a code, which a number would not keep.
_PLAIN_NUMBER = r"-?(0|[1-9]\d{0,14})(\.\d+)?"


def predictions_csv(cases: Table, predictions: pd.DataFrame) -> bytes:
    """The table as it was written, followed by the columns that `Rule.predict` gave for it."""
    return to_csv(_joined(cases.frame, predictions))


def predictions_xlsx(cases: Table, predictions: pd.DataFrame) -> bytes:
    """As `predictions_csv`. The numbers of a text file become a workbook's numbers."""
    frame = cases.frame.copy(deep=False)
    for name, column in cases.frame.items():
        # Between semicolons, 1.250 may well be a thousand and more.
        is_text = column.dtype == "str" and cases.delimiter not in ("", ";")
        if is_text and column.dropna().str.fullmatch(_PLAIN_NUMBER).all():
            frame[name] = column.astype(float)
    return to_xlsx(_joined(frame, predictions))


def _joined(cases: pd.DataFrame, predictions: pd.DataFrame) -> pd.DataFrame:
    """Append the predictions. A name that is taken gets a prefix, as in `predicted_risk`."""
    frame = cases.reset_index(drop=True)
    for name, column in predictions.items():
        while name in frame.columns:
            name = f"predicted_{name}"
        frame[name] = column.array
    return frame
