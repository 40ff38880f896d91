"""A policy gives each case an action and a bill. Assessment and prediction rely on this alone."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from frugalfit.studies.costs import Costs
from frugalfit.studies.payoffs import Payoffs
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.tables.table import Table, TableSource, read_table

LABELS = ("title", "about", "outcome", "event", "action", "no_action", "currency")
"""The words that a policy takes from its study."""


class Decisions(NamedTuple):
    """For each case: its risk, whether to act on it, and what its measurements cost."""

    risk: np.ndarray
    acted: np.ndarray
    spending: np.ndarray


@dataclass(frozen=True, repr=False, kw_only=True)
class Policy(ABC):
    """A way to decide cases, with the prices and payoffs that it was chosen under."""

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

    @property
    def variables(self) -> tuple[str, ...]:
        """Everything that the policy may measure."""
        return self.costs.variables

    @abstractmethod
    def apply(self, table: Table) -> Decisions:
        """Decide every row of a table."""

    @abstractmethod
    def _filled(self, table: Table) -> np.ndarray:
        """For each row, the names of the variables that were needed and missing, as one text."""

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
        return self.apply(read_table(table)).risk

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
        return self.apply(read_table(table)).acted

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
        return self.apply(read_table(table)).spending

    def predict(self, table: TableSource) -> pd.DataFrame:
        """Each case's risk and decision, as a table.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the policy's variables, in any order.

        Returns
        -------
        DataFrame
            `risk`, `decision` in the study's words, and `filled`: the variables that were missing.
            The index is the DataFrame's, or the line numbers of the file.
        """
        table = read_table(table)
        risk, acted, _ = self.apply(table)
        filled = pd.array(self._filled(table), dtype="str")
        columns = {"risk": risk, "decision": self._words(acted), "filled": filled}
        return pd.DataFrame(columns, index=table.frame.index)

    def _words(self, acted: np.ndarray) -> np.ndarray:
        return np.where(acted, self.action, self.no_action)

    def save(self, path: FilePath) -> None:
        """Write the policy as JSON, which `frugalfit.load` reads.

        Parameters
        ----------
        path : str or Path
            The file. An existing one is replaced only once the new one is complete.
        """
        write_atomically(path, self.to_json())
