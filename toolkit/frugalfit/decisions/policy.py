"""A policy gives each case an action and a bill. Assessment and prediction rely on this alone."""

import warnings
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.decisions.new_cases import NOTHING_FILLED, Needed, NewCases
from frugalfit.decisions.readings import Reading
from frugalfit.errors import InputError
from frugalfit.studies.costs import Costs
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Payoffs
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import counted

NO_DECISION = "no decision"
LABELS = ("title", "about", "outcome", "event", "action", "no_action", "currency")
"""The words that a policy takes from its study."""


class Decisions(NamedTuple):
    """For each case: its risk, whether to act on it, and what its measurements cost."""

    risk: np.ndarray
    acted: np.ndarray
    spending: np.ndarray


@dataclass(frozen=True, repr=False, kw_only=True)
class Policy(ABC):
    """A way to decide cases, with the prices and payoffs that it was chosen under.

    `apply` trusts its table, and is for a study's own rows. The public methods first check new
    cases against `readings`, which a rule of format 1 lacks.
    """

    costs: Costs
    payoffs: Payoffs | None
    prevalence: float | None
    note: str
    title: str
    about: str
    outcome: str
    event: str
    action: str
    no_action: str
    currency: str
    readings: Mapping[str, Reading] = field(default_factory=dict, hash=False)

    @property
    def variables(self) -> tuple[str, ...]:
        """Everything that the policy may measure."""
        return self.costs.variables

    @property
    @abstractmethod
    def encoding(self) -> Encoding:
        """A coding for each of the variables."""

    @abstractmethod
    def apply(self, table: Table) -> Decisions:
        """Decide every row of a study's cleaned table, or of `NewCases.table`."""

    def read(self, table: TableSource) -> NewCases:
        """Read new cases as the study read its own table."""
        return NewCases.read(read_table(table), self.encoding, self.readings)

    def _needed(self, cases: NewCases) -> Needed:
        """For each variable, the rows that buy it. Only their cells are checked."""
        return cases.everything()

    def _checked(self, table: TableSource) -> Decisions:
        """Decide new cases, all or none: an array has no place for a reason."""
        cases = self.read(table)
        needed = self._needed(cases)
        cases.check_scales(needed)
        reasons = cases.reasons(needed)
        rows = np.flatnonzero(reasons.astype(bool))
        if (faulty := rows[reasons[rows] != NOTHING_FILLED]).size:
            raise InputError(
                f"{counted(faulty.size, 'case')} cannot be decided. "
                f"{cases.describe(reasons, faulty)} Correct or empty such cells, or call predict, "
                "which decides the other cases."
            )
        if rows.size:
            message = f"{cases.describe(reasons, rows)} Such a case is scored on fills alone."
            warnings.warn(message, stacklevel=3)
        return self.apply(cases.table)

    @abstractmethod
    def to_json(self) -> str:
        """The text of the file that `save` writes."""

    def risk(self, table: TableSource) -> np.ndarray:
        """Each case's probability of the event.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the policy's variables, in any order.

        Returns
        -------
        ndarray
            One risk for each row, at the study's `prevalence` if it has one.
        """
        return self._checked(table).risk

    def decide(self, table: TableSource) -> np.ndarray:
        """Which cases to act on.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the policy's variables, in any order.

        Returns
        -------
        ndarray
            True for each row to act on.
        """
        return self._checked(table).acted

    def spending(self, table: TableSource) -> np.ndarray:
        """What is paid to measure each case.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the policy's variables, in any order.

        Returns
        -------
        ndarray
            One amount for each row.
        """
        return self._checked(table).spending

    def predict(self, table: TableSource) -> pd.DataFrame:
        """Each case's risk and decision, as a table.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the policy's variables, in any order.

        Returns
        -------
        DataFrame
            `risk`, `decision` in the study's words, `filled`: the variables that were missing, and
            `reason`. A case with an impossible value, an unseen level or nothing filled in has no
            risk, "no decision" and a reason. The index is the DataFrame's, or the file's lines.

        Raises
        ------
        InputError
            If a variable's column is missing, or is on another scale than the study's.
        """
        cases = self.read(table)
        risk, acted, _ = self.apply(cases.table)
        return self._predictions(cases, self._needed(cases), risk, self._words(acted))

    def _predictions(
        self, cases: NewCases, needed: Needed, risk: np.ndarray, decisions: np.ndarray
    ) -> pd.DataFrame:
        """The table that `predict` gives, in which a case with a reason loses its decision."""
        cases.check_scales(needed)
        reasons = cases.reasons(needed)
        undecided = reasons.astype(bool)
        texts = {
            "decision": np.where(undecided, NO_DECISION, decisions),
            "filled": np.where(undecided, "", cases.filled(needed)),
            "reason": reasons,
        }
        columns = {name: pd.array(x, dtype="str") for name, x in texts.items()}
        risk = np.where(undecided, np.nan, risk)
        return pd.DataFrame({"risk": risk, **columns}, index=cases.source.frame.index)

    def _words(self, acted: np.ndarray) -> np.ndarray:
        return np.array([self.no_action, self.action], object)[acted.astype(np.intp)]

    def save(self, path: FilePath) -> None:
        """Write the policy as JSON, which `frugalfit.load` reads.

        Parameters
        ----------
        path : str or Path
            The file. An existing one is replaced only once the new one is complete.
        """
        write_atomically(path, self.to_json())
