"""Making a `Sample` of a table: which rows stay, which columns are variables, and the groups."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.cleaning.columns import (
    ParsedColumn,
    as_category,
    as_number,
    column_kind,
    zero_dashes,
)
from frugalfit.studies.cleaning.identifiers import find_identifiers
from frugalfit.studies.cleaning.outcomes import read_outcome
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.sample import Sample
from frugalfit.studies.settings import Roles
from frugalfit.tables.cells import distinct_texts
from frugalfit.tables.codes import NO_CODES, Codes, has_accounting_zeros
from frugalfit.tables.findings import Finding
from frugalfit.tables.limits import check_design
from frugalfit.tables.table import Table
from frugalfit.wording import counted, quoted

# For each kind of column that cannot be a variable: the finding, and the action taken.
_UNUSABLE = {
    "empty": ("is empty", "Left out; the rows stay."),
    "date": ("holds dates or times", "Left out. To use it, make it a number, such as an age."),
    "identifier": ("looks like an identifier", "Left out."),
    "free text": ("looks like free text", "Left out."),
}


def clean(source: Table, roles: Roles, excluded: Collection[str]) -> Sample:
    """Drop the rows with no outcome, parse each column, and encode those that are variables."""
    if roles.groups == roles.outcome:
        raise InputError(f"{quoted(roles.outcome)} cannot be both outcome and groups. Change one.")
    others = [name for name in source.columns if name not in (roles.outcome, roles.groups)]
    # Each variable needs a column at least, so a hopeless table is refused before it is parsed.
    check_design(len(source), {name: 1 for name in others if roles.is_priced(name)})
    table, codes, dash_notes = _decoded(source, roles, others)
    outcome = read_outcome(table, roles.outcome, roles.event)
    if outcome.rows.size < len(source):
        table = table.take(outcome.rows)
    cleaned = {name: table.frame[name].array for name in source.columns}
    cleaned[roles.outcome] = _as_outcome(table, roles.outcome, outcome.labels)
    notes = [*source.notes, *outcome.notes, *dash_notes]
    unused: dict[str, Finding] = {}
    for name in others:
        column, why_not = _read_column(table, name, roles, name in excluded)
        cleaned[name] = column.values
        if why_not is None:
            notes += column.notes
        else:
            unused[name] = why_not
    frame = pd.DataFrame(cleaned, copy=False)
    found = None if source.format_1 else _set_identifiers_aside(frame, roles, others, unused, notes)
    groups = found if roles.groups is None else roles.groups or None
    notes = [x for x in notes if x.column not in unused]
    variables = [name for name in others if name not in unused]
    encoding = Encoding.learn(frame, variables, roles.knots, roles.interactions, codes)
    numbered = None if groups is None else _group_codes(table, groups, roles.groups is None, notes)
    roles = replace(roles, event=outcome.event)
    return Sample(
        source, outcome.rows, roles, frame, outcome.y, encoding, numbered, unused, (*notes,), groups
    )


def _decoded(
    table: Table, roles: Roles, others: list[str]
) -> tuple[Table, dict[str, Codes], list[Finding]]:
    """The table with its codes replaced, each column's codes, and notes on the dashes."""
    codes = {name: Codes(missing) for name, missing in roles.missing.items()}
    notes = []
    for name in codes:
        table = table.decoded(name, codes[name])
    for name in () if table.format_1 else others:
        is_variable = roles.is_priced(name) and name not in roles.categorical
        can_be_zero = "0" not in roles.missing.get(name, ())
        if is_variable and can_be_zero and has_accounting_zeros(table.column(name)):
            zeroed = table.decoded(name, Codes(dash_is_zero=True))
            if column_kind(zeroed, name) == "number":
                notes.append(zero_dashes(table, name))
                codes[name] = codes.get(name, NO_CODES)._replace(dash_is_zero=True)
                table = zeroed
    return table, codes, notes


def _set_identifiers_aside(
    frame: pd.DataFrame,
    roles: Roles,
    others: list[str],
    unused: dict[str, Finding],
    notes: list[Finding],
) -> str | None:
    """Add identifiers to `unused`, and return the one that says whose rows repeat, if any.

    One that the user priced or called a category stays a variable, with a warning in `notes`.
    """
    kinds = {name: why.kind for name, why in unused.items()}
    # A column that is still text, and of no such kind, holds numbers that could not be read.
    names = [
        name
        for name in others
        if kinds.get(name) in ("identifier", "free text")
        or frame[name].dtype.name in ("float64", "category")
    ]
    known = {name for name in names if kinds.get(name) == "identifier"}
    doubted = {x.column for x in notes if x.kind == "identifier"}
    groups = None
    for name, _, can_group in find_identifiers(frame, names, known):
        has_price = roles.priced is not None and name in roles.priced
        if name not in unused and (has_price or name in roles.categorical):
            if name not in doubted and name not in roles.categorical:
                notes.append(_priced_identifier(name))
            continue
        if kinds.get(name) not in ("identifier", "free text"):
            finding = f"{quoted(name)} looks like an identifier."
            action = "Left out. If it is a measurement, give it a price."
            unused[name] = Finding("note", "identifier", name, finding, action)
        if can_group:
            groups = groups or name
    return groups


def _priced_identifier(name: str) -> Finding:
    doubt = f"{quoted(name)} looks like an identifier, but has a price."
    return Finding("warning", "identifier", name, doubt, "Used. Exclude it if it is one.")


def _as_outcome(table: Table, name: str, labels: pd.Categorical) -> Any:
    """The outcome column for the cleaned table: numbers where it holds them, or else labels."""
    if table.frame[name].dtype.kind in "biuf":
        return table.frame[name].array
    if labels.categories.str.fullmatch(r"0|-?[1-9]\d{0,8}").all():
        return labels.categories.astype(int).to_numpy()[labels.codes]
    return labels


def _read_column(
    table: Table, name: str, roles: Roles, is_excluded: bool
) -> tuple[ParsedColumn, Finding | None]:
    """The cleaned column, and the reason if it cannot be a variable."""
    kind = "category" if name in roles.categorical else column_kind(table, name)
    column = ParsedColumn(table.frame[name].array)
    has_price = roles.priced is not None and name in roles.priced
    notes = []
    if kind == "identifier" and has_price and _is_numeric(table, name):
        kind = "number"
        notes = [_priced_identifier(name)]
    if kind in _UNUSABLE:
        finding, action = _UNUSABLE[kind]
        if has_price and kind in ("identifier", "free text"):
            action += " To use it all the same, list it in categorical."
        finding = f"{quoted(name)} {finding}."
        return column, Finding("warning" if has_price else "note", kind, name, finding, action)
    try:
        column = as_number(table, name) if kind == "number" else as_category(table, name)
    except InputError as fault:
        if roles.is_priced(name):
            if not is_excluded:
                raise
            return column, Finding("note", "unreadable", name, str(fault), "It is excluded.")
    if not roles.is_priced(name):
        return column, Finding(
            "warning",
            "no price",
            name,
            f"{quoted(name)} has no price.",
            "Left out. Price it to make it a candidate; 0 is a price.",
        )
    if kind == "category" and name in roles.knots:
        raise InputError(f"{quoted(name)} is a category, so it cannot have knots. Remove them.")
    return column._replace(notes=(*notes, *column.notes)), _empty_or_constant(name, column)


def _is_numeric(table: Table, name: str) -> bool:
    return bool(
        pd.to_numeric(table.column(name).dropna().iloc[:200], errors="coerce").notna().all()
    )


def _empty_or_constant(name: str, column: ParsedColumn) -> Finding | None:
    missing = pd.isna(column.values)
    values = column.values[~missing]
    if not len(values):
        finding, action = _UNUSABLE["empty"]
        return Finding("warning", "empty", name, f"{quoted(name)} {finding}.", action)
    is_number = isinstance(values, np.ndarray)
    if (values != values[0]).any() or (missing.any() and not is_number):
        return None
    value = f"{values[0]:g}" if is_number else quoted(values[0])
    finding = f"{quoted(name)} is constant: {value} on every row"
    if missing.any():
        action = "Left out. If an empty cell means something, list the column in categorical."
        return Finding("warning", "constant", name, f"{finding} that is not empty.", action)
    return Finding("note", "constant", name, f"{finding}.", "Left out.")


def _group_codes(table: Table, name: str, was_found: bool, notes: list[Finding]) -> np.ndarray:
    """Number each row's group from 0, and add a note on the groups to `notes`."""
    codes, texts = distinct_texts(table.column(name))
    codes = np.append(np.asarray(texts.dictionary_encode().indices, dtype=np.int64), -1)[codes]
    missing = np.flatnonzero(codes < 0)
    if was_found:
        codes[missing] = codes.max() + 1 + np.arange(missing.size)
    elif missing.size:
        raise InputError(
            f"The groups column {quoted(name)} is missing on {table.place(missing)}, so those "
            "rows cannot be kept with their group. Fill it in, or delete the rows."
        )
    finding = f"{quoted(name)} puts the rows in {counted(int(codes.max()) + 1, 'group')}."
    action = "A group is never split."
    if was_found:
        finding = f"{quoted(name)} repeats, and{finding.removeprefix(quoted(name))}"
        action += " If the rows are independent, set groups to false."
    notes.append(Finding("note", "groups", name, finding, action))
    return codes
