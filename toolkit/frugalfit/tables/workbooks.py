"""Excel workbooks. Their size is checked before they are unpacked."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from xml.etree import ElementTree

import numpy as np
import pandas as pd
from python_calamine import (
    CalamineError,
    CalamineSheet,
    CalamineWorkbook,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from frugalfit.errors import InputError
from frugalfit.tables import limits
from frugalfit.tables.cells import label_of
from frugalfit.tables.disk import split_sheet
from frugalfit.tables.findings import Finding
from frugalfit.tables.header import HEAD_ROWS, ParsedFile, find_header, name_columns
from frugalfit.tables.original import Original, cell_formats, displayed, is_percent
from frugalfit.wording import find_name, named, quoted, suggestion

_CHUNK = 2**22
_Choice = tuple[CalamineSheet, list[Finding]]


def read_workbook(content: bytes, name: str, preferred: Sequence[str] = ()) -> ParsedFile:
    """Read the sheet that `name` gives after a '#', or a `preferred` one, or the default one."""
    file, wanted = split_sheet(name)
    with _opened(content, name) as (book, archive):
        for part in archive.infolist():
            if "worksheets/" in part.filename:
                _check_span(archive, part, name)
        wanted = wanted or preferred_sheet(_visible(book), preferred)
        sheet, notes = (
            _named_sheet(book, str(file), wanted) if wanted else _default_sheet(book, name)
        )
        rows = sheet.to_python()
        top, left = sheet.start or (0, 0)
        xml = _sheet_xml(archive, sheet.name)
        styled = cell_formats(archive, xml)
    head = [[label_of(cell) for cell in row] for row in rows[:HEAD_ROWS]]
    at = find_header(head, name)
    cells = np.array(rows[at + 1 :], dtype=object).reshape(-1, len(head[at]))
    first = top + at + 2
    formats = np.full(cells.shape, "", object)
    for (row, column), code in styled.items():
        if 0 <= row + 1 - first < len(cells) and 0 <= column - left < cells.shape[1]:
            formats[row + 1 - first, column - left] = code
    body = pd.DataFrame(dict(enumerate(map(_column, cells.T, formats.T))))
    body.index = pd.RangeIndex(first, first + len(body), name="row")
    grid = name_columns(head[:at], head[at], body, name)
    hidden = grid.frame.index.intersection(pd.Index(_hidden_rows(xml), dtype=int))
    original = grid.original and _with_types(grid.original, cells, formats, first)
    return grid._replace(notes=(*notes, *grid.notes), original=original, hidden=tuple(hidden))


def _with_types(kept: Original, cells: np.ndarray, formats: np.ndarray, first: int) -> Original:
    """The same rows and columns, with the sheet's own numbers, dates and formats."""
    rows = kept.cells.index.to_numpy() - first
    places = [int(place) for place in kept.cells.columns]
    typed = cells[np.ix_(rows, places)]
    typed[typed == ""] = None
    codes = {place: formats[rows, place] for place in places if formats[:, place].any()}
    return Original(kept.names, pd.DataFrame(typed, columns=places, dtype=object), codes)


def _sheet_xml(archive: zipfile.ZipFile, title: str) -> bytes:
    """A sheet's XML, for what calamine does not report."""
    try:
        sheets = ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        about = next(sheet.attrib for sheet in sheets if sheet.get("name") == title)
        link = next(value for key, value in about.items() if key.endswith("}id"))
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        part = next(x.attrib["Target"] for x in links if x.get("Id") == link)
        return archive.read(part[1:] if part.startswith("/") else f"xl/{part}")
    except (ElementTree.ParseError, KeyError, StopIteration):
        return b""  # The cells were read, so an unusual layout is no reason to refuse them.


def preferred_sheet(titles: Sequence[str], preferred: Sequence[str]) -> str:
    """The title of the first sheet in `preferred` that is among these, or ''."""
    return next(filter(None, (find_name(wanted, titles) for wanted in preferred)), "")


def _hidden_rows(xml: bytes) -> list[int]:
    """The numbers of a sheet's rows that are hidden, whether by hand or by a filter."""
    tags = re.findall(rb'<(?:\w+:)?row [^<>]*hidden="(?:1|true)"[^<>]*>', xml)
    return [int(found[1]) for tag in tags if (found := re.search(rb' r="(\d{1,9})"', tag))]


def sheet_names(content: bytes, name: str) -> list[str]:
    """The names of a workbook's visible sheets."""
    with _opened(content, name) as (book, _):
        return _visible(book)


@contextmanager
def _opened(content: bytes, name: str) -> Iterator[tuple[CalamineWorkbook, zipfile.ZipFile]]:
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            if "xl/workbook.xml" not in archive.namelist():
                raise InputError(
                    f"{name} is not an xlsx workbook. Unzip it, or save it as xlsx or CSV."
                )
            size = sum(part.file_size for part in archive.infolist())
            limits.check_bytes(size, limits.MAX_UPLOAD_BYTES, f"{name}, once unpacked,")
            yield CalamineWorkbook.from_filelike(io.BytesIO(content)), archive
    except (CalamineError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise InputError(f"{name} is a damaged workbook ({error}). Save it again.") from None


def _check_span(archive: zipfile.ZipFile, part: zipfile.ZipInfo, name: str) -> None:
    """Refuse a sheet with a far-off value: it is loaded as a rectangle, and could fill memory."""
    height = 0
    letters = {b"A"}
    tail = b""
    with archive.open(part) as sheet:
        while chunk := sheet.read(_CHUNK):
            chunk = tail + chunk
            tail = chunk[-200:]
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


def _visible(book: CalamineWorkbook) -> list[str]:
    shown = (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible)
    return [entry.name for entry in book.sheets_metadata if (entry.typ, entry.visible) == shown]


def _named_sheet(book: CalamineWorkbook, name: str, wanted: str) -> _Choice:
    if (title := find_name(wanted, book.sheet_names)) is None:
        raise InputError(
            f"{name} has no sheet {quoted(wanted)}. {suggestion(wanted, _visible(book))}"
        )
    return book.get_sheet_by_name(title, load_merged_cells=False), []


def _default_sheet(book: CalamineWorkbook, name: str) -> _Choice:
    """The first visible sheet of at least a quarter the largest's size, which skips a cover."""
    sizes = {}
    for title in _visible(book):
        sheet = book.get_sheet_by_name(title, load_merged_cells=False)
        sizes[title] = sheet.height * sheet.width
    if not sizes:
        raise InputError(f"{name} has no visible sheet. Unhide one, and save it again.")
    chosen, *rivals = (title for title, size in sizes.items() if 4 * size >= max(sizes.values()))
    if sheet.name != chosen:
        sheet = book.get_sheet_by_name(chosen, load_merged_cells=False)
    notes = []
    if others := [title for title, size in sizes.items() if size and title != chosen]:
        finding = f"{name} has several sheets."
        action = (
            f"Read {quoted(chosen)}, not {named(others)}. To choose a sheet, end the path as in "
            f"{name}#{others[0]}."
        )
        notes.append(Finding("warning" if rivals else "note", "sheets", "", finding, action))
    return sheet, notes


def _column(cells: np.ndarray, formats: np.ndarray) -> pd.Series:
    # A sheet holds 87% as 0.87. It is read as it is shown.
    if percents := set(filter(is_percent, set(formats))):
        pairs = zip(cells, formats, strict=True)
        cells = np.array(
            [displayed(x, code) if code in percents else x for x, code in pairs], object
        )
    column = pd.Series(cells, dtype=object).mask(cells == "")
    if pd.api.types.infer_dtype(column) in ("floating", "integer", "mixed-integer-float"):
        return column.astype(float)
    return column.map(label_of, na_action="ignore").astype("str")
