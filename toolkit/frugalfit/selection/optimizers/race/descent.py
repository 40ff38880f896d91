"""Backward elimination on the guess, to reach variables that pay only together.

A climb from the empty model never buys the first of a data matrix behind a dear fee, either parent of a
pure interaction, or one of two variables whose difference is what matters.
"""

import numpy as np

from frugalfit.scoring.subsets import from_positions, positions_in
from frugalfit.selection.optimizers.base import Problem
from frugalfit.selection.optimizers.race.surrogate import Surrogate

_SHARE_AT_ONCE = 0.2


def descend(problem: Problem, guess: Surrogate) -> np.ndarray:
    """From all the variables to where no deletion pays: that subset, and those one deletion on."""
    fee_of = problem.costs.fee_of
    constraints = problem.constraints
    panels = [from_positions(np.flatnonzero(fee_of == i)) for i in range(problem.costs.fees.size)]
    subset = problem.required | constraints.optional
    while extras := subset ^ problem.required:
        singles = [1 << j for j in positions_in(extras)]
        parts = singles + [data & extras for data in panels if data & extras]
        packed = problem.pack([subset, *(subset ^ part for part in parts)])
        payoff = guess.theory(packed, packed[:1])
        utility = payoff - constraints.costs(packed)
        # Rounded, so that the unit of money cannot break a tie.
        gains = ((utility[1:] - utility[0]) / problem.payoffs.scale).round(12)
        # A data matrix is judged only once its idle members are gone.
        if gains[: len(singles)].max() > 0:
            gains = gains[: len(singles)]
        order = np.argsort(-gains, kind="stable")[: max(int(_SHARE_AT_ONCE * len(singles)), 1)]
        if gains.max() > 0:
            order = order[gains[order] > 0] if gains.size == len(singles) else order[:1]
        elif problem.feasible(subset):
            return packed
        for place in order.tolist():
            subset &= ~parts[place]
    return problem.pack([subset])
