"""Inferring what each column holds, and parsing it as numbers or as a category."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from frugalfit.errors import InputError
from frugalfit.tables.cells import (
    contains,
    distinct_texts,
    mark_missing,
    matches,
    merge_spellings,
    non_numerals,
)
from frugalfit.tables.codes import dashes
from frugalfit.tables.findings import Finding
from frugalfit.tables.numerals import LIMIT, NO_NUMBER, NO_RESULT, UNIT
from frugalfit.tables.table import Table
from frugalfit.wording import counted, listed, named, quoted

FEW_VALUES = 10
"""A column with at most this many different numbers may hold codes."""
MANY_VALUES = 20
"""A column with at most this many different values is never an identifier or free text."""
_FEW_WORDS = 5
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
    is_mostly = 2 * counts[is_quantity].sum() > counts.sum()
    # A test that few cases had leaves a word or two, such as 'not tested', in most rows.
    has_few_words = (~is_quantity).sum() <= _FEW_WORDS and is_number.sum() > FEW_VALUES
    faulty = is_quantity.sum() > FEW_VALUES and (
        is_mostly or (has_few_words and not table.format_1)
    )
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
    fix = (
        "If it stands for a missing value, declare it in missing. If the column is no "
        "measurement, list it in categorical or in excluded."
    )
    values, remark = table.read_numbers(name, fix)
    if table.format_1 and table.notation(name).unit == "%":
        values = values / 100
    notes = list(_words_among_numbers(table, name))
    if remark:
        finding = f"The numbers in {quoted(name)} could be read in more than one way."
        notes.append(Finding("note", "number format", name, finding, remark))
    return ParsedColumn(values, tuple(notes))


def _words_among_numbers(table: Table, name: str) -> Iterator[Finding]:
    """Say how limits such as <5, and words such as 'not tested', were read."""
    column = table.column(name)
    if column.dtype.kind != "O":
        return
    codes, texts = distinct_texts(non_numerals(column))
    for kind, pattern, action in [
        ("limits", f"{LIMIT}.*", "Each was read as its limit."),
        ("no result", _pattern(NO_NUMBER + NO_RESULT), "Read as missing."),
    ]:
        if (found := matches(texts, pattern)).any():
            rows = counted(int(np.append(found, False)[codes].sum()), "row")
            cells = named(dict.fromkeys(texts.filter(found).to_pylist()), 4)
            finding = f"{quoted(name)} is {cells} in {rows}."
            if table.format_1 and not matches(texts.filter(found), _pattern(NO_NUMBER)).all():
                raise InputError(f"{finding} To use it, read the table again.")
            yield Finding("note", kind, name, finding, action)


def _pattern(words: tuple[str, ...]) -> str:
    return "(?i)" + "|".join(word.replace(".", r"\.") for word in words)


def zero_dashes(table: Table, name: str) -> Finding:
    """The finding for a column whose dashes are read as zeros."""
    column = table.column(name)
    is_dash = dashes(column)
    finding = (
        f"{quoted(name)} has a dash among its amounts in {counted(int(is_dash.sum()), 'row')}."
    )
    action = "Read as 0, as in accounts. If it means unknown, declare it in missing."
    cells = tuple(dict.fromkeys(distinct_texts(column[is_dash])[1].to_pylist()))
    return Finding("note", "dashes", name, finding, action, cells)


def as_category(table: Table, name: str, keep_na: bool | None = None) -> ParsedColumn:
    labels = table.labels(name, False if table.format_1 else keep_na).remove_unused_categories()
    if isinstance(table.column(name).dtype, pd.CategoricalDtype):
        return ParsedColumn(labels)
    labels, merged = merge_spellings(labels)
    spellings = listed((f"({named(variants)})" for variants in merged), most=4)
    finding = f"{quoted(name)} has several spellings of one value: {spellings}."
    note = Finding("note", "merged spellings", name, finding, "Merged under the commonest.")
    return ParsedColumn(labels, (note,) if merged else ())
