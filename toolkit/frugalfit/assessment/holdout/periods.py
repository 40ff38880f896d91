"""Holding out the latest cases: which columns tell the time, and where to cut them."""

import re
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.assessment.holdout.cases import need_both
from frugalfit.errors import InputError
from frugalfit.studies.cleaning.columns import column_kind
from frugalfit.studies.study import Study
from frugalfit.tables.dates import holds_dates, read_dates
from frugalfit.tables.table import Table
from frugalfit.wording import counted, known_names, quoted

_LATER_SHARE = 0.25
"""The share of rows that the later period gets by default."""
_TIME_NAME = re.compile(r"(?i:(?<![a-z])(date|year|month|quarter|period)(?![a-z]))|Date|Year")
_BIRTH = re.compile(r"birth|born|(?<![a-z])dob(?![a-z])", re.I)
_FIRST_YEAR = 1900


def date_columns(study: Study) -> tuple[str, ...]:
    """The columns that may say when each case arose: dates, and numbers with a name like "year".

    One that is often blank, such as a date of death, does not.
    """
    found = []
    for name, column in study.table.items():
        if name == study.outcome or _BIRTH.search(str(name)):
            continue
        if column.dtype.kind in "iuf":
            tells_time = _TIME_NAME.search(str(name)) and column.min() >= _FIRST_YEAR
        else:
            tells_time = holds_dates(column)
        if tells_time and column.nunique() > 1 and column.notna().mean() > 0.9:
            found.append(str(name))
    return tuple(found)


def later_period(study: Study, period: str, since: Any) -> tuple[np.ndarray, np.ndarray, str]:
    """The earlier rows, the later ones, and the latter in words. Rows with no time are neither."""
    [period] = known_names([period], tuple(study.table.columns), "period")
    times, start = _times(Table(study.table), period, since)
    if times.nunique() < 2:
        raise InputError(f"{quoted(period)} has only one time, so no case is later than another.")
    if start is None:
        second = times[times > times.min()].min()
        start = max(times.quantile(1 - _LATER_SHARE, interpolation="higher"), second)
    earlier = (times < start).to_numpy()
    later = (times >= start).to_numpy()
    shown = _time_text(start)
    words = f"with {quoted(period)} from {shown} on"
    if (codes := study.group_codes) is not None:
        returning = later & np.isin(codes, codes[earlier])
        if returning.any():
            later = later & ~returning
            words += (
                f", less {counted(int(returning.sum()), 'case')} whose {quoted(study.groups)} "
                "was seen earlier"
            )
    where = (
        f"both periods: start the later one elsewhere between {_time_text(times.min())} and "
        f"{_time_text(times.max())}"
    )
    need_both(study.y[earlier], f"The rows before {shown}", where)
    need_both(study.y[later], f"The rows {words},", where)
    return np.flatnonzero(earlier), np.flatnonzero(later), words


def _times(table: Table, name: str, since: Any) -> tuple[pd.Series, Any]:
    """A column as numbers or as dates, and `since` in the same form."""
    column = table.column(name)
    if not holds_dates(column) and column_kind(table, name) in ("number", "identifier"):
        numbers = pd.Series(table.numbers(name))
        start = None if since is None else pd.to_numeric(str(since), errors="coerce")
        if start is None or not np.isnan(start):
            return numbers, start
        column = numbers  # such as 20240331
    try:
        dates = read_dates(column, name)
    except InputError:
        if column.dtype.kind != "f":
            raise
        raise InputError(
            f"{quoted(since)} cannot be compared with {quoted(name)}, which holds numbers. Give "
            "the number at which the later period starts."
        ) from None
    if since is None:
        return dates, None
    start = read_dates(pd.Series([since]), "since", like=column).iloc[0]
    if pd.isna(start):
        raise InputError(f"{quoted(since)} is no date. Give one such as 2024-03-31.")
    return dates, start


def _time_text(time: Any) -> str:
    return str(time).removesuffix("+00:00").removesuffix(" 00:00:00").removesuffix(".0")
