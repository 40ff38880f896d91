"""A policy gives each case an action and a bill. Assessment and prediction rely on this alone."""

import json
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, cast

import numpy as np
import pandas as pd

from frugalfit.decisions.cases.new_cases import Needed, NewCases
from frugalfit.decisions.cases.readings import Reading, readings_from_data, readings_to_data
from frugalfit.decisions.policy_file import read_policy
from frugalfit.decisions.reasons import main_reasons, with_reasons
from frugalfit.errors import InputError
from frugalfit.studies.codings import Category, Number
from frugalfit.studies.costs import Costs
from frugalfit.studies.encoding import Encoding
from frugalfit.studies.payoffs import Payoffs, as_payoffs
from frugalfit.studies.price_lists import read_costs
from frugalfit.tables.disk import FilePath, write_atomically
from frugalfit.tables.table import Table, TableSource, read_table
from frugalfit.wording import finite

if TYPE_CHECKING:
    from frugalfit.decisions.exports.card import Card
    from frugalfit.decisions.rule import Rule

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
    max_share: float | None = None

    kind: ClassVar[str]
    """What files and messages call it."""
    format: ClassVar[int]
    """The version of its file."""

    @property
    def variables(self) -> tuple[str, ...]:
        """Everything that the policy may measure."""
        return self.costs.variables

    @property
    @abstractmethod
    def amounts(self) -> tuple[str, ...]:
        """The columns of the payoffs that a decision turns on. Every case must bring them."""

    @property
    @abstractmethod
    def encoding(self) -> Encoding:
        """A coding for each of the variables."""

    @property
    def inputs(self) -> Encoding:
        """A coding for each column that a case may need: the variables, and then the amounts."""
        others = (Number(name, 0.0) for name in self.amounts if name not in self.variables)
        return Encoding((*self.encoding.codings, *others))

    @property
    @abstractmethod
    def rules(self) -> tuple["Rule", ...]:
        """The rule of each step. The last has all the variables."""

    @abstractmethod
    def with_rules(self, rules: Sequence["Rule"]) -> "Policy":
        """This policy with other rules for the same variables."""

    @abstractmethod
    def meeting_share(self, table: Table, weights: np.ndarray) -> "Policy":
        """This policy, with thresholds at which these weighted cases meet its `max_share`."""

    @property
    @abstractmethod
    def protocol(self) -> str:
        """What to do at each risk, in words."""

    @property
    def measured(self) -> tuple[str, ...]:
        """The variables that are numbers."""
        return tuple(x.name for x in self.encoding.codings if not isinstance(x, Category))

    @abstractmethod
    def apply(self, table: Table) -> Decisions:
        """Decide every row of a study's cleaned table, or of `NewCases.table`."""

    def read(self, table: TableSource, optional: Collection[str] = ()) -> NewCases:
        """Read new cases as the study read its own table. `optional` variables may be absent."""
        source = read_table(table, keep_original=True)
        cases = NewCases.read(source, self.encoding, self.readings, optional)
        return cases.with_amounts(self.payoffs) if self.payoffs and self.amounts else cases

    def needed(self, cases: NewCases) -> Needed:
        """For each variable, the rows that buy it. Only their cells are checked."""
        return dict.fromkeys(cases.columns, np.ones(len(cases.source), bool))

    def checked(self, table: TableSource) -> NewCases:
        """Read finished cases, and check the cells that each one's decision uses."""
        cases = self.read(table)
        return cases.checked(self.needed(cases))

    def _decided(self, table: TableSource) -> Decisions:
        """Decide new cases, all or none: an array has no place for a reason."""
        cases = self.checked(table)
        cases.check_all_usable()
        return self.apply(cases.table)

    @abstractmethod
    def _own_data(self) -> dict[str, Any]:
        """Plain data for the fields that this kind of policy adds."""

    @classmethod
    @abstractmethod
    def _from_data(cls, data: dict[str, Any], **shared: Any) -> Self:
        """The reverse of `_own_data`, given the fields that every policy has."""

    def to_data(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return {
            "kind": f"frugalfit {self.kind}",
            "format": self.format,
            **{label: getattr(self, label) for label in (*LABELS, "note")},
            **self._own_data(),
            "readings": readings_to_data(self.readings),
            "costs": self.costs.to_data(),
            "payoffs": self.payoffs and self.payoffs.to_data(),
            "max_share": self.max_share,
            "prevalence": self.prevalence,
        }

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        """The reverse of `to_data`. Damage raises KeyError, TypeError or ValueError."""
        prevalence = data["prevalence"]
        # Text in this place would be taken for a path, which a policy must never open.
        costs = read_costs({**data["costs"]})
        payoffs = as_payoffs(data["payoffs"])
        readings = data.get("readings", {})
        amounts = [name for name in (payoffs.columns if payoffs else ()) if name in readings]
        share = data.get("max_share")
        return cls._from_data(
            data,
            costs=costs,
            readings=readings_from_data(readings, [*costs.variables, *amounts]),
            payoffs=payoffs,
            max_share=None if share is None else finite(share, "max_share"),
            prevalence=None if prevalence is None else finite(prevalence, "The prevalence"),
            **{label: str(data[label]) for label in (*LABELS, "note")},
        )

    def to_json(self) -> str:
        """The text of the file that `save` writes."""
        return json.dumps(self.to_data(), indent=2, ensure_ascii=False) + "\n"

    @classmethod
    def from_json(cls, content: str | bytes, name: str = "The file") -> Self:
        """The reverse of `to_json`; `name` is what messages call the file."""
        return read_policy(content, name, cls)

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
        return self._decided(table).risk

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
        return self._decided(table).acted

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
        return self._decided(table).spending

    def predict(self, table: TableSource, *, reasons: bool = False) -> pd.DataFrame:
        """Each case's risk and decision, as a table.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the policy's variables, in any order.
        reasons : bool, default False
            Whether to add `reason_1` to `reason_3`: the values that do most for each decision,
            with what they do to the odds against an average case.

        Returns
        -------
        DataFrame
            `risk`, `decision` in the study's words, `filled`: the variables that were missing, and
            `reason`. A case with an impossible value, an unseen level or nothing filled in has no
            risk, "no decision" and a reason. The index is the DataFrame's, or the file's lines.

        Raises
        ------
        InputError
            If a variable's column is missing, or seems to be on another scale than the study's.
            `confirm_units` lifts the second refusal.
        """
        cases = self.checked(table)
        risk, acted, _ = self.apply(cases.table)
        found = cases.predictions(risk, self._words(acted))
        if not reasons:
            return found
        return with_reasons(
            found, main_reasons(self.rules[-1], cases.table, np.where(acted, 1, -1))
        )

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

    # The modules below build on this one, and load libraries that scoring does not need.

    def card(self, table: TableSource | None = None, *, bands: int = 6, points: int = 20) -> "Card":
        """Bands and small whole points to add up by hand, and what that rounding costs.

        Parameters
        ----------
        table : DataFrame or path, optional
            Cases on which to measure the cost. By default they are simulated to be like the
            study's. The points do not depend on them.
        bands : int, default 6
            The most bands for one number.
        points : int, default 20
            The most points for one band. Fewer are used where they do nearly as well.

        Returns
        -------
        Card
            Print it, or `save` it as a page. It has `table()`, `risks()`, `threshold` and `cost`.
        """
        from frugalfit.decisions.exports.card import make_card

        return make_card(self, table, bands, points)

    def to_sql(
        self, table: str = "cases", keep: str | Iterable[str] = (), *, finished: bool = False
    ) -> str:
        """One SQL query that gives the columns of `predict`. A classifier has none.

        Parameters
        ----------
        table : str, default "cases"
            The table or view to score. A dot separates its schema.
        keep : str or list of str, optional
            Other columns to return, such as an identifier.
        finished : bool, default False
            For a pathway: whether a blank is a missing result, and not one still to come.

        Returns
        -------
        str
            A `SELECT` of the kept columns, the variables and the results.
        """
        from frugalfit.decisions.exports.sql import to_sql

        return to_sql(self, table, keep, finished)

    def to_workbook(self, path: FilePath, rows: int = 1000, *, finished: bool = False) -> None:
        """Write a workbook whose formulas decide the cases that are typed or pasted into it.

        Boosted trees and classifiers have none.

        Parameters
        ----------
        path : str or Path
            An .xlsx file.
        rows : int, default 1000
            How many cases it has room for.
        finished : bool, default False
            For a pathway: whether a blank is a missing result, and not one still to come.
        """
        from frugalfit.decisions.exports.workbook import workbook_bytes

        if not str(path).lower().endswith(".xlsx"):
            raise InputError(f"{path} would not open as a workbook. End its name in .xlsx.")
        write_atomically(path, workbook_bytes(self, rows, finished))

    def recalibrate(self, table: TableSource, prevalence: float | None = None) -> Self:
        """Fit the risks to a new site or period. The variables stay.

        The log odds get a new intercept, and a new slope if the cases reject the old one at 5%.
        The thresholds stay too, unless they must move to meet a `max_share` on these cases.

        Parameters
        ----------
        table : DataFrame or path
            Cases with the variables and the outcome. At least 10 must have each outcome.
        prevalence : float, optional
            The true share of events there, if the table oversamples them.

        Returns
        -------
        Rule or Pathway
            A new one, whose `note` says what changed.
        """
        from frugalfit.decisions.recalibration import recalibrated

        return cast(Self, recalibrated(self, table, prevalence))
