"""One subset of variables, looked at closely."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from frugalfit.decisions.rule import Rule
from frugalfit.display import summary_html
from frugalfit.models.logistic import Fit, Logistic
from frugalfit.scoring.pricing import Pricer
from frugalfit.studies.study import Study

_RIDGE_NOTE = (
    "The data do not determine every coefficient (separation or collinearity), so a weak ridge "
    "keeps them finite. Read a very large one as a direction, not as a size."
)


@dataclass(frozen=True, eq=False, repr=False)
class SubsetModel:
    """A row of `Result.top`, with what lies behind it. Rates and money are per case."""

    variables: tuple[str, ...]
    size: int
    cost: float
    payoff: float
    utility: float
    se: float
    cutoff: float
    splits: int
    study: Study
    _tally: np.ndarray
    _pricer: Pricer
    _outcomes: np.ndarray

    @cached_property
    def by_cutoff(self) -> pd.DataFrame:
        """At each cutoff: shares tp, fn, fp and tn, sensitivity, specificity, payoff, utility."""
        curve = self._pricer.by_cutoff(self._tally)
        return curve.assign(utility=curve["payoff"] - self.cost)

    @cached_property
    def _chosen(self) -> pd.Series:
        return self.by_cutoff[self.by_cutoff["cutoff"] == self.cutoff].iloc[0]

    @property
    def sensitivity(self) -> float:
        return float(self._chosen["sensitivity"])

    @property
    def specificity(self) -> float:
        return float(self._chosen["specificity"])

    @property
    def table(self) -> pd.DataFrame:
        """The 2×2 table, as shares of all cases."""
        return pd.DataFrame(
            self._chosen[["tp", "fn", "fp", "tn"]].to_numpy().reshape(2, 2),
            pd.Index(["event", "no event"], name="actual"),
            pd.Index([self.study.action, self.study.no_action], name="decision"),
        )

    @property
    def _design(self) -> np.ndarray:
        return self.study.design[:, self.study.encoding.columns_of(self.variables)]

    @cached_property
    def _fit(self) -> Fit:
        return Logistic(self._design, self._outcomes).fit()

    @cached_property
    def pseudo_r2(self) -> float:
        """The paper's: the mean fitted risk of events less that of non-events, on all rows."""
        log_odds = self._fit.log_odds(self._design) + self.study.log_odds_shift
        risk = (1 + np.tanh(log_odds / 2)) / 2
        events = self.study.y == 1
        return float(risk[events].mean() - risk[~events].mean())

    def rule(self) -> Rule:
        """These variables fitted to all rows, with this cutoff."""
        coefficients = self._fit.coefficients.copy()
        coefficients[0] += self.study.log_odds_shift
        note = _RIDGE_NOTE if self._fit.ridged else ""
        return Rule.of(self.study, self.variables, coefficients, self.cutoff, note)

    def __repr__(self) -> str:
        return f"<Model of {', '.join(self.variables) or 'nothing'}: utility {self.utility:.6g}>"

    def _repr_html_(self) -> str:
        money = self.study.money
        facts = {
            "Cost": money(self.cost),
            "Payoff": money(self.payoff),
            "Utility": money(self.utility),
            "Cutoff": f"{self.cutoff:g}",
            "Sensitivity": f"{self.sensitivity:.1%}",
            "Specificity": f"{self.specificity:.1%}",
            "Pseudo-R²": f"{self.pseudo_r2:.3f}",
        }
        heading = ", ".join(self.variables) or "No variables"
        return summary_html(heading, facts, self.table.map("{:.1%}".format).reset_index())
