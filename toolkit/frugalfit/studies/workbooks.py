"""Excel workbooks, measured before they are unpacked."""

import io
import re
import zipfile
import zlib
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from frugalfit.errors import InputError
from frugalfit.studies import limits
from frugalfit.studies.cells import label_of
from frugalfit.studies.findings import Finding
from frugalfit.studies.layout import HEAD_ROWS, Grid, arrange, find_header
from frugalfit.studies.wording import named, quoted

_CHUNK = 2**22


def read_workbook(content: bytes, name: str) -> Grid:
    try:
        _check_size(content, name)
        rows, top, notes = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), name)
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is a damaged workbook ({error}). Save it again.") from None
    head = [[label_of(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    at = find_header(head, name)
    cells = np.array(rows[at + 1 :], dtype=object).reshape(-1, len(head[at]))
    body = pd.DataFrame(dict(enumerate(map(_column, cells.T))))
    first = top + at + 2
    body.index = pd.RangeIndex(first, first + len(body), name="row")
    grid = arrange(head[:at], head[at], body, name)
    return grid._replace(notes=(*notes, *grid.notes))


def _check_size(content: bytes, name: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise InputError(
                f"{name} is not an xlsx workbook. Unzip it, or save it as xlsx or CSV."
            )
        size = sum(part.file_size for part in archive.infolist())
        limits.check_bytes(size, limits.MAX_UPLOAD_BYTES, f"{name}, once unpacked,")
        for part in archive.infolist():
            if "worksheets/" in part.filename:
                _check_span(archive, part, name)


def _check_span(archive: zipfile.ZipFile, part: zipfile.ZipInfo, name: str) -> None:
    """A sheet is loaded as a full rectangle, so one far-off value could fill all memory."""
    height, letters, tail = 0, {b"A"}, b""
    with archive.open(part) as sheet:
        while chunk := sheet.read(_CHUNK):
            chunk, tail = tail + chunk, chunk[-200:]
            # A cell that closes at once is only formatted, and takes no room.
            if cells := re.findall(rb' r="([A-Z]{1,3})(\d{1,9})"[^>/]*>', chunk):
                letters.update(letter for letter, _ in cells)
                height = max(height, *(int(row) for _, row in cells))
    last = max(letters, key=lambda x: (len(x), x))
    if height * reduce(lambda n, x: 26 * n + x - 64, last, 0) > limits.MAX_SHEET_CELLS:
        raise InputError(
            f"A sheet of {name} reaches column {last.decode()} and row {height:,}, and the limit "
            f"is {limits.MAX_SHEET_CELLS:,} cells. Delete stray cells, or save the table as CSV."
        )


def _choose_sheet(book: CalamineWorkbook, name: str) -> tuple[list[Any], int, list[Finding]]:
    """The first visible sheet that is not much smaller than the largest, as a cover would be."""
    sizes = {}
    for entry in book.sheets_metadata:
        if entry.typ == SheetTypeEnum.WorkSheet and entry.visible == SheetVisibleEnum.Visible:
            sheet = book.get_sheet_by_name(entry.name, load_merged_cells=False)
            sizes[entry.name] = sheet.height * sheet.width
    if not any(sizes.values()):
        return [], 0, []
    chosen, *rivals = (title for title, size in sizes.items() if 4 * size >= max(sizes.values()))
    if sheet.name != chosen:
        sheet = book.get_sheet_by_name(chosen, load_merged_cells=False)
    notes = []
    if others := [title for title, size in sizes.items() if size and title != chosen]:
        finding = f"{name} has several sheets."
        action = (
            f"Read {quoted(chosen)}, not {named(others)}. To use another, save it as its own file."
        )
        notes.append(Finding("warning" if rivals else "note", "sheets", "", finding, action))
    return sheet.to_python(), (sheet.start or (0, 0))[0], notes


def _column(cells: np.ndarray) -> pd.Series:
    column = pd.Series(cells, dtype=object).mask(cells == "")
    if pd.api.types.infer_dtype(column) in ("floating", "integer", "mixed-integer-float"):
        return column.astype(float)
    return column.map(label_of, na_action="ignore").astype("str")
