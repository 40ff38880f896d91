"""The rows of a study, cleaned and encoded: everything that fits depend on."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from frugalfit.studies.encoding import Encoding
from frugalfit.studies.settings import ROLES, Roles
from frugalfit.tables.cells import distinct_texts
from frugalfit.tables.findings import Finding
from frugalfit.tables.table import Table


@dataclass(frozen=True, eq=False)
class Sample:
    """The cleaned rows and their design matrix. Studies that differ only in settings share one.

    `rows` gives each row's position in `source`, and `unused` the reason why a column is not a
    variable. `groups` is the column of `group_codes`, whether given or found. `is_part` marks a
    sample made by `take`.
    """

    source: Table
    rows: np.ndarray
    roles: Roles
    frame: pd.DataFrame
    y: np.ndarray
    encoding: Encoding
    group_codes: np.ndarray | None
    unused: Mapping[str, Finding]
    notes: tuple[Finding, ...]
    groups: str | None = None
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
        """These rows, encoded anew. Copies of a row, as in a bootstrap resample, form a group."""
        rows = np.arange(self.y.size)[rows]
        frame = self.frame.take(rows).reset_index(drop=True)
        known = self.encoding
        codes = self.group_codes
        if codes is None and np.bincount(rows).max(initial=0) > 1:
            codes = np.arange(self.y.size)
        return replace(
            self,
            rows=self.rows[rows],
            frame=frame,
            y=self.y[rows],
            is_part=True,
            encoding=Encoding.learn(
                frame, known.variables, self.roles.knots, known.interactions, known.codes
            ),
            group_codes=None if codes is None else pd.factorize(codes[rows])[0],
        )

    def holds_under(self, changes: Mapping[str, Any]) -> bool:
        """Whether these changed arguments of `Study` leave the same variables, encoded alike."""
        for name in changes.keys() & set(ROLES):
            new = tuple(changes[name]) if isinstance(changes[name], list) else changes[name]
            if repr(new) != repr(getattr(self.roles, name)):
                return False
        if "costs" not in changes:
            return True
        if changes["costs"] is None:
            return self.roles.priced is None
        variables = set(self.encoding.variables)
        priced = set(changes["costs"].variables)
        return variables <= priced <= variables.union(self.roles.priced or ())

    @property
    def groups_argument(self) -> str | Literal[False] | None:
        """The `groups` that keeps these groups in a study of fewer rows or other variables."""
        if self.groups is None:
            return False
        # A column with blanks can be found, but not given.
        has_blanks = (distinct_texts(self.frame[self.groups])[0] < 0).any()
        return None if has_blanks else self.groups

    @cached_property
    def digest(self) -> str:
        """A hash of the design, outcomes and groups. Stored files hold it: keep its value."""
        terms = [(term.variables, term.kind, term.columns) for term in self.encoding.terms]
        digest = hashlib.sha256(repr((self.design.shape, terms)).encode())
        for array in (self.design.T, self.y, self.group_codes):
            if array is not None:
                digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @cached_property
    def blanks_digest(self) -> str:
        """A hash of which cells are blank, which the design's filled values do not show."""
        blanks = self.frame[list(self.encoding.variables)].isna().to_numpy(bool)
        return hashlib.sha256(np.packbits(blanks).data).hexdigest()
