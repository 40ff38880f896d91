"""Finding the columns that say whose row it is, by what they hold rather than by their names."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.studies.cleaning.columns import FEW_VALUES, MANY_VALUES

_PERSON_NAME = re.compile(
    r"(?i)(pt|pat|patient|u?subj(ect)?|study|participant|person|member|client|cust(omer)?|user"
    r"|employee|student|account|nhs|hospital)[\W_]?(id|no|nr|number|code|key)|pid|ssn"
    r"|((full|last|patient|customer)[\W_]?|sur)?name|e-?mail"
)
_LARGEST_GROUP = 0.2
"""A value that has more than this share of the rows is a place or a placeholder, and no person."""
_PAIRS = 300
_MOST_COLUMNS = 60
"""Fixed traits are sought among this many columns, and for this many possible identifiers."""


class Identifier(NamedTuple):
    """A column that names people. `traits` counts the other columns that a person never changes."""

    name: str
    traits: int
    can_group: bool


def find_identifiers(
    frame: pd.DataFrame, names: Collection[str], known: Collection[str]
) -> list[Identifier]:
    """The identifiers among these parsed columns, with the best one to group the rows by first.

    Those in `known` are identifiers already, by their name or because they hardly repeat.
    """
    found = list(_identifiers(frame, names, known))
    return sorted(found, key=lambda x: (not x.can_group, -x.traits))


def _identifiers(
    frame: pd.DataFrame, names: Collection[str], known: Collection[str]
) -> Iterator[Identifier]:
    tried = 0
    for name in names:
        column = frame[name]
        is_number = column.dtype.kind in "iuf"
        if is_number and (column.iloc[:200].dropna() % 1).any():
            continue
        codes, values = pd.factorize(column)
        if len(values) <= FEW_VALUES:
            continue
        counts = np.bincount(codes[codes >= 0])
        is_many = len(values) > MANY_VALUES
        is_named = name in known or (is_many and bool(_PERSON_NAME.fullmatch(name)))
        # People outnumber their visits, and none has many more than the rest.
        is_spread = is_many and len(values) >= 2 * counts.mean() and counts.max() <= len(frame) / 20
        if is_number:
            numbers = np.asarray(values, dtype=float)
            is_serial = np.ptp(numbers) < 2 * len(values)
            is_long = _is_long_code(numbers)
            if not (is_named or is_serial or is_long or name == frame.columns[0]):
                continue
            is_spread = is_spread and (
                is_long or (is_serial and _is_listed_in_turn(codes, numbers))
            )
        repeats = 1 < counts.max() <= _LARGEST_GROUP * len(frame)
        traits = 0
        if repeats and (tried := tried + 1) <= _MOST_COLUMNS:
            traits = _fixed_traits(frame, name, codes)
        # A few sites have fixed traits too, and so may a measurement that nearly all differ in.
        has_traits = traits >= (2 if is_many else 4) and counts.mean() >= 1.5
        if is_number and not is_serial:
            has_traits = (
                has_traits and np.abs(numbers).min() >= 1000 and not (numbers % 10 == 0).all()
            )
        if is_named or is_spread or has_traits:
            is_small = len(values) >= counts.mean()
            yield Identifier(name, traits, bool(repeats and (is_small or has_traits)))


def _is_long_code(numbers: np.ndarray) -> bool:
    """Whether these have eight digits or more, all equally many, and are not round or dates."""
    digits = np.log10(numbers.clip(1)).astype(int) + 1
    is_date = ((numbers > 19e6) & (numbers < 21e6)).all()
    return bool(
        digits.min() == digits.max() >= 8 and (numbers % 10 != 0).mean() > 0.5 and not is_date
    )


def _is_listed_in_turn(codes: np.ndarray, numbers: np.ndarray) -> bool:
    """Whether the rows are those of number 1 (or 101, or 1000), then of the next, and so on."""
    is_sorted = (np.diff(codes) >= 0).all() and (np.diff(numbers) > 0).all()
    return bool(is_sorted and numbers[0] % 100 <= 1)


def _fixed_traits(frame: pd.DataFrame, name: str, codes: np.ndarray) -> int:
    """How many other columns agree between rows with one value of this, far beyond chance."""
    order = np.argsort(codes, kind="stable")
    ordered = codes[order]
    starts = np.flatnonzero((ordered[1:] == ordered[:-1]) & (ordered[1:] >= 0))
    if starts.size < MANY_VALUES:
        return 0
    starts = np.random.default_rng(0).permutation(starts)[:_PAIRS]
    others = frame.iloc[:, :_MOST_COLUMNS].drop(columns=name, errors="ignore")
    rows = others.take(np.append(order[starts], order[starts + 1]))
    traits = 0
    for _, column in rows.items():
        first, second = pd.factorize(column.astype("str"))[0].reshape(2, -1)
        filled = (first >= 0) & (second >= 0)
        if filled.sum() >= MANY_VALUES:
            first = first[filled]
            second = second[filled]
            traits += (first == second).mean() >= 0.95 and (
                first == np.roll(second, 1)
            ).mean() < 0.8
    return int(traits)
