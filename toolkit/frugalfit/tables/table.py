"""A table as it was given, before any column has a role."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.errors import InputError
from frugalfit.tables import limits
from frugalfit.tables.cells import distinct_texts, frame_of, label_of, matches, read_labels
from frugalfit.tables.codes import NO_CODES, Codes
from frugalfit.tables.disk import FilePath, read_bytes, split_sheet
from frugalfit.tables.findings import Finding
from frugalfit.tables.header import ParsedFile, check_unique
from frugalfit.tables.numerals import (
    Notation,
    NumberError,
    Numbers,
    decimal_marks,
    notation,
    read_numbers,
)
from frugalfit.tables.original import Original
from frugalfit.wording import counted, find_name, located, named, quoted

_HIDDEN_ROWS = "hidden rows"


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """A table's cells as written, with what is needed to parse them and to point to a faulty one.

    For a file, the index of `frame` holds the line or row numbers. `format_1` marks the table of
    work saved in that format. A study reads it as it did then, so that its ranking still holds.
    `original` and `hidden` are as in `ParsedFile`, for a table that was read to be given back.
    `confirmed_units` names the columns that the user has confirmed to be in a study's units.
    `unfiltered` is the table that `visible` made this one from, with its hidden rows.
    """

    frame: pd.DataFrame
    file_name: str = ""
    notes: tuple[Finding, ...] = ()
    delimiter: str = ""
    format_1: bool = False
    original: Original | None = field(default=None, kw_only=True)
    hidden: tuple[int, ...] = field(default=(), kw_only=True)
    confirmed_units: tuple[str, ...] = field(default=(), kw_only=True)
    unfiltered: "Table | None" = field(default=None, kw_only=True)

    def __len__(self) -> int:
        return len(self.frame)

    def __repr__(self) -> str:
        return f"<Table {quoted(self.name)}: {len(self):,} rows, {len(self.columns):,} columns>"

    @property
    def name(self) -> str:
        return self.file_name or "the table"

    @cached_property
    def columns(self) -> tuple[str, ...]:
        return tuple(self.frame.columns.tolist())

    def take(self, rows: np.ndarray) -> "Table":
        return replace(self, frame=self.frame.take(rows), original=None, unfiltered=None)

    def visible(self) -> "Table":
        """This table without the rows that its workbook hides, and with a warning about them."""
        if not self.hidden:
            return self
        is_hidden = self.frame.index.isin(self.hidden)
        rows = np.flatnonzero(is_hidden)
        if is_hidden.all():
            raise InputError(f"{self.name} hides all its rows. Unhide them, or clear the filter.")
        warning = Finding(
            "warning",
            _HIDDEN_ROWS,
            "",
            f"{self.name} hides or filters out {counted(rows.size, 'row')}: {self.place(rows)}.",
            "Left out. To use them, unhide them or clear the filter.",
        )
        shown = self.take(np.flatnonzero(~is_hidden))
        whole = replace(self, original=None, hidden=())
        return replace(shown, notes=(*self.notes, warning), hidden=(), unfiltered=whole)

    @property
    def hidden_note(self) -> str:
        """What `visible` left out, in words, or ''."""
        return " ".join(f"{x.finding} {x.action}" for x in self.notes if x.kind == _HIDDEN_ROWS)

    def column(self, name: str) -> pd.Series:
        """The column with this name, in any letter case and with spaces for underscores."""
        return self.frame[name if name in self.frame.columns else find_name(name, self.columns)]

    def decoded(self, name: str, codes: Codes) -> "Table":
        """This table with one column's codes replaced by what they stand for."""
        if codes == NO_CODES:
            return self
        column = self.column(name)
        frame = self.frame.copy(deep=False)
        frame[column.name] = codes.decoded(column).array
        return replace(self, frame=frame)

    def place(self, rows: np.ndarray | list[int]) -> str:
        """Where these rows are, as the user would look them up: 'lines 4 and 9'."""
        index = self.frame.index[rows]
        return located(index if self.file_name else index.to_flat_index().rename("row"))

    def labels(self, name: str, keep_na: bool | None = None) -> pd.Categorical:
        return read_labels(self.column(name), keep_na)

    def numbers(self, name: str) -> np.ndarray:
        return self.read_numbers(name).values

    def read_numbers(
        self, name: str, other_fix: str = "", row_names: Sequence[object] = ()
    ) -> Numbers:
        """Parse a column as numbers. A refusal also gives `other_fix` and the `row_names`."""
        column = self.column(name)
        try:
            return read_numbers(column, self.usual_mark)
        except NumberError as fault:
            values = dict.fromkeys(map(label_of, column.iloc[fault.rows[:3]]))
            owners = [row_names[x] for x in fault.rows[:3] if row_names and row_names[x]]
            subject = quoted(name) + (f" of {named(owners)}" if owners else "")
            place = f"{self.place(fault.rows)} of {self.name}"
            raise InputError(
                f"{subject} is {named(values)} on {place}, {fault} {other_fix}".strip()
            ) from None

    def notation(self, name: str) -> Notation:
        """How the numbers of a column are written."""
        if name not in self._notations:
            self._notations[name] = notation(self.column(name), self.usual_mark)
        return self._notations[name]

    @cached_property
    def _notations(self) -> dict[str, Notation]:
        return {}

    def usual_mark(self, seen: str) -> str:
        """The decimal mark that the other columns or the delimiter point to, or '' if none."""
        if len(self._marks) == 1:
            return next(iter(self._marks))
        # Spreadsheets separate with semicolons where the comma is the decimal mark.
        expected = "," if self.delimiter == ";" else "."
        return seen if seen == expected else ""

    @cached_property
    def _marks(self) -> set[str]:
        """The decimal marks in the first rows of the columns that hold only numbers."""
        marks = set()
        for _, column in self.frame.iloc[:500].items():
            if column.dtype.kind == "O":
                texts = distinct_texts(column)[1]
                if matches(texts, r"\PL*\d\PL*").all():
                    marks |= decimal_marks(texts)
        return marks


class ArrowStream(Protocol):
    """A table of another library, such as Polars, that can pass its columns to Arrow."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


TableSource: TypeAlias = Table | pd.DataFrame | ArrowStream | FilePath


def read_table(
    source: TableSource | bytes,
    name: str = "the upload",
    sheets: Sequence[str] = (),
    *,
    keep_original: bool = False,
) -> Table:
    """Read a DataFrame, or a CSV, TSV, xlsx or Parquet file from its path or its bytes.

    A path or name such as "book.xlsx#Prices" chooses a sheet. Otherwise one that is named as in
    `sheets` is preferred. The result can be given wherever a table is asked for, and is not read
    again. `keep_original` is for cases that are scored and given back: it keeps a file's cells
    as written, and the rows that a workbook hides.
    """
    if isinstance(source, Table):
        return source if keep_original else source.visible()
    if isinstance(source, pd.DataFrame):
        names = [str(column) for column in source.columns]
        check_unique(names, "the table")
        return Table(source.set_axis(names, axis="columns"))
    if isinstance(source, bytes):
        limits.check_bytes(len(source), limits.MAX_UPLOAD_BYTES, name)
    elif isinstance(source, str | PathLike):
        name = Path(source).name
        source = read_bytes(split_sheet(source)[0])
    elif hasattr(source, "__arrow_c_stream__") and hasattr(source, "columns"):
        columns = pa.table(source)
        check_unique(columns.column_names, "the table")
        return read_table(frame_of(columns))
    else:
        one_case = " For one case, use pd.DataFrame([case])." * isinstance(source, dict | pd.Series)
        raise InputError(
            f"A {type(source).__name__} is not a table. Give a pandas or Polars DataFrame, or the "
            f"path of a CSV, TSV, xlsx or Parquet file.{one_case}"
        )
    grid = _read_file(source, name, sheets)
    if grid.frame.empty:
        raise InputError(f"{name} has column names but no rows. Export it again with its data.")
    table = Table(grid.frame, name, grid.notes, grid.delimiter, hidden=grid.hidden)
    if not keep_original:
        return table.visible()
    notes = tuple(note for note in grid.notes if note.kind != "unnamed column")
    return replace(table, notes=notes, original=grid.original)


def _read_file(content: bytes, name: str, sheets: Sequence[str]) -> ParsedFile:
    # Each reader's library loads only when a file of its kind arrives.
    if content.startswith(b"PK\x03\x04"):
        from frugalfit.tables.workbooks import read_workbook

        return read_workbook(content, name, sheets)
    if content.startswith(b"PAR1\x15"):
        from frugalfit.tables.parquet import read_parquet as read
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        raise InputError(
            f"{name} is an old or password-protected workbook. Save it as xlsx or CSV, with no "
            "password."
        )
    else:
        from frugalfit.tables.delimited import read_delimited as read
    return read(content, name)
