"""One subset of variables, looked at closely."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.display import percent, summary_html
from frugalfit.models.learners.base import FittedSubset
from frugalfit.models.model import Model
from frugalfit.models.validation.resampling import Refitter
from frugalfit.runs.jobs import finish
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.pricing import Pricer
from frugalfit.scoring.subsets import names_in
from frugalfit.selection.repeats import Procedure, choose_subset
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table

_RIDGE_NOTE = (
    "The data do not determine every coefficient (separation or collinearity), so a weak ridge "
    "keeps them finite. Read a very large one as a direction, not as a size."
)


@dataclass(frozen=True, eq=False, repr=False)
class SubsetModel(Model):
    """A row of `Result.top`, with what lies behind it. Rates and money are per case.

    `validate` and `calibration` repeat the whole search in each resample if the model was taken
    by its rank, and hold its variables if it was named or `rechoose` is false.
    """

    variables: tuple[str, ...]
    size: int
    payoff: float
    utility: float
    se: float
    cutoff: float
    splits: int
    study: Study
    _tally: np.ndarray
    _pricer: Pricer
    _criterion: Criterion
    _procedure: Callable[[], Procedure]
    _rank: int | None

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
    def _fitted(self) -> FittedSubset:
        fit = partial(self._criterion.learner.fit, self.study, self.variables)
        return self._criterion.cached(("fit", self.variables), fit)

    @property
    def pseudo_r2(self) -> float:
        """The paper's: the mean fitted risk of events less that of non-events, on all rows."""

        def measure() -> float:
            risk = risk_of(self._fitted.predictor.log_odds(Table(self.study.table)))
            events = self.study.y == 1
            return float(risk[events].mean() - risk[~events].mean())

        return self._criterion.cached(("pseudo_r2", self.variables), measure)

    def rule(self, cutoff: float | None = None) -> Rule:
        """Fit these variables to all rows, and make a decision rule of them.

        Parameters
        ----------
        cutoff : float, optional
            The risk above which to act. By default, the one that the model was scored at.

        Returns
        -------
        Rule
        """
        predictor, ridged, _ = self._fitted
        cutoff = self.cutoff if cutoff is None else cutoff
        note = _RIDGE_NOTE if ridged else ""
        return Rule.for_study(self.study, predictor, cutoff, note, self.study.learner_name)

    def _log_odds(self) -> np.ndarray:
        log_odds = self._fitted.predictor.log_odds(Table(self.study.table))
        return log_odds - self.study.log_odds_shift

    def _refitter(self, rechoose: bool) -> Refitter:
        choice = self._rank if rechoose and self._rank is not None else self.variables
        return partial(_refit, self._procedure(), choice)

    def __repr__(self) -> str:
        return (
            f"<SubsetModel of {', '.join(self.variables) or 'nothing'}: utility {self.utility:.6g}>"
        )

    def _repr_html_(self) -> str:
        money = self.study.money
        facts = {
            "Warnings": " ".join(self.study.warnings),
            "Cost": money(self.cost),
            "Payoff": money(self.payoff),
            "Utility": money(self.utility),
            "Cutoff": percent(self.cutoff),
            "Sensitivity": f"{self.sensitivity:.1%}",
            "Specificity": f"{self.specificity:.1%}",
            "Pseudo-R²": f"{self.pseudo_r2:.3f}",
        }
        heading = ", ".join(self.variables) or "No variables"
        return summary_html(heading, facts, self.table.map("{:.1%}".format).reset_index())


def is_fitted(criterion: Criterion, variables: tuple[str, ...]) -> bool:
    """Whether a model of these variables can give its rule and pseudo-R² without a fit."""
    return all(criterion.has_cached((kind, variables)) for kind in ("fit", "pseudo_r2"))


def _refit(
    procedure: Procedure, choice: int | tuple[str, ...], weights: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Fit to a resample either these variables, or those that its own search puts at this rank."""
    rows = np.repeat(np.arange(weights.size), weights.astype(np.intp))
    part, recipe, criterion = finish(procedure.prepare(rows))
    if isinstance(choice, int):
        choice = names_in(finish(choose_subset(part, recipe, criterion, choice)), part)
    predictor, ridged, _ = criterion.learner.fit(part, choice)
    return predictor.log_odds(Table(procedure.study.table)) - part.log_odds_shift, ridged
