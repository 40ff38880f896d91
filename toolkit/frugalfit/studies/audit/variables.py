"""Checks of one variable at a time: gaps, rare levels, codes, outliers, separation and leaks."""

from collections.abc import Callable, Iterator

import numpy as np

from frugalfit.studies.audit.missing import (
    LEAK_ADVICE,
    missing_codes,
    stray_zeros,
    suspected_codes,
    telling_blanks,
)
from frugalfit.studies.cleaning.columns import FEW_VALUES
from frugalfit.studies.codings import MISSING_LEVEL, Category, Coding, Number, level_codes
from frugalfit.studies.sample import Sample
from frugalfit.tables.cells import label_of
from frugalfit.tables.findings import Finding
from frugalfit.wording import counted, listed, named, quoted

RARE_ROWS = 5
LEAK_AUC = 0.97
OUTLIER_RANGES = 10
"""An outlier lies this many times the range of the other values beyond them."""
MUCH_MISSING = 0.3
RIDGE_NOTE = "Maximum likelihood has no finite estimate for it, so fits are kept finite by a ridge."

Place = Callable[[np.ndarray], str]
"""Turns a mask of rows into words, such as 'lines 4 and 9'."""


def check_variables(sample: Sample) -> Iterator[Finding]:
    """Check each variable alone. A number with two values is checked as a category."""

    def place(mask: np.ndarray) -> str:
        return sample.source.place(sample.rows[mask])

    is_event = sample.y == 1
    for coding in sample.encoding.codings:
        column = sample.frame[coding.name]
        missing = column.isna().to_numpy()
        if missing.any():
            yield _missing(coding, missing, place)
        if not isinstance(coding, Number):
            names, codes = level_codes(column)
            yield from _levels(coding.name, names, codes, is_event, place)
            continue
        if missing.any():
            yield from telling_blanks(coding.name, missing, is_event)
        values = np.where(missing, coding.fill, column.to_numpy(dtype=float))
        distinct = np.unique(values[~missing])
        if distinct.size == 2:
            codes = (values == distinct[1]).astype(np.intp)
            yield from _levels(coding.name, [f"{x:g}" for x in distinct], codes, is_event, place)
        elif distinct.size > 2:
            yield from _odd_values(coding, distinct, values, ~missing, place)
            yield from _separation(coding.name, values, is_event)


def _missing(coding: Coding, missing: np.ndarray, place: Place) -> Finding:
    finding = (
        f"{quoted(coding.name)} is missing in {counted(int(missing.sum()), 'row')} "
        f"({missing.mean():.1%}): {place(missing)}."
    )
    if isinstance(coding, Category):
        return Finding("note", "missing", coding.name, finding, "Given a level of their own.")
    action = f"Filled with the median, {coding.fill:g}."
    if missing.mean() <= MUCH_MISSING:
        return Finding("note", "missing", coding.name, finding, action)
    action += " With so many gaps, it may be worth more than it appears to be."
    return Finding("warning", "missing", coding.name, finding, action)


def _levels(
    name: str, levels: list[str], codes: np.ndarray, is_event: np.ndarray, place: Place
) -> Iterator[Finding]:
    """Leaks, separation, rare levels and stray text among a category's levels."""
    rows = np.bincount(codes, minlength=len(levels))
    events = np.bincount(codes[is_event], minlength=len(levels))
    pure = (rows > 0) & ((events == 0) | (events == rows))
    if rows[pure].sum() == rows.sum():
        finding = f"{quoted(name)} reproduces the outcome on every row, and is probably a leak."
        yield Finding("warning", "leak", name, finding, LEAK_ADVICE)
        return
    if RARE_ROWS * np.count_nonzero(rows) <= rows.sum():
        yield from _near_leak(name, (events / np.maximum(rows, 1))[codes], is_event)
    if (one_sided := np.flatnonzero(pure & (rows >= RARE_ROWS))).size:
        cells = listed(
            (
                f"{quoted(levels[x])} has no {'non-' if events[x] else ''}event in {rows[x]:,} rows"
                for x in one_sided
            ),
            most=3,
        )
        where = place(np.isin(codes, one_sided))
        finding = f"{quoted(name)} partly separates the outcome: {cells} ({where})."
        yield Finding("warning", "separation", name, finding, RIDGE_NOTE)
    is_given = np.array(levels) != MISSING_LEVEL
    if (rare := np.flatnonzero((rows > 0) & (rows < RARE_ROWS) & is_given)).size:
        finding = (
            f"{quoted(name)} has under {RARE_ROWS} rows of {named(levels[x] for x in rare)}: "
            f"{place(np.isin(codes, rare))}."
        )
        action = "Kept, though so few rows say little. Consider merging levels."
        yield Finding("note", "rare level", name, finding, action)
    is_numeral = np.array([level.replace(".", "", 1).lstrip("-").isdigit() for level in levels])
    strays = np.flatnonzero(~is_numeral & is_given & (rows > 0))
    if not is_given.all() and strays.size and rows[is_numeral].sum() > 0.9 * rows.sum():
        finding = (
            f"{quoted(name)} holds numbers, but for {named(levels[x] for x in strays)} on "
            f"{place(np.isin(codes, strays))}."
        )
        action = "Read as a category. If those are slips, correct them, or declare them in missing."
        yield Finding(
            "warning", "stray text", name, finding, action, tuple(levels[x] for x in strays)
        )


def _odd_values(
    coding: Number, distinct: np.ndarray, values: np.ndarray, known: np.ndarray, place: Place
) -> Iterator[Finding]:
    """Numbers that may be category codes, codes for missing, or outliers."""
    name = coding.name
    if distinct.size <= FEW_VALUES and (distinct == distinct.round()).all() and not coding.knots:
        finding = f"{quoted(name)} has only the values {listed(map('{:g}'.format, distinct), 10)}."
        action = "Read as a number. If they are codes, list it in categorical."
        yield Finding("note", "integer codes", name, finding, action)
    if codes := suspected_codes(values[known]):
        yield missing_codes(name, codes, place(known & np.isin(values, codes)))
        return
    if not coding.codes.dash_is_zero:
        yield from stray_zeros(name, values[known])
    yield from _outliers(name, distinct, values, place)


def _outliers(
    name: str, distinct: np.ndarray, values: np.ndarray, place: Place
) -> Iterator[Finding]:
    """Values so far out that they, and not the other rows, would set the variable's slope."""
    trimmed = min(1 + distinct.size // 20, 5) + distinct.size // 100
    low = distinct[trimmed]
    high = distinct[-1 - trimmed]
    reach = OUTLIER_RANGES * (high - low)
    if reach <= 0 or max(low - distinct[0], distinct[-1] - high) <= reach:
        return
    far = (values < low - reach) | (values > high + reach)
    if values.var() > 4 * (rest := values[~far]).var():
        finding = (
            f"{quoted(name)} is {listed(map('{:g}'.format, np.unique(values[far])), 3)} on "
            f"{place(far)}, but all else is from {rest.min():g} to {rest.max():g}."
        )
        action = (
            "Kept, though one such value can hide a variable's worth. Correct it if it is a slip; "
            "if it is real, cap it or take logarithms."
        )
        cells = tuple(map(label_of, np.unique(values[far])))
        yield Finding("warning", "outlier", name, finding, action, cells)


def _separation(name: str, values: np.ndarray, is_event: np.ndarray) -> Iterator[Finding]:
    sides = {"non-events": values[~is_event], "events": values[is_event]}
    for low, high in [("non-events", "events"), ("events", "non-events")]:
        if sides[low].size and sides[high].size and sides[low].max() <= sides[high].min():
            finding = (
                f"{quoted(name)} separates the outcome, and may be a leak: it is at most "
                f"{sides[low].max():g} in {low} and at least {sides[high].min():g} in {high}."
            )
            yield Finding("warning", "separation", name, finding, f"{RIDGE_NOTE} {LEAK_ADVICE}")
            return
    yield from _near_leak(name, values, is_event)


def _near_leak(name: str, scores: np.ndarray, is_event: np.ndarray) -> Iterator[Finding]:
    """Warn of a variable whose AUC alone is nearly perfect."""
    # A few thousand of each outcome settle the AUC to two decimals.
    events, others = (
        np.sort(x[:: 1 + x.size // 5_000]) for x in (scores[is_event], scores[~is_event])
    )
    if min(events.size, others.size) < 2 * RARE_ROWS:
        return
    below = np.searchsorted(others, events, "left") + np.searchsorted(others, events, "right")
    auc = below.mean() / (2 * others.size)
    if (auc := max(auc, 1 - auc)) >= LEAK_AUC:
        finding = (
            f"{quoted(name)} alone all but gives the outcome (AUC {auc:.3f}): it may be a leak."
        )
        yield Finding("warning", "leak", name, finding, LEAK_ADVICE)
