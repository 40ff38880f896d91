"""The utilities of policies on held-out cases, and their paired differences, with intervals."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.assessment.holdout.assessment import HeldOutPolicy
from frugalfit.assessment.holdout.cases import Cases, Estimate, estimate_earnings
from frugalfit.assessment.holdout.repeats import Trial
from frugalfit.decisions.policy import Decisions
from frugalfit.decisions.utility import case_payoffs
from frugalfit.studies.study import Study

CONSTANTS = {"none": False, "all": True}
"""The policies that need no learning, and whether each acts."""


@dataclass(frozen=True, eq=False)
class Judge:
    """Judges policies by their names in a `Trial` or in `CONSTANTS`."""

    study: Study
    cases: Cases
    trials: Sequence[Trial]
    trial_of: np.ndarray
    """Case i is decided by the rules of `trials[trial_of[i]]`."""
    named: Trial
    """The rules that the figures are said to belong to."""
    own: Trial
    """The rules in use, on the study's rows."""
    repeats: Sequence[Trial]
    """Rules that show how far the figures could drift from those of `own`."""

    def best(self, *names: str) -> str:
        """The policy that earned the most on these cases, or the first of several that did.

        Acting on all is out of the question where only a share of cases can be acted on.
        """
        if (self.study.max_share or 1) < 1:
            names = tuple(name for name in names if not CONSTANTS.get(name))
        weights = self.cases.weights
        return max(names, key=lambda name: weights @ self._amounts(self._held_out(name)))

    def policy(self, name: str) -> HeldOutPolicy:
        decisions = self._held_out(name)
        drift = self._drift({name: 1})
        found = estimate_earnings(self.cases, decisions.acted, None, decisions.spending, drift)
        return HeldOutPolicy(
            self.named.variables.get(name, ()), found.value, found.interval, *decisions
        )

    def gain(self, name: str, over: str) -> Estimate:
        """What one policy gains over another, from their differences case by case."""
        first = self._held_out(name)
        second = self._held_out(over)
        spending = first.spending - second.spending
        drift = self._drift({name: 1, over: -1})
        return estimate_earnings(self.cases, first.acted, second.acted, spending, drift)

    def _amounts(self, held_out: Decisions) -> np.ndarray:
        return np.asarray(self.cases.earned(held_out.acted) - held_out.spending)

    def _decisions(self, trial: Trial, name: str) -> Decisions:
        if name not in CONSTANTS:
            return trial.decisions[name]
        rows = trial.decisions["chosen"].risk.size
        values = self.study.prevalence or self.study.y.mean(), CONSTANTS[name], 0.0
        return Decisions(*(np.broadcast_to(value, rows) for value in values))

    def _held_out(self, name: str) -> Decisions:
        size = self.cases.rows.size
        joined = Decisions(np.empty(size), np.empty(size, bool), np.empty(size))
        for number, trial in enumerate(self.trials):
            own = np.flatnonzero(self.trial_of == number)
            for whole, part in zip(joined, self._decisions(trial, name), strict=True):
                whole[own] = part[self.cases.rows[own]]
        return joined

    @cached_property
    def _weights(self) -> np.ndarray:
        return Cases.of(self.study, np.arange(self.study.y.size)).weights

    def _contrast(self, trial: Trial, signs: dict[str, int]) -> tuple[float, np.ndarray]:
        """A signed sum of policies on all the study's rows: its utility, and each row's payoff."""
        study = self.study
        payoffs = np.zeros(study.y.size)
        spending = 0.0
        for name, sign in signs.items():
            decisions = self._decisions(trial, name)
            payoffs += sign * case_payoffs(study.case_payoffs, study.y, decisions.acted)
            spending += sign * (self._weights @ decisions.spending)
        return float(self._weights @ payoffs - spending), payoffs

    def _drift(self, signs: dict[str, int]) -> float:
        """The variance that a contrast owes to the rows that its rules were learnt from.

        One part is its mean squared change from the rules in use to a repeat's. Folds add another,
        since every case helps to make the rules that judge the others. That covariance can be as
        large as the variance that comes from the rules' disagreeing, which therefore counts twice.
        """
        if not self.repeats:
            return 0.0
        in_use, _ = self._contrast(self.own, signs)
        changes = []
        mean = 0.0
        squares = 0.0
        for count, trial in enumerate(self.repeats, 1):
            utility, payoffs = self._contrast(trial, signs)
            changes.append((utility - in_use) ** 2)
            shares = (payoffs - self._weights @ payoffs) * self._weights
            if self.study.group_codes is not None:
                shares = np.bincount(self.study.group_codes, shares)
            # Welford's update, so that memory does not grow with the folds.
            shares -= mean
            squares += shares @ shares * (count - 1) / count
            mean += shares / count
        overlap = squares / (len(self.repeats) - 1) if len(self.trials) > 1 else 0.0
        return float(np.mean(changes) + overlap)
