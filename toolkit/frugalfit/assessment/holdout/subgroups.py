"""Held-out performance for each value of a column, such as sex, age band or site."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.assessment.analysis import Analysis
from frugalfit.assessment.holdout.cases import LEVEL
from frugalfit.assessment.holdout.measures import Measured, Measurer, differ
from frugalfit.assessment.holdout.performance import MEASURES, figure_text, span_text
from frugalfit.errors import InputError
from frugalfit.studies.cleaning.columns import column_kind
from frugalfit.studies.codings import MISSING_LEVEL
from frugalfit.studies.study import Study
from frugalfit.tables.cells import label_of, merge_spellings
from frugalfit.tables.dates import holds_dates, read_dates
from frugalfit.tables.table import Table
from frugalfit.wording import counted, finite, listed, quoted

FEWEST_CASES = 10
"""Smaller groups are pooled. So many events and non-events are needed to compare risks."""
_MOST_GROUPS = 40
_FEW_VALUES = 10
"""A column of numbers with more values is cut into bands."""
_OTHERS = "(others)"
_OF_RISKS = ("auc", "brier", "slope", "intercept")
_OF_THE_RULE = ("sensitivity", "specificity", "intercept", "slope", "auc")
"""The measures that the headline names. The others differ wherever the event rate does."""
_PLAIN = {
    "sensitivity": "the share of events that are found",
    "specificity": "the share of non-events that are left alone",
}
_MOST_NAMED = 3
_PLACE = r"site|centre|center|hospital|clinic|provider|region|branch"
_PERSON = r"sex|gender|age|ethnicity|race"
_ROWS = ("group", "cases", "events", "measure", "value", "low", "high", "others", "differs")


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Subgroups(Analysis):
    """A row for each `group` and `measure`, with the group's `cases` and `events`.

    `value` has a 95% interval from `low` to `high`, and `others` is the value among all the other
    cases. `differs` is true where chance does not explain the gap, after allowing for the number
    of groups and measures.
    """

    title = "Performance by group"

    column: str

    @property
    def wide(self) -> pd.DataFrame:
        """A row for each group, with its cases, its events and a column for each measure."""
        table = self.table
        sizes = table.drop_duplicates("group").set_index("group")[["cases", "events"]]
        values = table.pivot(index="group", columns="measure", values="value")
        return sizes.join(values[list(MEASURES)])

    @property
    def differences(self) -> pd.DataFrame:
        """The rows of `table` that chance does not explain."""
        return self.table[self.table["differs"]].reset_index(drop=True)

    @property
    def is_uneven(self) -> bool:
        """Whether the rule's error rates, calibration or AUC differ beyond chance."""
        return bool(self.differences["measure"].isin(_OF_THE_RULE).any())

    @property
    def headline(self) -> str:
        flagged = set(self.differences["measure"])
        subject = f"By {self.column}"
        if not flagged:
            return f"{subject}, no difference is larger than chance explains."
        if not self.is_uneven:
            names = listed([_in_sentence(name) for name in MEASURES if name in flagged])
            return (
                f"{subject}, the groups differ in {names}. In sensitivity, specificity, "
                "calibration and AUC, no difference is larger than chance explains."
            )
        gaps = [self._largest_gap(name) for name in _OF_THE_RULE if name in flagged]
        return (
            f"{subject}, the rule's results differ beyond chance: {'; '.join(gaps[:_MOST_NAMED])}."
        )

    def _largest_gap(self, measure: str) -> str:
        rows = self.differences[self.differences["measure"] == measure]
        # Of two groups, the one that is served worse.
        rows = rows.sort_values("value", key=lambda x: -x.abs() if measure == "intercept" else x)
        row = rows.iloc[int((rows["value"] - rows["others"]).abs().round(9).argmax())]
        own, others = (figure_text(self.study, measure, row[x]) for x in ("value", "others"))
        name = _PLAIN.get(measure) or _in_sentence(measure)
        return f"{name} is {own} where {self.column} is {row['group']}, and {others} elsewhere"

    def texts(self) -> pd.DataFrame:
        """`table` with each `value` and its `interval` as text."""
        rows = list(self.table[["measure", "value", "low", "high"]].itertuples(index=False))
        return self.table.assign(
            value=[figure_text(self.study, name, value) for name, value, _, _ in rows],
            interval=[span_text(self.study, name, low, high) for name, _, low, high in rows],
        )

    def _summary(self) -> pd.DataFrame:
        return self.starred()

    def starred(self) -> pd.DataFrame:
        """`wide` as text, with a star on each gap that chance does not explain."""
        texts = self.texts()
        marked = texts.assign(value=texts["value"] + np.where(texts["differs"], "*", ""))
        cells = marked.pivot(index="group", columns="measure", values="value")[list(MEASURES)]
        return self.wide[["cases", "events"]].join(cells).reset_index()


def _in_sentence(measure: str) -> str:
    label = MEASURES[measure].label
    return label if label.isupper() or measure == "brier" else label.lower()


def likely_subgroups(study: Study) -> list[str]:
    """The columns with a name such as sex, age or ethnicity."""
    names = (name for name in study.table.columns if name != study.outcome)
    return [name for name in names if _is_named(name, _PERSON)]


def _is_named(name: str, words: str) -> bool:
    return re.search(rf"(?<![a-z])({words})(?![a-z])", name, re.IGNORECASE) is not None


def compare_subgroups(
    study: Study, measurer: Measurer, table: Table, column: str, bands: Iterable[float] | None
) -> Subgroups:
    """Measure each group of a column of `table`, which has a row for each held-out case."""
    if column == study.outcome:
        raise InputError(f"{quoted(column)} is the outcome. Choose a column such as sex or site.")
    labels, pooled = _pool_small(_group_labels(study, table, column, bands), column)
    groups = labels.categories.tolist()
    comparisons = len(MEASURES) * (len(groups) if len(groups) > 2 else 1)
    level = 1 - (1 - LEVEL) / comparisons
    rows = [
        (group, *row)
        for code, group in enumerate(groups)
        for row in _compared(measurer, labels.codes == code, level)
    ]
    notes = [
        f"A star marks a gap from all the other cases that chance does not explain, allowing for "
        f"{comparisons} comparisons. A small group can hide a real one: see its intervals."
    ]
    if pooled:
        notes.append(f"{_OTHERS} holds the {pooled:,} smallest groups.")
    frame = pd.DataFrame(rows, columns=list(_ROWS))
    return Subgroups(study=study, table=frame, notes=tuple(notes), column=column)


def _compared(measurer: Measurer, inside: np.ndarray, level: float) -> Iterator[tuple[Any, ...]]:
    """For each measure, a group's figures beside those of all the other cases."""
    sides = [np.flatnonzero(inside), np.flatnonzero(~inside)]
    own, others = map(measurer.measure, sides)
    events = [int(measurer.events[rows].sum()) for rows in sides]
    fewest = min(min(count, rows.size - count) for count, rows in zip(events, sides, strict=True))
    for name, found in own.items():
        other: Measured = others[name]
        testable = fewest >= FEWEST_CASES if name in _OF_RISKS else sides[0].size >= FEWEST_CASES
        differs = testable and differ(found, other, level)
        yield sides[0].size, events[0], name, found.value, *found.interval(), other.value, differs


def _group_labels(
    study: Study, table: Table, column: str, bands: Iterable[float] | None
) -> pd.Categorical:
    """Each case's group: its level, its band of a number, or its year or month of a date."""
    kind = column_kind(table, column)
    is_code = column in (*study.categorical, study.groups) or _is_named(column, _PLACE)
    if bands is not None:
        given = bands if isinstance(bands, Iterable) and not isinstance(bands, str) else [bands]
        edges = np.unique([finite(edge, "The edge of a band") for edge in given])
        if not edges.size:
            raise InputError("bands is empty. Give the values where bands start, as in [50, 65].")
        labels = _banded(table.numbers(column), edges)
    elif holds_dates(table.column(column)):
        dates = read_dates(table.column(column), column)
        pattern = "%Y" if dates.dt.year.nunique() > 1 else "%Y-%m"
        labels = pd.Categorical(dates.dt.strftime(pattern))
    elif kind == "number" and not is_code and table.column(column).nunique() > _FEW_VALUES:
        numbers = table.numbers(column)
        labels = _banded(numbers, _quartiles(numbers))
    else:
        labels = merge_spellings(table.labels(column))[0]
    labels = labels.remove_unused_categories()
    if labels.isna().any():
        if MISSING_LEVEL not in labels.categories:
            labels = labels.add_categories([MISSING_LEVEL])
        labels = labels.fillna(MISSING_LEVEL)
    return labels


def _quartiles(numbers: np.ndarray) -> np.ndarray:
    """Edges near the quartiles, rounded to a tenth or less of the spread."""
    known = numbers[np.isfinite(numbers)]
    edges = np.quantile(known, [0.25, 0.5, 0.75], method="higher")
    if edges[-1] == known.min():  # most cases have the least value, such as zero
        edges = np.quantile(known[known > edges[-1]], [0, 0.5], method="higher")
    spread = np.ptp(edges) or np.ptp(known)
    return np.unique(edges.round(1 - int(np.floor(np.log10(spread)))))


def _banded(numbers: np.ndarray, edges: np.ndarray) -> pd.Categorical:
    texts = [label_of(edge + 0.0) for edge in edges]
    inner = (f"{low} to under {high}" for low, high in pairwise(texts))
    names = [f"under {texts[0]}", *inner, f"{texts[-1]} or more"]
    codes = np.where(np.isnan(numbers), -1, np.searchsorted(edges, numbers, side="right"))
    return pd.Categorical.from_codes(codes, pd.Index(names, dtype="str"))


def _pool_small(labels: pd.Categorical, column: str) -> tuple[pd.Categorical, int]:
    """Join the groups that are too small or too many, and say how many those were."""
    counts = np.bincount(labels.codes)
    if counts.size < 2:
        raise InputError(
            f"{quoted(column)} puts all the held-out cases in one group, so there is nothing to "
            "compare."
        )
    kept = counts >= FEWEST_CASES
    kept[np.argsort(-counts, kind="stable")[_MOST_GROUPS:]] = False
    if not kept.any():
        raise InputError(
            f"{quoted(column)} has {counted(counts.size, 'value')}, and none has {FEWEST_CASES} "
            "held-out cases. Choose a column with larger groups, such as sex or site."
        )
    if (~kept).sum() < 2:
        return labels, 0
    names = labels.categories[kept].tolist()
    others = _OTHERS + " " * names.count(_OTHERS)
    codes = np.where(kept, kept.cumsum() - 1, len(names))[labels.codes]
    return pd.Categorical.from_codes(codes, pd.Index([*names, others])), int((~kept).sum())
