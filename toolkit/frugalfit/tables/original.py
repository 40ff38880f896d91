"""A file's cells as they were written, so that they can be given back unchanged."""

import re
import zipfile
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import reduce
from typing import Any, NamedTuple
from xml.etree import ElementTree

import numpy as np
import pandas as pd

from frugalfit.tables.cells import label_of

_BUILT_IN = {
    **{1: "0", 2: "0.00", 3: "#,##0", 4: "#,##0.00", 9: "0%", 10: "0.00%", 11: "0.00E+00"},
    **{15: "d-mmm-yy", 16: "d-mmm", 17: "mmm-yy", 18: "h:mm AM/PM", 20: "h:mm", 21: "h:mm:ss"},
}
"""The number formats that a workbook gives by number alone, and that every locale shows alike."""
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*\]')


class Original(NamedTuple):
    """Every column, with or without a name. The columns of `cells` are labelled by position.

    For some of those positions, `formats` has each row's number format in a workbook, or ''.
    """

    names: Sequence[Any]
    cells: pd.DataFrame
    formats: Mapping[Any, Sequence[str] | np.ndarray] = {}

    @classmethod
    def of(cls, frame: pd.DataFrame) -> "Original":
        return cls(list(frame.columns), frame.set_axis(range(frame.shape[1]), axis="columns"))


def cell_formats(archive: zipfile.ZipFile, sheet: bytes) -> dict[tuple[int, int], str]:
    """The number format of each cell of a sheet's XML that has one, by row and column from 0."""
    try:
        styles = ElementTree.fromstring(archive.read("xl/styles.xml"))
    except (ElementTree.ParseError, KeyError):
        return {}
    known = {str(number): code for number, code in _BUILT_IN.items()}
    for entry in styles.iterfind("{*}numFmts/{*}numFmt"):
        known[entry.get("numFmtId", "")] = entry.get("formatCode", "")
    codes = {
        str(index).encode(): code
        for index, style in enumerate(styles.iterfind("{*}cellXfs/{*}xf"))
        if (code := known.get(style.get("numFmtId", "0"), "General")).lower() != "general"
    }
    if not codes:
        return {}
    cells = re.finditer(rb'<(?:\w+:)?c (?=[^<>]*?\bs="(\d+)")[^<>]*?\br="([A-Z]+)(\d+)"', sheet)
    return {
        (int(cell[3]) - 1, reduce(lambda n, x: 26 * n + x - 64, cell[2], 0) - 1): codes[cell[1]]
        for cell in cells
        if cell[1] in codes
    }


def is_percent(code: str) -> bool:
    """Whether a number format shows a fraction as a percentage."""
    return "%" in _LITERALS.sub("", code)


def displayed(cell: Any, code: str) -> str | None:
    """A workbook's cell as text, with its format's percent sign or zeros. No digit is lost."""
    if pd.isna(cell) is True:
        return None
    if isinstance(cell, bool) or not isinstance(cell, int | float):
        return label_of(cell)
    if "%" in code and is_percent(code):
        return f"{Decimal(f'{cell:.15g}').scaleb(2):f}%"
    if zeros := re.fullmatch(r"(0+)(?:\.(0+))?", code):
        padded = f"{cell:0{len(code) + (cell < 0)}.{len(zeros[2] or '')}f}"
        return padded if float(padded) == cell else label_of(cell)
    return label_of(cell)
