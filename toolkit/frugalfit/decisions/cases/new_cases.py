"""The checks on new cases: which rows can be decided, and why the others cannot."""

import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from frugalfit.decisions.cases.columns import CaseColumn, read_column
from frugalfit.decisions.cases.readings import Reading
from frugalfit.decisions.cases.units import check_units
from frugalfit.errors import InputError
from frugalfit.studies.codings import Number
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Payoffs
from frugalfit.tables.table import Table
from frugalfit.tables.totals import total_rows
from frugalfit.wording import counted, find_name, named, quoted

NO_DECISION = "no decision"
NOTHING_FILLED = "nothing is filled in"
TOTAL_ROW = "the row is a total of other rows"

Needed = Mapping[str, np.ndarray]
"""For each variable, the rows whose decision uses it."""


@dataclass(frozen=True, eq=False)
class NewCases:
    """A table, read as the study read its own.

    `table` is what `Policy.apply` takes: numbers and known levels, with a stand-in for each
    unusable cell. `columns` says which those were. `checked` records which cells are `needed`, and
    the later methods ask only about those, so a value that a case did not buy is never held against
    it. Every case needs its `amounts`, the columns that the payoffs read, and `amount_faults` says
    why one has none to use.
    """

    source: Table
    table: Table
    columns: Mapping[str, CaseColumn]
    readings: Mapping[str, Reading]
    amounts: Mapping[str, CaseColumn] = field(default_factory=dict)
    amount_faults: np.ndarray | str = ""
    needed: Needed = field(default_factory=dict)

    @classmethod
    def read(
        cls,
        source: Table,
        encoding: Encoding,
        readings: Mapping[str, Reading],
        optional: Collection[str] = (),
    ) -> "NewCases":
        """Read the encoding's variables. An absent column is refused, or blank if `optional`."""
        absent = [name for name in optional if not find_name(name, source.columns)]
        whole = replace(source, frame=source.frame.assign(**dict.fromkeys(absent, np.nan)))
        whole = whole if absent else source
        encoding.check_present(whole)
        columns = {x.name: read_column(whole, x, readings.get(x.name)) for x in encoding.codings}
        frame = pd.DataFrame({name: x.values for name, x in columns.items()}, source.frame.index)
        return cls(source, Table(frame, source.file_name), columns, readings)

    def with_amounts(self, payoffs: Payoffs) -> "NewCases":
        """These cases, with the columns that the payoffs read. An absent one is refused."""
        source = self.source
        if absent := [name for name in payoffs.columns if not find_name(name, source.columns)]:
            raise InputError(
                f"The payoffs depend on {named(absent)}, which {source.name} lacks. Add each "
                "case's amount: its decision turns on it."
            )
        amounts = {
            name: self.columns.get(name)
            or read_column(source, Number(name, 0.0), self.readings.get(name))
            for name in payoffs.columns
        }
        faults = np.full(len(source), "", object)
        for name, column in amounts.items():
            _append(faults, column.rows, column.reasons, "; ")
            blank = f"{quoted(name)} is blank, and the decision needs this amount"
            _append(faults, np.flatnonzero(column.blank), blank, "; ")
        paying = payoffs.of_cases(lambda name: amounts[name].values).error_pays
        reason = f"{named(payoffs.columns)} makes a mistake pay better than either right decision"
        _append(faults, np.flatnonzero(paying), reason, "; ")
        frame = self.table.frame.copy(deep=False)
        for name, column in amounts.items():
            frame[name] = column.values
        table = replace(self.table, frame=frame)
        return replace(self, table=table, amounts=amounts, amount_faults=faults)

    def check_amounts(self, rows: np.ndarray) -> None:
        """Refuse these rows if any lacks a usable amount, since nothing can stand in for one."""
        faults = np.full(len(self.source), self.amount_faults, object)
        if (faulty := rows[faults[rows].astype(bool)]).size:
            raise InputError(f"{self._describe(faults, faulty)} Correct or remove such rows.")

    def checked(self, needed: Needed) -> "NewCases":
        """These cases with their needed cells. A column on another scale is refused."""
        for name, reading in self.readings.items():
            column = self.amounts.get(name) or self.columns.get(name)
            if column is not None and (numbers := column.numbers) is not None:
                used = (name in self.amounts or needed[name]) & ~np.isnan(numbers)
                check_units(self.source, name, reading, numbers[used])
        return replace(self, needed=needed)

    def reasons(self) -> np.ndarray:
        """For each row, why it cannot be decided, or ''."""
        reasons = self._faults()
        if self.readings:  # A rule of format 1 keeps its answers.
            needs_any = np.logical_or.reduce([self.needed[name] for name in self.columns])
            has_any = np.logical_or.reduce(
                [self.needed[name] & ~column.blank for name, column in self.columns.items()]
            )
            reasons[needs_any & ~has_any & (reasons == "")] = NOTHING_FILLED
            read = {**self.columns, **self.amounts}
            numbers = {x: y.numbers for x, y in read.items() if y.numbers is not None}
            reasons[total_rows(self.source, numbers, read)] = TOTAL_ROW
        return reasons

    def _faults(self) -> np.ndarray:
        """For each row, what is wrong with its cells, or ''."""
        faults = np.full(len(self.source), self.amount_faults, object)
        for name, column in self.columns.items():
            counts = self.needed[name][column.rows] & (name not in self.amounts)
            _append(faults, column.rows[counts], column.reasons[counts], "; ")
        return faults

    def names_where(self, masks: Mapping[str, np.ndarray]) -> np.ndarray:
        """For each row, the names whose masks hold in it, as one text."""
        names = np.full(len(self.source), "", object)
        for name, mask in masks.items():
            _append(names, np.flatnonzero(mask), name, ", ")
        return names

    def predictions(self, risk: np.ndarray, decisions: np.ndarray) -> pd.DataFrame:
        """The table that `Policy.predict` gives. A case with a reason loses its decision."""
        reasons = self.reasons()
        undecided = reasons.astype(bool)
        filled = {name: self.needed[name] & x.blank for name, x in self.columns.items()}
        texts = {
            "decision": np.where(undecided, NO_DECISION, decisions),
            "filled": np.where(undecided, "", self.names_where(filled)),
            "reason": reasons,
        }
        columns = {name: pd.array(x, dtype="str") for name, x in texts.items()}
        risk = np.where(undecided, np.nan, risk)
        return pd.DataFrame({"risk": risk, **columns}, index=self.source.frame.index)

    def check_all_usable(self) -> None:
        """Refuse the cases if any cannot be decided. Warn of one with nothing filled in."""
        reasons = self.reasons()
        rows = np.flatnonzero(reasons.astype(bool))
        if (faulty := rows[reasons[rows] != NOTHING_FILLED]).size:
            raise InputError(
                f"{counted(faulty.size, 'case')} cannot be decided. "
                f"{self._describe(reasons, faulty)} Correct or empty such cells, or call predict, "
                "which decides the other cases."
            )
        if rows.size:
            message = f"{self._describe(reasons, rows)} Such a case is scored on fills alone."
            warnings.warn(message, stacklevel=4)

    def replacements(self) -> str:
        """A note for a caller that scores `table` as it is: what was unusable, or ''."""
        reasons = self._faults()
        if not (rows := np.flatnonzero(reasons.astype(bool))).size:
            return ""
        return (
            f"In {counted(rows.size, 'case')}, a value could not be used, and was taken as blank "
            f"or as the commonest level. {self._describe(reasons, rows)}"
        )

    def _describe(self, reasons: np.ndarray, rows: np.ndarray) -> str:
        """Where these rows are, and the reason of the first."""
        first = f"On {self.source.place(rows[:1])} of {self.source.name}, {reasons[rows[0]]}."
        if rows.size == 1:
            return first
        return f"{first} See also {self.source.place(rows[1:])}."


def _append(texts: np.ndarray, rows: np.ndarray, more: str | np.ndarray, separator: str) -> None:
    texts[rows[texts[rows].astype(bool)]] += separator
    texts[rows] += more
