"""Inferring what each column holds, and parsing it as numbers or as a category."""

import re
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.tables.cells import contains, distinct_texts, mark_missing, matches, merge_spellings
from frugalfit.tables.findings import Finding
from frugalfit.tables.numerals import NO_NUMBER, UNIT
from frugalfit.tables.table import Table
from frugalfit.wording import listed, named, quoted

FEW_VALUES = 10
"""A column with at most this many different numbers may hold codes."""
MANY_VALUES = 20
"""A column with at most this many different values is never an identifier or free text."""
_SAMPLE_ROWS = 5_000
_NUMBER = (
    rf"[-−+(]? ?(?:{UNIT})?\pZ?[-−+]?"
    rf"(?i:[.,]?\p{{Nd}}[\p{{Nd}}.,'’\pZ]*(?:e[-+]?\d+)?|inf|infinity)(?:{UNIT})?[-)]?"
)
_QUANTITY = r"[<>≤≥~]?=? ?[-−]?\d[\d.,]* ?[\pL°%/²³]*"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    r"(?i)(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](?:\d{4}|\d\d)|\d\d?:\d\d(?::\d\d)?"
    rf"|\d\d?[- ]?{_MONTH}[- ]?\d{{2,4}}|{_MONTH} \d\d?,? \d{{4}})(?:[ T].*)?"
)
_ID_NAME = re.compile(
    r"(?i:(^|[\W_])(id|uid|uuid|mrn|identifier)$|^id[\W_]|^unnamed: \d+$"
    r"|^(index|(patient|subject|person|customer|record|case|row)[\W_]?(id|no|nr|number)?)$)"
    r"|[a-z](Id|ID)$"
)


class ParsedColumn(NamedTuple):
    """A column's parsed values, and notes on how they were read."""

    values: Any
    notes: tuple[Finding, ...] = ()


def column_kind(table: Table, name: str) -> str:
    """One of number, category, identifier, free text, date and empty, as the cells suggest."""
    column = table.column(name)
    if column.dtype.kind in "mM":
        return "date"
    if column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype):
        return "category"
    if len(column) > _SAMPLE_ROWS:
        column = column.dropna()
        column = column.iloc[:: 1 + len(column) // _SAMPLE_ROWS]
    if column.dtype.kind in "iuf":
        return _number_kind(name, table.column(name))
    codes, texts = distinct_texts(column)
    if not len(texts):
        return "category" if len(distinct_texts(table.column(name))[1]) else "empty"
    codes, texts = mark_missing(NO_NUMBER, codes, texts)
    if not len(texts):
        return "category"
    counts = np.bincount(codes[codes >= 0], minlength=len(texts))
    if matches(texts, r"-?\d+[.,]?\d*").all():
        return _number_kind(name, table.column(name))
    if matches(texts[:50], _DATE).mean() > 0.9:
        return "date"
    is_number = matches(texts, _NUMBER)
    is_quantity = is_number | matches(texts, _QUANTITY)
    # Many numbers and a few strays make a faulty number column; 0, 1, 2, '3+' is a category.
    faulty = is_quantity.sum() > FEW_VALUES and 2 * counts[is_quantity].sum() > counts.sum()
    if is_number.all() or (faulty and not _ID_NAME.search(name)):
        return _number_kind(name, table.column(name))
    return _text_kind(name, texts, int(counts.sum()))


def _number_kind(name: str, column: pd.Series) -> str:
    """Numbers are an identifier if they count up by one, or are named like one and varied."""
    head = pd.to_numeric(column.iloc[:200], errors="coerce").to_numpy(float, na_value=np.nan)
    if np.isnan(head).all() and column.isna().all():
        return "empty"
    running = head.size > 2 * MANY_VALUES and (head[1:] == head[:-1] + 1).all()
    named_so = (
        _ID_NAME.search(name) and (head == head.round()).any() and column.nunique() > MANY_VALUES
    )
    return "identifier" if running or named_so else "number"


def _text_kind(name: str, texts: pa.Array, rows: int) -> str:
    if len(texts) <= MANY_VALUES:
        return "category"
    if _ID_NAME.search(name):
        return "identifier"
    if 2 * len(texts) <= rows:
        return "category"
    return "free text" if contains(texts, " ").mean() > 0.5 else "identifier"


def as_number(table: Table, name: str) -> ParsedColumn:
    fix = "If the column is no measurement, list it in categorical or in excluded."
    values, remark = table.read_numbers(name, fix)
    finding = f"The numbers in {quoted(name)} could be read in more than one way."
    return ParsedColumn(
        values, (Finding("note", "number format", name, finding, remark),) if remark else ()
    )


def as_category(table: Table, name: str) -> ParsedColumn:
    labels = table.labels(name).remove_unused_categories()
    if isinstance(table.column(name).dtype, pd.CategoricalDtype):
        return ParsedColumn(labels)
    labels, merged = merge_spellings(labels)
    spellings = listed((f"({named(variants)})" for variants in merged), most=4)
    finding = f"{quoted(name)} has several spellings of one value: {spellings}."
    note = Finding("note", "merged spellings", name, finding, "Merged under the commonest.")
    return ParsedColumn(labels, (note,) if merged else ())
