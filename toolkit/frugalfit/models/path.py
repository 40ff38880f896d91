"""A sequence of models, each with its price and utility."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import numpy as np
import pandas as pd

from frugalfit.decisions.cases.judged import read_test_table
from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.decisions.utility import acted_on, in_population, mean_payoff
from frugalfit.display import summary_html
from frugalfit.models.design import Design
from frugalfit.models.validation.indexes import accuracy
from frugalfit.studies.payoffs import CasePayoffs
from frugalfit.studies.study import Study
from frugalfit.tables.table import TableSource
from frugalfit.wording import counted, whole_number

UTILITY = (
    "Expected payoff per case at the break-even cutoff, less the cost, taking the penalised full "
    "model's risks of these rows as the truth."
)


class PathModel(Protocol):
    """What a path needs from the model at each step."""

    @property
    def variables(self) -> tuple[str, ...]: ...

    def log_odds(self, matrix: np.ndarray) -> np.ndarray: ...

    def rule(self, cutoff: float | None = None) -> Rule: ...


M = TypeVar("M", bound=PathModel)


@dataclass(frozen=True, eq=False, repr=False)
class Path(Generic[M]):
    """The models that a method passes through, from step 0, where it starts.

    `details` has the method's own columns for each step. `truth` holds the risks of the study's
    rows against which every step's utility is computed.
    """

    title: str
    design: Design
    models: Sequence[M]
    details: pd.DataFrame
    truth: np.ndarray

    @property
    def steps(self) -> pd.DataFrame:
        """`table()` from step 1 on."""
        return self._table.iloc[1:]

    def table(self, test: TableSource | None = None) -> pd.DataFrame:
        """Tabulate every step.

        Parameters
        ----------
        test : DataFrame or path, optional
            Cases with observed outcomes, which add deviance, roc_area, brier and test_utility.

        Returns
        -------
        DataFrame
            The method's own columns, then variables, size, cost and utility.
        """
        if test is None:
            return self._table.copy()
        matrix, y = self.design.held_out(test)
        study = self.design.study
        payoffs = _test_payoffs(study, test)
        rows = []
        for model in self.models:
            log_odds = model.log_odds(matrix) + study.log_odds_shift
            payoff = _payoff(study, payoffs, log_odds, y)
            rows.append(accuracy(log_odds, y) | {"test_utility": payoff})
        table = self._table.join(pd.DataFrame(rows))
        return table.assign(test_utility=table["test_utility"] - table["cost"])

    def model(self, step: int) -> M:
        """Get the model at one step.

        Parameters
        ----------
        step : int
            A row label of `table()`.

        Returns
        -------
        LogisticModel or Tree
            A tree has only `variables` and `rule`.
        """
        return self.models[whole_number(step, "step", 0, len(self.models) - 1)]

    def rule(self, step: int | None = None, cutoff: float | None = None) -> Rule:
        """Turn one step into a decision rule.

        Parameters
        ----------
        step : int, optional
            By default, the step of highest utility within the study's `max_cost`.
        cutoff : float, optional
            The risk above which to act. By default, the break-even risk.

        Returns
        -------
        Rule
        """
        return self.model(self.best_step if step is None else step).rule(cutoff)

    @property
    def best_step(self) -> int:
        """The step of highest utility among those that the study's constraints allow."""
        study = self.design.study
        table = self._table
        study.need_payoffs()
        cap = np.inf if study.max_cost is None else max(study.max_cost, table["cost"].min())
        return int(table["utility"].where(table["cost"] <= cap * (1 + 1e-12)).argmax())

    @cached_property
    def _table(self) -> pd.DataFrame:
        study = self.design.study
        variables = pd.Series([model.variables for model in self.models])
        costs = np.array([study.costs.total(names) for names in variables])
        log_odds = (
            model.log_odds(self.design.matrix) + study.log_odds_shift for model in self.models
        )
        each = study.case_payoffs if study.payoffs else None
        payoffs = np.array([_payoff(study, each, x, self.truth) for x in log_odds])
        return self.details.assign(
            variables=variables, size=list(map(len, variables)), cost=costs, utility=payoffs - costs
        ).rename_axis("step")

    def __repr__(self) -> str:
        return f"<{self.title}: {counted(len(self.models) - 1, 'step')}>"

    def _repr_html_(self) -> str:
        table = self._table.drop(columns="variables").reset_index().round(4)
        return summary_html(
            self.title, {"Utility": UTILITY, "About": self.design.study.about}, table
        )


def _test_payoffs(study: Study, test: TableSource) -> CasePayoffs | None:
    """The payoffs of a test table's rows that have an outcome."""
    if not study.amounts:
        return study.case_payoffs if study.payoffs else None
    table, rows, _, _ = read_test_table(test, study, (), paid=True)
    return study.need_payoffs().of_cases(table.numbers).take(rows)


def _payoff(
    study: Study, payoffs: CasePayoffs | None, log_odds: np.ndarray, events: np.ndarray
) -> float:
    """The payoff per case from acting where that is expected to pay, up to `max_share`.

    `events` holds outcomes or their risks.
    """
    if payoffs is None:
        return np.nan
    weights, _ = in_population(events, study.prevalence)
    acted = acted_on(payoffs, risk_of(log_odds), weights, study.max_share)
    return mean_payoff(payoffs, events, acted, study.prevalence)
