"""One variable of new cases, read as the study read it, with a reason for each unusable cell."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.decisions.cases.readings import Reading
from frugalfit.studies.codings import Category, Coding
from frugalfit.tables.cells import distinct_texts, mark_missing
from frugalfit.tables.numerals import (
    NO_NUMBER,
    NO_RESULT,
    NumberError,
    decimal_marks,
    read_numbers,
    unclear_marks,
    units_of,
)
from frugalfit.tables.table import Table
from frugalfit.wording import named, quoted


class CaseColumn(NamedTuple):
    """A variable's `values`, its unusable `rows`, and a reason for each of those.

    In such a row a number is blank, and a category has its commonest level. `numbers` still holds
    the implausible values, and is None for a category.
    """

    values: np.ndarray | pd.Categorical
    rows: np.ndarray
    reasons: np.ndarray
    numbers: np.ndarray | None = None

    @property
    def blank(self) -> np.ndarray:
        """Which rows had no value at all."""
        blank = np.array(pd.isna(self.values))
        blank[self.rows] = False
        return blank


def read_column(table: Table, coding: Coding, reading: Reading | None) -> CaseColumn:
    """Read a variable's cells. A rule of format 1 has no `reading`."""
    if isinstance(coding, Category):
        return _read_levels(table, coding)
    table = table.decoded(coding.name, coding.codes)
    numbers, rows, reasons = _read_numbers(table, coding.name, reading)
    if reading is None:
        return CaseColumn(numbers, rows, reasons, numbers)
    wrong = ~(reading.allows(numbers) | np.isnan(numbers))
    distinct, which = np.unique(numbers[wrong], return_inverse=True)
    objections = [
        f"{quoted(coding.name)} is {reading.amount(x)}, {reading.objection(x)}"
        for x in distinct.tolist()
    ]
    return CaseColumn(
        np.where(wrong, np.nan, numbers),
        np.append(rows, np.flatnonzero(wrong)),
        np.append(reasons, np.array(objections, object)[which]),
        numbers,
    )


def _read_levels(table: Table, coding: Category) -> CaseColumn:
    labels = coding.labels(table)
    given = labels.categories.tolist()
    found = np.array([*coding.indexes(given), -1])[labels.codes]
    rows = np.flatnonzero((found < 0) & (labels.codes >= 0))
    ending = f"which the model has never seen: it knows {named(coding.levels, 20)}"
    reasons = np.array([f"{quoted(coding.name)} is {quoted(x)}, {ending}" for x in given], object)
    found[rows] = coding.levels.index(coding.commonest)
    values = pd.Categorical.from_codes(found, pd.Index(coding.levels, dtype="str"), validate=False)
    return CaseColumn(values, rows, reasons[labels.codes[rows]])


def _read_numbers(
    table: Table, name: str, reading: Reading | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's number, the rows that cannot be read, and why not."""
    column = table.column(name)
    if column.dtype.kind in "biuf":
        values, faults = _parsed(column)
        rows = np.flatnonzero(faults.astype(bool))
        cells = zip(column.iloc[rows].tolist(), faults[rows], strict=True)
        reasons = [f"{quoted(name)} is {quoted(cell)}, {fault}" for cell, fault in cells]
        return values, rows, np.array(reasons, object)
    codes, texts = mark_missing(NO_NUMBER + NO_RESULT, *distinct_texts(column))
    values, faults = _from_texts(texts, table, reading)
    wrong = faults.astype(bool)
    for index, text in zip(np.flatnonzero(wrong), texts.filter(wrong).to_pylist(), strict=True):
        faults[index] = f"{quoted(name)} is {quoted(text)}, {faults[index]}"
    values[wrong] = np.nan
    rows = np.flatnonzero(np.append(wrong, False)[codes])
    return np.append(values, np.nan)[codes], rows, faults[codes[rows]]


def _parsed(cells: pd.Series) -> tuple[np.ndarray, np.ndarray]:
    """Each cell's number, taking a lone mark as a decimal mark, and its fault or None."""
    values = np.full(len(cells), np.nan)
    faults = np.full(len(cells), None, object)
    rest: slice | np.ndarray = slice(None)
    while True:
        try:
            values[rest] = read_numbers(cells.iloc[rest], lambda seen: seen).values
            return values, faults
        except NumberError as fault:
            rest = np.arange(len(cells))[rest]
            faults[rest[fault.rows]] = str(fault).partition(". ")[0]
            rest = np.delete(rest, fault.rows)


def _from_texts(
    texts: pa.Array, table: Table, reading: Reading | None
) -> tuple[np.ndarray, np.ndarray]:
    """As `_parsed`, but settling what 2.600 and 13% mean from what the study's values were."""
    values = np.full(len(texts), np.nan)
    faults = np.full(len(texts), None, object)
    units = units_of(texts)
    marks = unclear_marks(texts)
    # Cells that are written alike are parsed together, so that one style cannot spoil another.
    for unit in np.unique(units).tolist():
        for mark in ("", ".", ","):
            if (alike := (units == unit) & (marks == mark)).any():
                values[alike], faults[alike] = _parsed(texts.filter(alike).to_pandas())

    def choose(cells: np.ndarray, other: np.ndarray, preferred: int | None) -> None:
        choices = values[cells], other
        chosen = _likelier(choices, preferred, reading or Reading())
        if chosen is None:
            pairs = zip(*choices, strict=True)
            faults[cells] = [f"which could mean {a:.12g} or {b:.12g}" for a, b in pairs]
        else:
            values[cells] = choices[chosen]

    for mark in ".,":
        if (cells := (marks == mark) & ~np.isnan(values)).any():
            expected = _expected_mark(texts.filter(marks == ""), mark, table, reading)
            preferred = int(expected != mark) if expected else None
            choose(cells, (1000 * values[cells]).round(), preferred)
    if (cells := (units == "%") & ~np.isnan(values)).any():
        if reading is None:
            values[cells] /= 100
        elif reading.unit != "%" and 0 < reading.size <= 1:
            choose(cells, values[cells] / 100, None)
    is_number = ~np.isnan(values)
    kinds = set(np.unique(units[is_number]).tolist())
    if reading and reading.unit:
        foreign = is_number & (units != "") & (units != reading.unit)
        faults[foreign] = f"but the study's values are in {quoted(reading.unit)}"
    elif len(kinds - {""}) > 1 or (reading is None and kinds == {"", "%"}):
        # Without a reading, nothing says which of 13 and 13% is on the rule's scale.
        doubtful = is_number & ((units != "") | (reading is None))
        faults[doubtful] = "but its column has more than one unit"
    return values, faults


def _expected_mark(clear: pa.Array, seen: str, table: Table, reading: Reading | None) -> str:
    """The decimal mark to assume in cells such as 2.600, or '' if there is none to go by."""
    if len(proven := decimal_marks(clear)) == 1:
        return proven.pop()
    return (reading and reading.decimal_mark) or table.usual_mark(seen)


def _likelier(
    choices: tuple[np.ndarray, np.ndarray], preferred: int | None, reading: Reading
) -> int | None:
    """Which of two ways to read some cells fits the study's values, or None if that is unclear."""
    allowed = [int(reading.allows(x).sum()) for x in choices]
    usual = [int((reading.allows(x) & reading.is_usual(x)).sum()) for x in choices]
    if not any(allowed):
        return preferred or 0
    if preferred is not None and 2 * usual[preferred] >= usual[1 - preferred]:
        return preferred if 2 * allowed[preferred] >= allowed[1 - preferred] else None
    for one, other in ((0, 1), (1, 0)):
        ruled_out = 2 * allowed[other] < allowed[one]
        if ruled_out or (preferred is None and 2 * usual[other] < usual[one]):
            return one
    return None
