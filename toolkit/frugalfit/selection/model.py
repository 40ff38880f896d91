"""One subset of variables, looked at closely."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.rule import Rule
from frugalfit.decisions.utility import EVEN, expected_gain, gain_within, in_population
from frugalfit.display import cutoff_text, summary_html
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
    by its rank, and hold its variables if it was named or `rechoose` is false. `cutoff` is NaN
    where a payoff is an `Amount`, since each case then has its own.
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
        curve = self.by_cutoff
        cutoff = EVEN if self.study.amounts else self.cutoff
        return curve.apply(lambda column: np.interp(cutoff, curve["cutoff"], column))

    @property
    def sensitivity(self) -> float:
        """The share of the events that the model acts on, at its cutoff."""
        return float(self._chosen["sensitivity"])

    @property
    def specificity(self) -> float:
        """The share of the non-events that it does not act on."""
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
            The risk above which to act. By default, the one that the model was scored at, or
            each case's own under an `Amount`, raised until the study's rows meet `max_share`.

        Returns
        -------
        Rule
        """
        return self._own_rule if cutoff is None else self._rule_at(cutoff)

    @cached_property
    def _own_rule(self) -> Rule:
        return self._rule_at(None)

    def _rule_at(self, cutoff: float | None) -> Rule:
        predictor, ridged, _ = self._fitted
        study = self.study
        note = _RIDGE_NOTE if ridged else ""
        if cutoff is not None or not (study.amounts or study.max_share):
            cutoff = self.cutoff if cutoff is None else cutoff
            return Rule.for_study(study, predictor, cutoff, note, study.learner_name)
        cutoff = None if study.amounts else self._pricer.cutoff_without_cap(self._tally)
        rule = Rule.for_study(study, predictor, cutoff, note, study.learner_name, capped=False)
        return rule.within_share(study, self._risks) if study.max_share else rule

    @property
    def _risks(self) -> np.ndarray:
        """The rows' risks, spread as those of new cases will be."""

        def predict() -> np.ndarray:
            predictor, _, held_out = self._fitted
            if held_out is None:
                held_out = self._criterion.learner.held_out(self.variables)
            if held_out is None:
                return risk_of(predictor.log_odds(Table(self.study.table)))
            return risk_of(held_out.astype(float) + self.study.log_odds_shift)

        return self._criterion.cached(("new risks", self.variables), predict)

    @property
    def capacity_value(self) -> float:
        """What acting on one more percent of cases than `max_share` is expected to earn, per case.

        It is 0 where there is no cap, or room already for every case that is worth acting on.
        """
        study = self.study
        if study.max_share is None:
            return 0.0
        weights, _ = in_population(study.y, study.prevalence)
        gains = expected_gain(study.case_payoffs, self._risks)
        now, more = (gain_within(gains, weights, study.max_share + x) for x in (0, 0.01))
        return more - now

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
            "Cutoff": cutoff_text(self.cutoff),
            "1% more capacity": money(self.capacity_value) if self.study.max_share else "",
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
