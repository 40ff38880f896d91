"""Tables for a spreadsheet, in which text stays text and numbers stay numbers."""

import datetime
import io
import math
import re
from collections.abc import Callable, Collection
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from frugalfit.errors import InputError
from frugalfit.tables.cells import label_of, matches, text_array
from frugalfit.tables.original import Original, displayed
from frugalfit.tables.table import Table
from frugalfit.wording import find_name

# Excel's limits.
_SHEET_ROWS = 1_048_576
_SHEET_COLUMNS = 16_384
_CELL_LENGTH = 32_767
_DIGITS = 15

_FORMULA = r"(?s)(?:[\t\r]|[\s\pZ\x0b\x1c-\x1f\x85]*[=+\-@\x{ff1d}\x{ff0b}\x{ff0d}\x{ff20}]).*"
_SIGNED_NUMBER = r"\s*[+-][$€£]?[0-9.,]*(?:[eE][+-]?[0-9]+)? ?[%€]?\s*"
# A spreadsheet may split at any of these, whichever the file was written with.
_NEEDS_QUOTES = r'[",;\t|\r\n]|^ | $'
# A leading zero marks a code, which a number would not keep.
_PLAIN_NUMBER = r"-?(?:0|[1-9]\d*)(?:\.\d+)?"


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
    return _csv(_with_index(frame))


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
    return _xlsx(_with_index(frame))


def as_written(cases: Table, rows: np.ndarray | slice = slice(None)) -> Original:
    """Some rows of a table, with its numbers as the text that its file shows."""
    original = cases.original or Original.of(cases.frame)
    cells = original.cells.iloc[rows]
    for position, column in cells.items():
        if position in original.formats or column.dtype == object:
            formats = np.array(original.formats.get(position, [""] * len(cases)), object)[rows]
            texts = map(displayed, column.tolist(), formats)
            cells[position] = pd.array(list(texts), dtype="str")
        elif column.dtype.kind == "f":
            cells[position] = _texts(column).to_pandas().array
    return Original(original.names, cells)


def predictions_csv(cases: Table, predictions: pd.DataFrame) -> bytes:
    """The table as it was written, followed by the columns that `Policy.predict` gave for it."""
    return _csv(_joined(as_written(cases), predictions))


def predictions_xlsx(
    cases: Table, predictions: pd.DataFrame, measured: Collection[str] = ()
) -> bytes:
    """As `predictions_csv`. A text file's column becomes numbers only if that changes no cell.

    The `measured` columns are known to be no codes, so their 9.50 is a number with two decimals.
    """
    original = cases.original or Original.of(cases.frame)
    cells = original.cells.copy(deep=False)
    formats = dict(original.formats)
    for name, (position, column) in zip(original.names, original.cells.items(), strict=True):
        if column.dtype != "str" or not cases.delimiter:
            continue
        texts = column.dropna()
        is_plain = texts.str.fullmatch(_PLAIN_NUMBER) & (texts.str.count(r"\d") <= _DIGITS)
        decimals = column.str.replace(r"^[^.]*\.?", "", regex=True).fillna("")
        # Between semicolons or tabs, 1.250 may well be a thousand and more.
        if not is_plain.all() or (cases.delimiter != "," and (decimals.str.len() == 3).any()):
            continue
        if not (decimals.str.endswith("0").any() or (texts == "-0").any()):
            cells[position] = column.astype(float)
        elif find_name(name, list(measured)):
            cells[position] = column.astype(float)
            formats[position] = [f"0.{'0' * n}" if n else "" for n in decimals.str.len()]
    return _xlsx(_joined(Original(original.names, cells, formats), predictions))


def _with_index(frame: pd.DataFrame) -> Original:
    named = any(name is not None for name in frame.index.names)
    return Original.of(frame.reset_index(drop=not named, allow_duplicates=True))


def _joined(cases: Original, predictions: pd.DataFrame) -> Original:
    """Append the predictions. A name that is taken gets a prefix, as in `predicted_risk`."""
    names = list(cases.names)
    cells = cases.cells.copy(deep=False)
    for name, column in predictions.items():
        while name in names:
            name = f"predicted_{name}"
        cells[max(map(int, cells.columns), default=0) + 1] = column.array
        names.append(str(name))
    return cases._replace(names=names, cells=cells)


def _csv(table: Original) -> bytes:
    header = ",".join(_fields(pa.array(map(_text, table.names), pa.large_string())).to_pylist())
    columns = []
    for _, column in table.cells.items():
        if column.dtype.kind == "f":  # 2.0 keeps its point, so that it is read back as a float
            texts = pc.replace_substring_regex(_texts(column), r"^(-?\d+)$", r"\1.0")
            columns.append(texts.fill_null(""))
        else:
            columns.append(_fields(_texts(column)))
    lines = []
    if columns:
        comma = pa.scalar(",", pa.large_string())
        lines = pc.binary_join_element_wise(*columns, comma).to_pylist()
    # An empty line would be skipped, and its row lost.
    return "\n".join([header, *(line or '""' for line in lines), ""]).encode("utf-8-sig")


def _texts(column: pd.Series) -> pa.Array:
    """Each cell's text, or null for a blank."""
    if column.dtype.kind not in "iuf" and column.dtype != "str":
        column = column.astype(object).map(_text, na_action="ignore").astype("str")
    return text_array(column)


def _fields(texts: pa.Array) -> pa.Array:
    """Texts as CSV fields: none starts a formula, and only those that need quotes have them."""
    texts = texts.fill_null("")
    if matches(texts, r"-?[\d.]*").all():  # one pass, where the rest takes three
        return texts
    if (runs := matches(texts, _FORMULA)).any():
        runs = runs & ~matches(texts, _SIGNED_NUMBER)
        texts = pc.if_else(runs, pc.utf8_replace_slice(texts, 0, 0, "'"), texts)
    if pc.any(splits := pc.match_substring_regex(texts, _NEEDS_QUOTES)).as_py():
        doubled = pc.replace_substring(texts, '"', '""')
        quote, nothing = (pa.scalar(x, texts.type) for x in ('"', ""))
        texts = pc.if_else(
            splits, pc.binary_join_element_wise(quote, doubled, quote, nothing), texts
        )
    return texts


def _text(value: Any) -> str:
    if isinstance(value, tuple | list | np.ndarray):
        return ", ".join(map(str, value))
    return label_of(value) if isinstance(value, bytes) else str(value)


def _xlsx(table: Original) -> bytes:
    import xlsxwriter

    rows, width = table.cells.shape
    if rows >= _SHEET_ROWS or width > _SHEET_COLUMNS:
        raise InputError(f"A sheet cannot hold {rows:,} rows of {width:,} columns. Choose CSV.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        style = cache(lambda code: book.add_format({"num_format": code}) if code else None)
        sheet.freeze_panes(1, 0)
        for place, (position, column) in enumerate(table.cells.items()):
            name = _fitting(_text(table.names[place]))
            is_wide = column.dtype.kind == "M" or position in table.formats
            sheet.set_column(place, place, min(max(len(name) + 2, 19 if is_wide else 12), 40))
            sheet.write_string(0, place, name, bold)
            if column.dtype.kind == "f":
                # By way of its text, or a float32 of 0.1 would become 0.10000000149.
                column = _texts(column).to_pandas().astype(float)
            cells = column.astype(object).where(column.notna(), None).tolist()
            formats = table.formats.get(position, [""] * rows)
            for row, (cell, code) in enumerate(zip(cells, formats, strict=True), 1):
                if cell is not None:
                    _write_cell(sheet, (row, place), cell, code, style)
    return content.getvalue()


def _write_cell(
    sheet: Any, place: tuple[int, int], cell: Any, code: str, style: Callable[[str], Any]
) -> None:
    """Write a cell by its type. The general `write` would make formulas and links of some text."""
    if isinstance(cell, str):
        sheet.write_string(*place, _fitting(cell))
    elif isinstance(cell, bool | np.bool_):
        sheet.write_boolean(*place, cell)
    elif _is_exact(cell):
        if not code and isinstance(cell, Decimal) and "." in str(cell):
            code = re.sub(r"\d", "0", f"0.{str(cell).partition('.')[2]}")
        elif not code and abs(cell) >= 1e11 and cell == int(cell):
            code = "0"  # or an identifier would be shown as 1.23E+11
        sheet.write_number(*place, cell, style(code))
    elif usual := _time_format(cell):
        sheet.write_datetime(*place, cell, style(code or usual))
    else:
        sheet.write_string(*place, _fitting(_text(cell)))


def _is_exact(cell: Any) -> bool:
    """Whether a cell is a number that a sheet can hold with all its digits."""
    if isinstance(cell, float):
        return math.isfinite(cell)
    if isinstance(cell, Decimal):
        return cell.is_finite() and len(cell.as_tuple().digits) <= _DIGITS
    return abs(int(cell)) < 10**_DIGITS if isinstance(cell, Integral) else isinstance(cell, Real)


def _time_format(cell: Any) -> str:
    """The format for a date or time, or '' if the cell is none that a sheet can hold."""
    if getattr(cell, "tzinfo", None) or getattr(cell, "year", 1900) < 1900:
        return ""
    if isinstance(cell, datetime.datetime) and cell.time() != datetime.time():
        return "yyyy-mm-dd hh:mm:ss"
    kinds = {
        datetime.date: "yyyy-mm-dd",
        datetime.time: "hh:mm:ss",
        datetime.timedelta: "[h]:mm:ss",
    }
    return next((code for kind, code in kinds.items() if isinstance(cell, kind)), "")


def _fitting(text: str) -> str:
    if len(text) > _CELL_LENGTH:
        raise InputError(f"A sheet's cell cannot hold {len(text):,} characters. Choose CSV.")
    return text
