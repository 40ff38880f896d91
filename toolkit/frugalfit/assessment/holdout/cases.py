"""Which cases an assessment keeps from the search: outer folds, a later period or another table."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.models.design import known_outcomes
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import counted, known_names, quoted

_LATER_SHARE = 0.25


@dataclass(frozen=True, eq=False)
class Cases:
    """Cases that rules are judged on. `rows` are positions in the table that they came from."""

    rows: np.ndarray
    y: np.ndarray
    groups: np.ndarray | None
    prevalence: float | None

    @classmethod
    def of(cls, study: Study, rows: np.ndarray) -> "Cases":
        groups = None if study.group_codes is None else study.group_codes[rows]
        return cls(rows, study.y[rows], groups, study.prevalence)

    @property
    def weights(self) -> np.ndarray:
        """The share of the population that each case stands for; they sum to 1."""
        events = self.y.sum()
        if self.prevalence is None or events in (0, self.y.size):
            return np.full(self.y.size, 1 / self.y.size)
        return np.where(
            self.y == 1, self.prevalence / events, (1 - self.prevalence) / (self.y.size - events)
        )


def outer_folds(study: Study, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Groups stay whole, and events are spread as evenly as that allows.

    Otherwise a fold rich in events is judged by rules learnt from rows poor in them. That wrongs
    buying nothing most of all, so that noise could seem to beat it.
    """
    units = np.arange(study.y.size) if study.group_codes is None else study.group_codes
    sizes, events = np.bincount(units), np.bincount(units, study.y)
    shuffled = np.random.default_rng(seed).permutation(sizes.size)
    order = shuffled[np.lexsort((-sizes[shuffled], -events[shuffled]))]
    count = min(count, sizes.size)
    # Dealing back and forth keeps the first fold from taking the largest group of every round.
    turn, place = np.divmod(np.arange(sizes.size), count)
    fold_of = np.empty(sizes.size, np.intp)
    fold_of[order] = np.where(turn % 2, count - 1 - place, place)
    folds = fold_of[units]
    unit = "row" if study.groups is None else f"value of {quoted(study.groups)}"
    for fold in range(count):
        _need_both(study.y[folds != fold], "The rows outside one fold", f"more than one {unit}")
    return folds


def later_period(study: Study, period: str, since: Any) -> tuple[np.ndarray, np.ndarray, str]:
    """The earlier rows, the later ones, and the latter in words. Rows with no time are neither."""
    [period] = known_names([period], tuple(study.table.columns), "period")
    times = _times(study.table[period], period)
    if since is None:
        start = times.quantile(1 - _LATER_SHARE, interpolation="higher")
    else:
        start = _times(pd.Series([since]), period).iloc[0]
        if isinstance(start, pd.Timestamp) == pd.api.types.is_numeric_dtype(times):
            raise InputError(
                f"since={since!r} cannot be compared with {quoted(period)}. Write it as that "
                "column's values are written."
            )
    earlier, later = (times < start).to_numpy(), (times >= start).to_numpy()
    shown = str(start).removesuffix("+00:00").removesuffix(" 00:00:00").removesuffix(".0")
    words = f"with {quoted(period)} from {shown} on"
    if (codes := study.group_codes) is not None:
        returning = later & np.isin(codes, codes[earlier])
        if returning.any():
            later = later & ~returning
            words += (
                f", less {counted(int(returning.sum()), 'case')} whose {quoted(study.groups)} "
                "was seen earlier"
            )
    _need_both(study.y[earlier], f"The rows before {shown}", "both periods: change since")
    _need_both(study.y[later], f"The rows {words},", "both periods: change since")
    return np.flatnonzero(earlier), np.flatnonzero(later), words


def other_table(study: Study, source: TableSource) -> tuple[Table, Cases]:
    """A test table, and those of its rows that have an outcome."""
    table = read_table(source)
    rows, y = known_outcomes(study, table)
    groups = None
    if study.groups in table.columns:
        codes = table.labels(str(study.groups)).codes[rows].astype(np.intp)
        groups = np.where(codes >= 0, codes, codes.max() + 1 + np.arange(rows.size))
    return table, Cases(rows, y, groups, study.prevalence)


def _times(column: pd.Series, name: str) -> pd.Series:
    if pd.api.types.is_numeric_dtype(column):
        return column.astype(float)
    try:
        return pd.to_datetime(column.astype(object), format="ISO8601", utc=True)
    except (ValueError, TypeError):
        raise InputError(
            f"{quoted(name)} cannot be put in order of time. Give it, and since, as numbers or "
            "as dates written like 2024-03-31."
        ) from None


def _need_both(y: np.ndarray, rows: str, where: str) -> None:
    if y.sum() in (0, y.size):
        raise InputError(
            f"{rows} hold no {'events' if y.sum() == 0 else 'non-events'}, so the search cannot "
            f"be assessed. Events and non-events must each occur in {where}."
        )
