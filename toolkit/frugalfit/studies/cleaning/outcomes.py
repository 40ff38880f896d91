"""The outcome column: its two values, and which is the event."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.cleaning.columns import MANY_VALUES, ParsedColumn, as_category
from frugalfit.tables.cells import distinct_texts, label_of, tidy
from frugalfit.tables.codes import Codes
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table
from frugalfit.wording import counted, find_name, listed, named, quoted, spelling_key

# Keys of the values whose meaning is plain, the event last. True and false have the keys 1 and 0.
_PLAIN_PAIRS = [("0", "1"), ("no", "yes"), ("n", "y"), ("f", "t")]


class Outcome(NamedTuple):
    """For the `rows` that have an outcome: its label, and 1.0 where that is the `event`."""

    rows: np.ndarray
    labels: pd.Categorical
    y: np.ndarray
    event: str
    notes: tuple[Finding, ...]


def outcome_counts(table: Table, name: str) -> dict[str, int]:
    """The values from which to choose the event, with their numbers of rows."""
    return _counts(_labels(table, name).values)


def plain_event(values: list[str]) -> str | None:
    """The event of 0/1, true/false and yes/no; None where the user must choose."""
    by_key = {spelling_key(value): value for value in values}
    return next((by_key[pair[1]] for pair in _PLAIN_PAIRS if set(pair) == set(by_key)), None)


def read_outcome(table: Table, name: str, event: Any) -> Outcome:
    """Check that the column has two values, and find which of them is the event."""
    labels, notes = _labels(table, name)
    counts = _counts(labels)
    summary = listed(
        f"{quoted(value)} ({counted(count, 'row')})" for value, count in counts.items()
    )
    subject = f"The outcome {quoted(name)}"
    if len(counts) < 2:
        held = f"has only one value, {summary}" if counts else "is empty"
        raise InputError(f"{subject} {held}. It needs rows both with and without the event.")
    if len(counts) > 2:
        rarest = min(counts, key=counts.__getitem__)
        place = table.place(np.flatnonzero(labels == rarest))
        raise InputError(
            f"{subject} must have two values, and has {len(counts)}: {summary}. {quoted(rarest)} "
            f"is on {place}. Recode it, empty those cells, or delete the rows."
        )
    values = list(counts)
    chosen = plain_event(values) if event is None else find_name(tidy(label_of(event)), values)
    if chosen is None:
        cause = "either could be the event" if event is None else f"neither is {quoted(event)}"
        raise InputError(
            f"{subject} has the values {summary}, and {cause}. Set event to one of them."
        )
    rows = np.flatnonzero(labels.codes >= 0)
    finding = f"{subject} has the values {summary}."
    notes += (Finding("note", "event", name, finding, f"The event is {quoted(chosen)}."),)
    if (missing := np.flatnonzero(labels.codes < 0)).size:
        finding = f"{subject} is missing in {counted(missing.size, 'row')}: {table.place(missing)}."
        action = f"Left out, which leaves {counted(rows.size, 'row')}."
        notes += (Finding("warning", "missing outcome", name, finding, action),)
    return Outcome(rows, labels[rows], (labels[rows] == chosen).astype(float), chosen, notes)


def _labels(table: Table, name: str) -> ParsedColumn:
    if (distinct := len(distinct_texts(table.column(name))[1])) > MANY_VALUES:
        raise InputError(
            f"The outcome {quoted(name)} must have two values, and has {distinct:,}. Choose a "
            "yes/no column, or make one from this."
        )
    return as_category(table, name, keep_na=False)


def _counts(labels: pd.Categorical) -> dict[str, int]:
    return {str(value): count for value, count in labels.value_counts().items()}


def known_outcomes(
    table: Table, outcome: str, event: str, missing: tuple[str, ...] = ()
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of another table that have a study's outcome, and 1.0 where that is the event."""
    if (name := find_name(outcome, table.columns)) is None:
        raise InputError(f"There is no outcome in {table.name}. Add the column {quoted(outcome)}.")
    labels = _labels(table.decoded(name, Codes(missing)), name).values
    values = labels.categories.tolist()
    if len(values) != 2 or (chosen := find_name(event, values)) is None:
        raise InputError(
            f"In {table.name}, {quoted(name)} is {named(values) or 'empty'}. It needs two values, "
            f"one of them the event {quoted(event)}."
        )
    rows = np.flatnonzero(labels.codes >= 0)
    return rows, (labels[rows] == chosen).astype(float)
