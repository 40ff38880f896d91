"""A cheap estimate of any subset's payoff, which needs no fit and learns from scored subsets."""

from functools import cached_property

import numpy as np
from scipy.special import ndtr, ndtri

from frugalfit.decisions.utility import error_losses
from frugalfit.kernels.subsets import subset_costs
from frugalfit.scoring.subsets import as_masks, from_positions, positions_in
from frugalfit.selection.optimizers.base import Problem

_EFFECT_PENALTY = 3.0
"""Shrinks each variable's correction as would this many models that showed no need for one."""
_SLOPE_PENALTY = 1.6e-5
"""Shrinks the correction to the approximation's slope, in units of the payoffs' scale squared."""
_DISTANCES = np.geomspace(1e-4, 100, 600)
_SHARE_DELETED = 0.2
"""Backward elimination deletes up to this share of the variables in one step."""


def _sum_by_subset(packed: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each packed subset, the sum of the values of its variables."""
    return subset_costs(packed, values, np.full(values.size, -1), np.zeros(0))


class Surrogate:
    """A normal approximation to the payoff, and a ridge regression that corrects it.

    The approximation turns a subset's R² into the payoff of separating two normal distributions.
    The regression has one term for each variable. Costs are known, and need no estimate.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        variables = len(problem.variables)
        self._overfit = problem.widths * (2 / problem.rows)
        slope = _SLOPE_PENALTY * problem.payoffs.scale**2
        self._penalties = np.array([1e-9, slope, *[_EFFECT_PENALTY] * variables])
        self._corrections = np.zeros(variables + 2)
        """An intercept, a slope on the approximation, and an effect for each variable."""

    def approximate(self, packed: np.ndarray, *hints: np.ndarray) -> np.ndarray:
        """The normal approximation to each subset's payoff, above that of flagging no one.

        `hints` go to `Problem.explained`.
        """
        problem = self._problem
        alarm, miss = error_losses(problem.payoffs)
        r2 = problem.explained(packed, *hints)
        if problem.validated:
            r2 -= (1 - r2) * _sum_by_subset(packed, self._overfit)
        r2 = np.clip(r2, 1e-9, 0.999)
        distance = np.sqrt(r2 / (1 - r2) / problem.rate / (1 - problem.rate))
        on_hits = problem.prevalence * miss
        on_alarms = (1 - problem.prevalence) * alarm
        threshold = np.log(on_alarms / on_hits) / distance
        if problem.max_share:
            threshold = np.maximum(threshold, np.interp(distance, _DISTANCES, self._capacity))
        hits = ndtr(distance / 2 - threshold)
        alarms = ndtr(-distance / 2 - threshold)
        return np.asarray(on_hits * hits - on_alarms * alarms)

    @cached_property
    def _capacity(self) -> np.ndarray:
        """For two normal distributions at each of `_DISTANCES`, what `max_share` of them exceed."""
        distance = _DISTANCES
        share = self._problem.max_share or 1.0
        rate = self._problem.prevalence
        threshold = np.full(distance.size, -ndtri(min(share, 1 - 1e-9)))
        for halvings in range(2, 20):
            flagged = rate * ndtr(distance / 2 - threshold)
            flagged += (1 - rate) * ndtr(-distance / 2 - threshold)
            threshold += np.sign(flagged - share) * distance / 2**halvings
        return threshold

    def payoff(self, packed: np.ndarray, approximation: np.ndarray) -> np.ndarray:
        """Each subset's corrected payoff, given its approximation."""
        level, slope = self._corrections[:2]
        return np.asarray(
            level + (1 + slope) * approximation + _sum_by_subset(packed, self._corrections[2:])
        )

    def learn(
        self,
        packed: np.ndarray,
        approximation: np.ndarray,
        payoffs: np.ndarray,
        weights: np.ndarray,
        correct: bool = True,
    ) -> None:
        """Refit the correction to all the scored subsets, or else only the overall level."""
        if not correct:
            self._corrections[0] = np.average(payoffs - approximation, weights=weights)
            return
        masks = as_masks(packed, len(self._problem.variables))
        used = np.append([True, True], masks.any(axis=0))
        features = np.column_stack([np.ones(len(packed)), approximation, masks[:, used[2:]]])
        weighted = features.T * weights
        normal = weighted @ features + np.diag(self._penalties[used])
        self._corrections[used] = np.linalg.solve(normal, weighted @ (payoffs - approximation))

    def eliminate_backward(self) -> np.ndarray:
        """Delete variables from the full model while that pays, by the approximation alone.

        Returns the packed subset where it stops, followed by those one deletion further.

        This reaches variables that pay only together. A climb from the empty model never buys the
        first test behind a dear shared fee, either parent of a pure interaction, or one of two
        variables whose difference is what matters.
        """
        problem = self._problem
        costs = problem.costs
        bundles = [
            from_positions(np.flatnonzero(costs.fee_of == i)) for i in range(costs.fees.size)
        ]
        subset = problem.required | problem.constraints.optional
        while extras := subset ^ problem.required:
            singles = [1 << j for j in positions_in(extras)]
            deletions = singles + [bundle & extras for bundle in bundles if bundle & extras]
            packed = problem.pack([subset, *(subset ^ deletion for deletion in deletions)])
            utility = self.approximate(packed, packed[:1]) - problem.constraints.costs(packed)
            # Rounded, so that the unit of money cannot break a tie.
            gains = ((utility[1:] - utility[0]) / problem.payoffs.scale).round(12)
            # The variables behind one fee are judged together only once the idle ones are gone.
            if gains[: len(singles)].max() > 0:
                gains = gains[: len(singles)]
            order = np.argsort(-gains, kind="stable")[: max(int(_SHARE_DELETED * len(singles)), 1)]
            if gains.max() > 0:
                order = order[gains[order] > 0] if gains.size == len(singles) else order[:1]
            elif problem.feasible(subset):
                return packed
            for index in order.tolist():
                subset &= ~deletions[index]
        return problem.pack([subset])
