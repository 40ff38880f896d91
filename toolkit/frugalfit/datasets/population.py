"""A simulated population: draw as many cases as you like, and learn what a rule is truly worth."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from frugalfit.errors import InputError
from frugalfit.studies.payoffs import Payoffs
from frugalfit.studies.study import Study

if TYPE_CHECKING:
    from frugalfit.decisions.rule import Rule

TEST_ROWS = 10_000
TRUTH_ROWS = 200_000
TRUTH_CELLS = 20_000_000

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

    `cases(generator, rows)` returns the predictors and the true log odds. `rows` and `seed` are
    the defaults of a draw, and `settings` holds further arguments of `Study`.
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
        """New cases and their true risks. The same rows and seed give the same cases."""
        return self._draw(self.rows if rows is None else rows, seed, SAMPLE_STREAM)

    def sample(self, rows: int | None = None, seed: int | None = None) -> pd.DataFrame:
        """The table of `draw`, as an analyst would get it."""
        return self.draw(rows, seed).table

    def study(self, rows: int | None = None, seed: int | None = None, **changes: Any) -> Study:
        """A study of `sample(rows, seed)`; `changes` override arguments of `Study`."""
        arguments = {
            "outcome": self.outcome,
            "costs": dict(self.prices),
            "payoffs": self.payoffs,
            "title": self.title,
            "about": self.about,
            **self.settings,
        }
        return Study(self.sample(rows, seed), **(arguments | changes))

    def test_sample(self, seed: int | None = None) -> pd.DataFrame:
        """10,000 cases that are independent of every `sample`."""
        return self._draw(TEST_ROWS, seed, TEST_STREAM).table

    def utility(self, rule: "Rule") -> float:
        """A rule's true utility per case at this population's prices, on one large fixed draw."""
        table, risk = self._truth
        pay = self.payoffs
        if_flagged = risk * pay.tp + (1 - risk) * pay.fp
        if_cleared = risk * pay.fn + (1 - risk) * pay.tn
        flagged = rule.decide(table)
        cost = sum(self.prices[name] for name in rule.variables)
        return float(np.where(flagged, if_flagged, if_cleared).mean() - cost)

    @cached_property
    def _truth(self) -> Draw:
        return self._draw(min(TRUTH_ROWS, TRUTH_CELLS // len(self.prices)), 0, TRUTH_STREAM)

    def _draw(self, rows: int, seed: int | None, stream: int) -> Draw:
        if not isinstance(rows, Integral) or rows < 1:
            raise InputError(f"rows={rows!r} cannot be drawn. Ask for a whole number, 1 or more.")
        generator = np.random.default_rng([stream, self.seed if seed is None else seed])
        table, log_odds = self.cases(generator, rows)
        risk = 1 / (1 + np.exp(-log_odds))
        outcome = pd.Series(generator.random(rows) < risk, name=self.outcome, dtype=int)
        return Draw(pd.concat([table, outcome], axis=1), risk)
