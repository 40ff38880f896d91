"""Which model columns each variable owns, and how to make them from a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.codings import Category, Coding, Number
from frugalfit.tables.limits import check_design
from frugalfit.tables.table import TableSource, read_table
from frugalfit.wording import closest, find_name, finite, listed, quoted, suggestion


@dataclass(frozen=True)
class Term:
    """Columns that enter or leave a model together."""

    name: str
    variables: tuple[str, ...]
    kind: str
    columns: range
    nonlinear: tuple[bool, ...]
    column_names: tuple[str, ...]


@dataclass(frozen=True)
class Encoding:
    """One coding for each variable, in order; the interactions' columns come last."""

    codings: tuple[Coding, ...]
    interactions: tuple[tuple[str, str], ...] = ()

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        variables: Sequence[str],
        knots: Mapping[str, int],
        interactions: Iterable[tuple[str, str]],
    ) -> "Encoding":
        """Fills, knots and levels from columns that are already numbers or Categoricals."""
        codings = tuple(
            Category.learn(name, column)
            if isinstance((column := frame[name]).dtype, pd.CategoricalDtype)
            else Number.learn(name, column, knots.get(name, 0))
            for name in variables
        )
        return cls(codings, tuple(pair for pair in interactions if set(pair) <= set(variables)))

    @cached_property
    def variables(self) -> tuple[str, ...]:
        return tuple(coding.name for coding in self.codings)

    @cached_property
    def terms(self) -> tuple[Term, ...]:
        terms: list[Term] = []

        def add(variables: tuple[str, ...], kind: str, nonlinear: tuple, names: tuple) -> None:
            start = terms[-1].columns.stop if terms else 0
            columns = range(start, start + len(names))
            terms.append(Term(" * ".join(variables), variables, kind, columns, nonlinear, names))

        for coding in self.codings:
            add((coding.name,), coding.kind, coding.nonlinear, coding.column_names)
        for pair in self.interactions:
            a, b = (terms[self.variables.index(name)] for name in pair)
            nonlinear = tuple(map(any, product(a.nonlinear, b.nonlinear)))
            names = tuple(map(" * ".join, product(a.column_names, b.column_names)))
            add(pair, "interaction", nonlinear, names)
        return tuple(terms)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(name for term in self.terms for name in term.column_names)

    @cached_property
    def widths(self) -> dict[str, int]:
        """Each term's number of columns. Unlike `terms`, this is cheap for an oversized design."""
        own = {coding.name: len(coding.nonlinear) for coding in self.codings}
        return own | {f"{a} * {b}": own[a] * own[b] for a, b in self.interactions}

    def select(self, names: Iterable[str]) -> "Encoding":
        """These variables alone, in this encoding's order, with the interactions among them."""
        chosen = self._known(names)
        return Encoding(
            tuple(coding for coding in self.codings if coding.name in chosen),
            tuple(pair for pair in self.interactions if chosen.issuperset(pair)),
        )

    def columns_of(self, names: Iterable[str]) -> np.ndarray:
        """Where the columns of `select(names)` are among this encoding's."""
        chosen = self._known(names)
        inside = (term for term in self.terms if chosen.issuperset(term.variables))
        return np.array([column for term in inside for column in term.columns], dtype=np.int64)

    def _known(self, names: Iterable[str]) -> set[str]:
        chosen = {names} if isinstance(names, str) else set(names)
        for name in sorted(chosen.difference(self.variables), key=str):
            raise InputError(
                f"{quoted(name)} is not a variable. {suggestion(name, self.variables)}"
            )
        return chosen

    def encode(self, table: TableSource) -> np.ndarray:
        """The model columns, without an intercept, in the table's own units."""
        table = read_table(table)
        self._check_present(table.columns, table.name)
        check_design(len(table), self.widths)
        design = np.empty((len(table), len(self.column_names)), order="F")
        blocks = [design[:, term.columns.start : term.columns.stop] for term in self.terms]
        for coding, block in zip(self.codings, blocks, strict=False):
            coding.write(table, block)
        for pair, block in zip(self.interactions, blocks[len(self.codings) :], strict=True):
            first, second = (blocks[self.variables.index(name)].T for name in pair)
            for index, (a, b) in enumerate(product(first, second)):
                block[:, index] = a * b
        return design

    def _check_present(self, columns: Sequence[str], table_name: str) -> None:
        present = set(columns)
        if missing := [
            name for name in self.variables if name not in present and not find_name(name, columns)
        ]:
            spare = present.difference(self.variables)
            hints = [
                quoted(name)
                + (f" (is it {quoted(near)}?)" if (near := closest(name, spare)) else "")
                for name in missing
            ]
            raise InputError(
                f"The model needs {listed(hints)}, which {table_name} lacks. Add or rename the "
                "columns; their order does not matter."
            )

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON."""
        variables = [
            {"name": coding.name, "kind": coding.kind, "fill": coding.fill}
            | {
                key: list(x) if isinstance(x, tuple) else x
                for key, x in asdict(coding).items()
                if x != ()
            }
            for coding in self.codings
        ]
        return {"variables": variables, "interactions": [list(x) for x in self.interactions]}

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Encoding":
        """The reverse of `to_data`. Damaged data raises KeyError, TypeError or ValueError."""
        encoding = cls(
            tuple(map(_coding_from, data["variables"])),
            tuple((a, b) for a, b in data["interactions"]),
        )
        encoding._known(name for pair in encoding.interactions for name in pair)
        if len(set(encoding.variables)) < len(encoding.variables):
            raise ValueError("a variable is listed twice")
        check_design(1, encoding.widths)
        return encoding


def _coding_from(entry: Mapping[str, Any]) -> Coding:
    name = str(entry["name"])
    coding: Coding
    if entry["kind"] == "category":
        levels, absent = (tuple(map(str, x)) for x in (entry["levels"], entry.get("absent", ())))
        coding = Category(name, levels, entry["commonest"], absent)
        consistent = coding.commonest in levels and len(set(levels)) == len(levels)
    else:
        knots = tuple(finite(x, f"A knot of {quoted(name)}") for x in entry.get("knots", ()))
        coding = Number(name, finite(entry["fill"], f"The fill of {quoted(name)}"), knots)
        consistent = len(knots) not in (1, 2) and list(knots) == sorted(set(knots))
    if not consistent or (coding.kind, coding.fill) != (entry["kind"], entry["fill"]):
        raise ValueError(f"the entry for {quoted(name)} contradicts itself")
    return coding
