"""Dates as people write them: 2024-03-31, 31/03/2024, 3/31/24, 31 March 2024, Mar-24, 2024 Q1."""

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.tables.cells import distinct_texts
from frugalfit.wording import named, quoted

_MONTHS = "jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\W+"
_CLOCK = r"(?:[ t,]+|^)(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?(?:([ap])\.?m\.?)? ?(?:z|utc|gmt)?$"
_CLEAR = (
    *("%Y-%m-%d", "%d-%b-%Y", "%b-%d-%Y", "%Y-%b-%d", "%d-%b-%y", "%b-%d-%y"),
    *("%Y-%m", "%m-%Y", "%b-%Y", "%Y-%b", "%b-%y"),
)
"""The forms that can be read in only one way, once every separator is a hyphen."""
_DAY_FIRST = ("%d-%m-%Y", "%d-%m-%y")
_MONTH_FIRST = ("%m-%d-%Y", "%m-%d-%y")
_SAMPLE = 200


def read_dates(column: pd.Series, name: str, like: pd.Series | None = None) -> pd.Series:
    """Parse a column as moments in UTC, with NaT for a blank.

    The column as a whole says whether the day or the month comes first. Failing that, the column
    `like` does.
    """
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True)
    codes, texts = _texts(column)
    day_first, month_first = _readings(texts)
    if (unread := day_first.isna() & month_first.isna()).any():
        raise InputError(
            f"{quoted(name)} cannot be put in order of time: it has {named(texts[unread], 3)}. "
            "Write dates like 2024-03-31, 31/03/2024 or 31 March 2024."
        )
    dates = day_first
    if not day_first.equals(month_first):
        evidence = texts if like is None else pd.concat([texts, _texts(like)[1]], ignore_index=True)
        dates = day_first if _is_day_first(evidence, name) else month_first
    return pd.Series(dates.array.take(codes, allow_fill=True), column.index)


def holds_dates(column: pd.Series) -> bool:
    """Whether a column that is not of numbers reads as dates, to judge by its first values."""
    if column.dtype.kind != "O":
        return column.dtype.kind == "M"
    texts = _texts(column.dropna().iloc[:_SAMPLE])[1]
    if texts.empty or not texts.str.contains(r"\d\D|\D\d").all() or _are_numbers(texts):
        return False
    day_first, month_first = _readings(texts)
    return bool((day_first.notna() | month_first.notna()).mean() > 0.9)


def _are_numbers(texts: pd.Series) -> bool:
    return bool(texts.str.fullmatch(r"-?\d*[.,]?\d+").all())


def _texts(column: pd.Series) -> tuple[np.ndarray, pd.Series]:
    codes, texts = distinct_texts(column)
    return codes, pd.Series(texts.to_pylist(), dtype="str")


def _readings(texts: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The texts as moments if the day comes first, and if the month does."""
    iso = _moments(texts.where(texts.str.match(r"\d{4}(?:$|-\d\d-\d\d|\d{4}$)")), "ISO8601")
    rest = texts[iso.isna()].str.lower()
    if rest.empty:
        return iso, iso
    clock = rest.str.extract(_CLOCK)
    hours, minutes, seconds = (clock[part].astype(float).fillna(0) for part in range(3))
    hours = hours.where(clock[3].isna(), hours % 12 + 12 * (clock[3] == "p"))
    time = pd.to_timedelta((3600 * hours + 60 * minutes + seconds).round(), unit="s")
    days = _hyphenated(rest.str.replace(_CLOCK, "", regex=True))
    clear = _in_any_form(days, _CLEAR)
    day_first, month_first = (
        iso.fillna(clear.fillna(_in_any_form(days[clear.isna()], forms)) + time)
        for forms in (_DAY_FIRST, _MONTH_FIRST)
    )
    return day_first, month_first


def _hyphenated(days: pd.Series) -> pd.Series:
    """Rewrite dates in lower case as parts between hyphens, with months of three letters."""
    rewrites = [
        (_WEEKDAY, ""),
        (r"(\d)(?:st|nd|rd|th)\b(?: of)?", r"\1"),
        (rf"({_MONTHS})[a-z]*", r"-\1-"),
        (r"^(\d{4})(\d\d)$", r"\1-\2"),
        (r"^q([1-4])\W*(\d{4})$", r"\2q\1"),
        *((rf"^(\d{{4}})\W*q{q}$", rf"\1-{3 * q - 2}") for q in range(1, 5)),
        (r"[-/.,' ]+", "-"),
    ]
    for pattern, replacement in rewrites:
        days = days.str.replace(pattern, replacement, regex=True)
    return days.str.strip("-")


def _in_any_form(days: pd.Series, forms: tuple[str, ...]) -> pd.Series:
    dates = _moments(days, forms[0])
    for form in forms[1:]:
        dates = dates.fillna(_moments(days[dates.isna()], form))
    return dates


def _moments(texts: pd.Series, form: str) -> pd.Series:
    return pd.to_datetime(texts, format=form, errors="coerce", utc=True).dt.as_unit("us")


def _is_day_first(texts: pd.Series, name: str) -> bool:
    """Decide between 31/03/2024 and 03/31/2024 for a whole column, or refuse to."""
    day_first, month_first = _readings(texts)
    only_day = texts[day_first.notna() & month_first.isna()]
    only_month = texts[month_first.notna() & day_first.isna()]
    if len(only_day) and len(only_month):
        raise InputError(
            f"{quoted(name)} has the day first in {quoted(only_day.iloc[0])}, and the month first "
            f"in {quoted(only_month.iloc[0])}. Write all its dates in one way."
        )
    if len(only_day) or len(only_month):
        return bool(len(only_day))
    doubtful = day_first.notna() & (day_first != month_first)
    # Monthly figures are dated the first, and nobody who writes points puts the month first.
    monthly = [bool((x[doubtful].dt.day == 1).all()) for x in (day_first, month_first)]
    if any(monthly) and day_first[doubtful].nunique() > 2:
        return monthly[0]
    if texts[doubtful].str.match(r"\d+\.\d+\.").all():
        return True
    raise InputError(
        f"In {quoted(name)}, {quoted(texts[doubtful].iloc[0])} could have the day or the month "
        "first, and no other date settles it. Write such dates like 2024-03-31."
    )
