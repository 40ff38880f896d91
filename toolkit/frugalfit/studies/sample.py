"""The rows of a study, cleaned and encoded: everything that fits depend on."""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.encoding import Encoding
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table
from frugalfit.wording import known_names, quoted

MAX_KNOTS = 12


@dataclass(frozen=True)
class Roles:
    """What the user said about the columns. `priced` is None where there are no prices."""

    outcome: str
    event: Any
    priced: frozenset[str] | None
    categorical: tuple[str, ...]
    knots: dict[str, int]
    interactions: tuple[tuple[str, str], ...]
    groups: str | None

    def is_priced(self, name: str) -> bool:
        return self.priced is None or name in self.priced


@dataclass(frozen=True, eq=False)
class Sample:
    """`rows` says where each row is in `source`; `unused` says why a column is no variable."""

    source: Table
    rows: np.ndarray
    roles: Roles
    frame: pd.DataFrame
    y: np.ndarray
    encoding: Encoding
    group_codes: np.ndarray | None
    unused: Mapping[str, Finding]
    notes: tuple[Finding, ...]
    is_part: bool = False
    design: np.ndarray = field(init=False)

    def __post_init__(self) -> None:
        design = self.encoding.encode(Table(self.frame))
        self.__setstate__({"design": design})

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Pickling drops the read-only flag, and numba would compile every kernel again.
        self.__dict__.update(state)
        self.design.flags.writeable = False

    def take(self, rows: Any) -> "Sample":
        rows = np.arange(self.y.size)[rows]
        frame = self.frame.take(rows).reset_index(drop=True)
        known = self.encoding
        codes = self.group_codes
        return replace(
            self,
            rows=self.rows[rows],
            frame=frame,
            y=self.y[rows],
            is_part=True,
            encoding=Encoding.learn(frame, known.variables, self.roles.knots, known.interactions),
            group_codes=None if codes is None else pd.factorize(codes[rows])[0],
        )

    @cached_property
    def digest(self) -> str:
        terms = [(term.variables, term.kind, term.columns) for term in self.encoding.terms]
        digest = hashlib.sha256(repr((self.design.shape, terms)).encode())
        for array in (self.design.T, self.y, self.group_codes):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()


def checked_knots(knots: Any, columns: tuple[str, ...]) -> dict[str, int]:
    if not isinstance(knots, Mapping | None):
        raise InputError(f"knots is {knots!r}. Give a count for each variable, as in {{'age': 4}}.")
    for name, count in (knots or {}).items():
        if not isinstance(count, Integral) or not 3 <= int(count) <= MAX_KNOTS:
            raise InputError(
                f"knots asks for {count!r} knots in {quoted(name)}. Give a whole number from 3 "
                f"to {MAX_KNOTS}, or leave the variable out of knots for a straight line."
            )
    return {
        known_names([name], columns, "knots")[0]: int(count)
        for name, count in (knots or {}).items()
    }


def checked_pairs(pairs: Any, columns: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    unique: dict[frozenset[str], tuple[str, str]] = {}
    for pair in () if pairs is None else pairs if isinstance(pairs, Iterable) else [pairs]:
        several = isinstance(pair, list | tuple)
        names = known_names(pair, columns, "interactions") if several else ()
        if len(names) != 2:
            raise InputError(
                f"interactions is {pairs!r}. Give a list of pairs of different variables, as in "
                "[['age', 'sex']]."
            )
        unique.setdefault(frozenset(names), (names[0], names[1]))
    return tuple(unique.values())
