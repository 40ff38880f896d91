"""What the four optimizers of Fouskakis & Draper (2008) have in common: their section 3.1."""

from collections.abc import Sequence

import param

from frugalfit.selection.optimizers.base import Context, Optimizer, Problem, Request
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE


class AdaptiveOptimizer(Optimizer):
    """Scores a proposal on one split, and on N* only if it would enter the league table."""

    n_star = param.Integer(
        5, bounds=(1, 500), label="N*", doc="Splits for a model that would enter the league table."
    )
    adaptive = param.Boolean(
        True, label="Adaptive N*", doc="If off, every proposal is scored on all N* splits."
    )
    shared_splits = param.Boolean(
        False,
        label="Shared splits",
        doc="Use the same balanced splits for every model. The paper draws new ones at each visit.",
    )

    def visit(self, subsets: Sequence[int]) -> Request:
        return Request(subsets, self.n_star, not self.shared_splits, self.adaptive)

    def opening(self, problem: Problem, run: Context) -> Request:
        """Random models, to fill the league table."""
        return self.visit([problem.random(run.rng) for _ in range(LEAGUE_SIZE)])
