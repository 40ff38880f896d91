"""A guess at any subset's utility that needs no fit, and learns from those that are scored."""

import numpy as np
from scipy.special import ndtr

from frugalfit.kernels.subsets import subset_costs
from frugalfit.scoring.subsets import as_masks
from frugalfit.selection.optimizers.base import Problem

_EFFECT_PENALTY = 3.0
"""Shrinks each variable's correction as would this many models that showed no need for one."""
_SLOPE_PENALTY = 1.6e-5


def _sums(packed: np.ndarray, values: np.ndarray) -> np.ndarray:
    return subset_costs(packed, values, np.full(values.size, -1), np.zeros(0))


class Surrogate:
    """Theory first, then a regression that corrects it, with one term for each variable.

    The theory turns a subset's R² into the payoff of separating two normal distributions. The
    cost needs no guessing.
    """

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        variables = len(problem.variables)
        self._overfit = problem.widths * (2 / problem.rows)
        slope = _SLOPE_PENALTY * problem.payoffs.scale**2
        self._penalties = np.array([1e-9, slope, *[_EFFECT_PENALTY] * variables])
        self._corrections = np.zeros(variables + 2)

    def theory(self, packed: np.ndarray, *hints: np.ndarray) -> np.ndarray:
        """The payoff to expect above that of flagging no one. `hints` go to `Problem.explained`."""
        r2 = self._problem.explained(packed, *hints)
        problem = self._problem
        payoffs = self._problem.payoffs
        if problem.validated:
            r2 -= (1 - r2) * _sums(packed, self._overfit)
        r2 = np.clip(r2, 1e-9, 0.999)
        distance = np.sqrt(r2 / (1 - r2) / problem.rate / (1 - problem.rate))
        on_hits = problem.prevalence * (payoffs.tp - payoffs.fn)
        on_alarms = (1 - problem.prevalence) * (payoffs.tn - payoffs.fp)
        threshold = np.log(on_alarms / on_hits) / distance
        hits, alarms = ndtr(distance / 2 - threshold), ndtr(-distance / 2 - threshold)
        return np.asarray(on_hits * hits - on_alarms * alarms)

    def payoff(self, packed: np.ndarray, theory: np.ndarray) -> np.ndarray:
        level, slope = self._corrections[:2]
        return np.asarray(level + (1 + slope) * theory + _sums(packed, self._corrections[2:]))

    def learn(
        self, packed: np.ndarray, theory: np.ndarray, payoffs: np.ndarray, weights: np.ndarray
    ) -> None:
        """Refit the correction to all the scored subsets."""
        masks = as_masks(packed, len(self._problem.variables))
        met = np.append([True, True], masks.any(axis=0))
        features = np.column_stack([np.ones(len(packed)), theory, masks[:, met[2:]]])
        weighted = features.T * weights
        normal = weighted @ features + np.diag(self._penalties[met])
        self._corrections[met] = np.linalg.solve(normal, weighted @ (payoffs - theory))
