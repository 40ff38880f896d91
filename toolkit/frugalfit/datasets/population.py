"""A simulated population: draw as many cases as you like, and learn what a rule is truly worth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Unpack

import numpy as np
import pandas as pd

from frugalfit.decisions.policy import Policy
from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.utility import case_payoffs
from frugalfit.studies.costs import Costs
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.settings import StudyArguments
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table
from frugalfit.wording import whole_number

TEST_ROWS = 10_000
TRUTH_ROWS = 200_000
TRUTH_CELLS = 20_000_000
"""True utility is measured on `TRUTH_ROWS` cases, or on fewer if they would pass this size."""

# Separate random streams: no seed can make a sample share cases with the draws that judge it.
SAMPLE_STREAM, TEST_STREAM, TRUTH_STREAM, DESIGN_STREAM = range(4)

Cases = Callable[[np.random.Generator, int], tuple[pd.DataFrame, np.ndarray]]


class Draw(NamedTuple):
    """Cases with their outcomes, and the true risk of each."""

    table: pd.DataFrame
    risk: np.ndarray


@dataclass(frozen=True, eq=False)
class Population:
    """A known source of cases, with the prices and payoffs that make a study of them.

    Parameters
    ----------
    title, about : str
        The labels of its studies.
    cases : callable
        ``cases(generator, rows)`` returns a DataFrame of predictors, and the true log odds.
    prices : dict
        Each variable's price.
    payoffs : Payoffs
        What each decision is worth.
    rows, seed : int
        The defaults of a draw. `seed` is 0 unless given.
    outcome : str, default "y"
        The name of the outcome column.
    settings : dict, optional
        Further arguments of `Study`.
    """

    title: str
    about: str
    cases: Cases = field(repr=False)
    prices: Mapping[str, float] = field(repr=False)
    payoffs: Payoffs
    rows: int
    seed: int = 0
    outcome: str = "y"
    settings: Mapping[str, Any] = field(default_factory=dict, repr=False)

    def draw(self, rows: int | None = None, seed: int | None = None) -> Draw:
        """Draw cases, with their true risks.

        Parameters
        ----------
        rows : int, optional
            The number of cases. By default, the population's `rows`.
        seed : int, optional
            The same rows and seed give the same cases. By default, the population's `seed`.

        Returns
        -------
        Draw
            The cases as `table`, and the true `risk` of each.
        """
        return self._draw(self.rows if rows is None else rows, seed, SAMPLE_STREAM)

    def sample(self, rows: int | None = None, seed: int | None = None) -> pd.DataFrame:
        """Draw cases as an analyst would get them, without their true risks.

        Parameters
        ----------
        rows : int, optional
            The number of cases. By default, the population's `rows`.
        seed : int, optional
            The same rows and seed give the same cases. By default, the population's `seed`.

        Returns
        -------
        DataFrame
            The predictors and the outcome.
        """
        return self.draw(rows, seed).table

    def study(
        self, rows: int | None = None, seed: int | None = None, **changes: Unpack[StudyArguments]
    ) -> Study:
        """Draw cases and make a study of them.

        Parameters
        ----------
        rows : int, optional
            The number of cases. By default, the population's `rows`.
        seed : int, optional
            The same rows and seed give the same cases. By default, the population's `seed`.
        **changes
            Arguments of `Study`, in place of the population's own.

        Returns
        -------
        Study
            A study of ``sample(rows, seed)``, with the population's prices and payoffs.
        """
        arguments: dict[str, Any] = {
            "outcome": self.outcome,
            "costs": dict(self.prices),
            "payoffs": self.payoffs,
            "title": self.title,
            "about": self.about,
            **self.settings,
        }
        return Study(self.sample(rows, seed), **{**arguments, **changes})

    def test_sample(self, seed: int | None = None) -> pd.DataFrame:
        """Draw 10,000 cases that are independent of every `sample`.

        Parameters
        ----------
        seed : int, optional
            By default, the population's `seed`.

        Returns
        -------
        DataFrame
            The predictors and the outcome.
        """
        return self._draw(TEST_ROWS, seed, TEST_STREAM).table

    def utility(self, rule: Policy) -> float:
        """Measure what a rule is truly worth, on one large fixed draw.

        Parameters
        ----------
        rule : Rule or Pathway
            One whose variables are this population's.

        Returns
        -------
        float
            The expected payoff per case less the rule's cost, at the population's prices.
        """
        table, risk = self._truth
        priced = replace(rule, costs=Costs.of(self.prices).select(rule.variables))
        _, acted, spending = priced.apply(Table(table))
        return float((case_payoffs(self.payoffs, risk, acted) - spending).mean())

    @cached_property
    def _truth(self) -> Draw:
        return self._draw(min(TRUTH_ROWS, TRUTH_CELLS // len(self.prices)), 0, TRUTH_STREAM)

    def _draw(self, rows: int, seed: int | None, stream: int) -> Draw:
        rows = whole_number(rows, "rows", 1)
        generator = np.random.default_rng([stream, self.seed if seed is None else seed])
        table, log_odds = self.cases(generator, rows)
        risk = risk_of(log_odds)
        outcome = pd.Series(generator.random(rows) < risk, name=self.outcome, dtype=int)
        return Draw(pd.concat([table, outcome], axis=1), risk)
