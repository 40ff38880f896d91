"""Which model columns each variable owns, and how to make them from a table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.codings import Category, Coding, Curve, Number
from frugalfit.tables.codes import NO_CODES, Codes
from frugalfit.tables.limits import check_design
from frugalfit.tables.table import Table, TableSource, read_table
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


class Factor(NamedTuple):
    """The sum of one variable's own columns from `start` up to `stop`."""

    variable: str
    start: int
    stop: int


Product = tuple[Factor, Factor]


@dataclass(frozen=True)
class Encoding:
    """One coding for each variable, in order, and then the columns that two variables share.

    An interaction multiplies every column of one by every column of the other. A product is a
    single column, which a learner found.
    """

    codings: tuple[Coding, ...]
    interactions: tuple[tuple[str, str], ...] = ()
    products: tuple[Product, ...] = ()

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        variables: Sequence[str],
        knots: Mapping[str, int],
        interactions: Iterable[tuple[str, str]],
        codes: Mapping[str, Codes] | None = None,
    ) -> "Encoding":
        """Fills, knots and levels from columns that are already numbers or Categoricals."""
        codings = tuple(
            Category.learn(name, column)
            if isinstance((column := frame[name]).dtype, pd.CategoricalDtype)
            else Number.learn(name, column, knots.get(name, 0))
            for name in variables
        )
        pairs = tuple(pair for pair in interactions if set(pair) <= set(variables))
        return cls(codings, pairs).with_codes(codes or {})

    @property
    def codes(self) -> dict[str, Codes]:
        """The codes of the variables that have any."""
        return {coding.name: coding.codes for coding in self.codings if coding.codes != NO_CODES}

    def with_codes(self, codes: Mapping[str, Codes]) -> "Encoding":
        """This encoding, reading these variables' cells by these codes."""
        codings = (replace(x, codes=codes[x.name]) if x.name in codes else x for x in self.codings)
        return replace(self, codings=tuple(codings))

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
        for factors in self.products:
            pair = factors[0].variable, factors[1].variable
            add(pair, "product", (True,), (" * ".join(map(self._factor_name, factors)),))
        return tuple(terms)

    def coding(self, name: str) -> Coding:
        return self.codings[self.variables.index(name)]

    def _factor_name(self, factor: Factor) -> str:
        coding = self.coding(factor.variable)
        if isinstance(coding, Number):
            raise ValueError(f"{quoted(coding.name)} cannot be in a product")
        return coding.span_name(factor.start, factor.stop)

    @cached_property
    def multiplied(self) -> tuple[tuple[slice, slice], ...]:
        """For each shared column, the two runs of own columns whose sums it multiplies."""
        own = dict(zip(self.variables, (term.columns for term in self.terms), strict=False))
        pairs = [
            (slice(a, a + 1), slice(b, b + 1))
            for first, second in self.interactions
            for a, b in product(own[first], own[second])
        ]
        for factors in self.products:
            a, b = (own[factor.variable][factor.start : factor.stop] for factor in factors)
            pairs.append((slice(a.start, a.stop), slice(b.start, b.stop)))
        return tuple(pairs)

    @cached_property
    def column_names(self) -> tuple[str, ...]:
        return tuple(name for term in self.terms for name in term.column_names)

    @cached_property
    def widths(self) -> dict[str, int]:
        """Each term's number of columns. Unlike `terms`, this is cheap for an oversized design."""
        own = {coding.name: len(coding.nonlinear) for coding in self.codings}
        shared = {f"{a} * {b}": own[a] * own[b] for a, b in self.interactions}
        return own | shared | {repr(factors): 1 for factors in self.products}

    def select(self, names: Iterable[str]) -> "Encoding":
        """These variables alone, in this encoding's order, with the interactions among them."""
        chosen = self._known(names)
        return Encoding(
            tuple(coding for coding in self.codings if coding.name in chosen),
            tuple(pair for pair in self.interactions if chosen.issuperset(pair)),
            tuple((a, b) for a, b in self.products if {a.variable, b.variable} <= chosen),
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
        self.check_present(table)
        check_design(len(table), self.widths)
        return self._design(len(table), (coding.values(table) for coding in self.codings))

    def values(self, table: Table) -> np.ndarray:
        """A row for each variable: its numbers with NaN for a blank, or its levels' indexes."""
        self.check_present(table)
        values = np.empty((len(self.codings), len(table)))
        for row, coding in zip(values, self.codings, strict=True):
            row[:] = coding.values(table)
        return values

    def table_of(self, values: np.ndarray) -> Table:
        """The reverse of `values`."""
        columns = {
            x.name: pd.Categorical.from_codes(own.astype(int), pd.Index(x.levels, dtype="str"))
            if isinstance(x, Category)
            else own
            for x, own in zip(self.codings, values, strict=True)
        }
        return Table(pd.DataFrame(columns, pd.RangeIndex(values.shape[1])))

    def columns(self, values: np.ndarray) -> np.ndarray:
        """The model columns of cases that are given as by `values`."""
        return self._design(values.shape[1], values)

    def _design(self, rows: int, values: Iterable[np.ndarray]) -> np.ndarray:
        design = np.empty((rows, len(self.column_names)), order="F")
        for coding, term, own in zip(self.codings, self.terms, values, strict=False):
            coding.write(own, design[:, term.columns.start : term.columns.stop])
        self.multiply(design)
        return design

    def multiply(self, design: np.ndarray) -> None:
        """Fill a design's shared columns from its own ones."""
        for column, (a, b) in enumerate(self.multiplied, design.shape[1] - len(self.multiplied)):
            design[:, column] = design[:, a].sum(axis=1) * design[:, b].sum(axis=1)

    def check_present(self, table: Table) -> None:
        """Refuse a table that lacks any of the variables."""
        columns = table.columns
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
                f"The model needs {listed(hints)}, which {table.name} lacks. Add or rename the "
                "columns; their order does not matter."
            )

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON."""
        variables = [
            {"name": coding.name, "kind": coding.kind, "fill": coding.fill}
            | {
                key: list(x) if isinstance(x, tuple) else x
                for key, x in asdict(coding).items()
                if x != () and key != "codes"
            }
            | coding.codes.to_data()
            for coding in self.codings
        ]
        return {
            "variables": variables,
            "interactions": [list(pair) for pair in self.interactions],
            "products": [[factor._asdict() for factor in pair] for pair in self.products],
        }

    @classmethod
    def from_data(cls, data: Mapping[str, Any]) -> "Encoding":
        """The reverse of `to_data`. Damaged data raises KeyError, TypeError or ValueError."""
        encoding = cls(
            tuple(map(_coding_from, data["variables"])),
            tuple((a, b) for a, b in data["interactions"]),
            tuple((Factor(**a), Factor(**b)) for a, b in data.get("products", ())),
        )
        encoding._known(name for pair in encoding.interactions for name in pair)
        for name, start, stop in (factor for pair in encoding.products for factor in pair):
            if not 0 <= start < stop <= encoding.widths[name]:
                raise ValueError(f"a product has columns that {quoted(name)} lacks")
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
    elif entry["kind"] == "curve":
        breaks = tuple(finite(x, f"A break of {quoted(name)}") for x in entry["breaks"])
        fill = finite(entry["fill"], f"The fill of {quoted(name)}")
        coding = Curve(name, fill, breaks, bool(entry["flags_blanks"]))
        consistent = bool(breaks) and list(breaks) == sorted(set(breaks))
    else:
        knots = tuple(finite(x, f"A knot of {quoted(name)}") for x in entry.get("knots", ()))
        coding = Number(name, finite(entry["fill"], f"The fill of {quoted(name)}"), knots)
        consistent = len(knots) not in (1, 2) and list(knots) == sorted(set(knots))
    if not consistent or (coding.kind, coding.fill) != (entry["kind"], entry["fill"]):
        raise ValueError(f"the entry for {quoted(name)} contradicts itself")
    return replace(coding, codes=Codes.from_data(entry))
