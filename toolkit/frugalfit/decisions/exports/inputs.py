"""Expressions that read one variable of a case, as `cases.columns` reads it in Python."""

from collections import Counter
from enum import IntEnum
from typing import NamedTuple

import pandas as pd

from frugalfit.decisions.cases.columns import read_column
from frugalfit.decisions.cases.readings import Reading
from frugalfit.decisions.exports.expressions import (
    Computed,
    Expression,
    Input,
    Lookup,
    all_of,
    any_of,
    call,
    case,
    negated,
)
from frugalfit.studies.codings import MISSING_LEVEL, Category, Coding
from frugalfit.tables.cells import MISSING
from frugalfit.tables.numerals import NO_NUMBER, NO_RESULT
from frugalfit.tables.table import Table
from frugalfit.wording import quoted, spelling_key

_BLANK, _ZERO, _ONE = 1, 2, 3
"""What a word among numbers can mean."""


class _Status(IntEnum):
    USABLE = 0
    BLANK = 1
    UNREADABLE = 2
    IMPLAUSIBLE = 3
    CODE = 4
    FRACTION = 5


class Variable(NamedTuple):
    """One variable of a case.

    A number's `value` counts only where it is `usable`. A category's is a position in `levels`,
    from 1, whose last stands for a blank. `fault` is a reason after a separator, or empty.
    """

    input: Input
    value: Expression
    usable: Expression
    blank: Expression
    unmeasured: Expression
    fault: Expression
    levels: tuple[str, ...] = ()


def read_variable(coding: Coding, reading: Reading | None) -> Variable:
    """The expressions for a variable. A rule of format 1 has no `reading`."""
    if isinstance(coding, Category):
        return _read_category(coding)
    return _read_number(coding, reading or Reading())


def _read_number(coding: Coding, reading: Reading) -> Variable:
    name = coding.name
    cell = Input(name, hint=_hint(reading))
    text = Computed(f"{name} as text", call("lower", call("text", cell)))
    blanks = (*filter(None, MISSING), *NO_NUMBER, *NO_RESULT, *coding.codes.missing)
    words = dict.fromkeys(map(str.lower, blanks), _BLANK)
    words |= dict.fromkeys("-–—" * coding.codes.dash_is_zero, _ZERO)
    words |= {"false": _ZERO, "true": _ONE} if reading.is_flag else {}
    word = Computed(
        f"{name} as a word", case((call("=", text, ""), _BLANK), otherwise=Lookup(text, words))
    )
    is_number = call("is number", cell, text)
    number = Computed(
        f"{name} as a number",
        case(
            (call("=", word, _ONE), 1),
            (call("<>", word, 0), 0),
            (is_number, call("number", cell)),
            otherwise=0,
        ),
    )
    checks = _checks(number, reading)
    status = Computed(
        f"{name} status",
        case(
            (call("=", word, _BLANK), _Status.BLANK),
            (all_of(call("=", word, 0), negated(is_number)), _Status.UNREADABLE),
            (_among(number, coding.codes.numbers), _Status.BLANK),
            *((condition, fault) for fault, (condition, _) in checks.items()),
            otherwise=_Status.USABLE,
        ),
    )
    objections = {_Status.UNREADABLE: "is not a plain number"}
    objections |= {fault: objection for fault, (_, objection) in checks.items()}
    faults = ((call("=", status, k), f"; {quoted(name)} {x}") for k, x in objections.items())
    blank = call("=", status, _Status.BLANK)
    return Variable(
        cell,
        number,
        call("=", status, _Status.USABLE),
        blank,
        all_of(blank, call("<>", text, MISSING_LEVEL)),
        case(*faults, otherwise=""),
    )


def _checks(number: Computed, reading: Reading) -> dict[_Status, tuple[Expression, str]]:
    """For each way in which a number can be unusable: the condition, and the objection."""
    if reading.plausible is None:
        return {}
    span = reading.span(reading.plausible)
    if reading.is_flag:
        wrong = negated(_among(number, reading.plausible))
        return {_Status.IMPLAUSIBLE: (wrong, f"can only be {span}")}
    low, high = reading.plausible
    outside = any_of(call("<", number, low), call(">", number, high))
    checks: dict[_Status, tuple[Expression, str]] = {}
    if reading.unit == "%":  # a spreadsheet turns 13% into 0.13
        largest = call("largest", number)
        small = all_of(call("<>", number, 0), call("<=", largest, reading.largest_fraction))
        checks[_Status.FRACTION] = (
            small,
            "is in percent, but looks like a fraction: write 13% as 13",
        )
    checks[_Status.IMPLAUSIBLE] = outside, f"is outside its plausible range of {span}"
    checks[_Status.CODE] = _among(number, reading.codes), "looks like a code for a missing value"
    return checks


def _among(number: Expression, choices: tuple[float, ...]) -> Expression:
    return call("in", number, *choices) if choices else False


def _hint(reading: Reading) -> str:
    if reading.usual is None:
        return "a number"
    if reading.is_flag:
        return reading.span(reading.usual)
    unit = {"": "", "%": " in percent, with no sign"}.get(reading.unit, f" in {reading.unit}")
    return f"a number{unit}, usually from {reading.usual.low:.12g} to {reading.usual.high:.12g}"


def _read_category(coding: Category) -> Variable:
    name = coding.name
    shown = tuple(level for level in coding.levels if level != MISSING_LEVEL)
    cell = Input(name, shown or coding.levels, f"one of: {', '.join(shown)}")
    text = Computed(f"{name} as text", call("text", cell))
    lower = call("lower", text)
    known = coding.levels + coding.absent
    exact = Computed(f"{name} as written", Lookup(text, _positions(coding, known)))
    blank = len(coding.levels) + 1
    found = Computed(
        f"{name} in any case",
        case(
            (call("=", text, ""), blank),
            (call(">", exact, 0), exact),
            otherwise=Lookup(lower, _positions(coding, _other_spellings(coding))),
        ),
    )
    unseen = call("=", found, 0)
    stand_in = coding.levels.index(coding.commonest) + 1
    is_blank = call("=", found, blank)
    return Variable(
        cell,
        Computed(f"{name} level", case((unseen, stand_in), otherwise=found)),
        True,
        is_blank,
        all_of(is_blank, call("<>", lower, MISSING_LEVEL)),
        case((unseen, f"; {quoted(name)} has a level that the model has never seen"), otherwise=""),
        (*coding.levels, coding.fill),
    )


def _other_spellings(coding: Category) -> tuple[str, ...]:
    """In lower case: the ways to write a blank, and each level that no other is spelt like."""
    known = coding.levels + coding.absent
    counts = Counter(map(spelling_key, known))
    spellings = [*filter(None, MISSING)]
    for level in (*known, *coding.codes.missing):
        if counts[key := spelling_key(level)] <= 1:
            # SQLite lowers only the letters of ASCII.
            partly = (x.encode().lower().decode() for x in (level, level.upper()))
            truth = {"1": "true", "0": "false"}.get(key, key)
            spellings += [level.lower(), *partly, key, truth, f"{key}.0"]
    return tuple(dict.fromkeys(spellings))


def _positions(coding: Category, spellings: tuple[str, ...]) -> dict[str, int]:
    """What `predict` takes each spelling for, as a `Variable.value`. It may refuse some."""
    table = Table(pd.DataFrame({coding.name: pd.array(spellings, dtype="str")}))
    column = read_column(table, coding, None)
    assert isinstance(column.values, pd.Categorical)
    positions = column.values.codes.astype(int) % (len(coding.levels) + 1) + 1
    positions[column.rows] = 0
    return {x: int(k) for x, k in zip(spellings, positions, strict=True) if k and x}
