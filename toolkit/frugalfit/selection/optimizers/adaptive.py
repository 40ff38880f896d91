"""What the four optimizers of Fouskakis & Draper (2008) have in common: their section 3.1."""

from collections.abc import Sequence

import param

from frugalfit.selection.optimizers.base import Context, Problem, Request, TypedOptimizer, setting
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE


class AdaptiveOptimizer(TypedOptimizer):
    """Scores a proposal on one split, and on N* only if it would enter the league table."""

    n_star: int = setting(
        param.Integer,
        default=5,
        bounds=(1, 500),
        label="N*",
        doc="Splits for a model that would enter the league table.",
    )
    adaptive: bool = setting(
        param.Boolean,
        default=True,
        label="Adaptive N*",
        doc="If off, every proposal is scored on all N* splits.",
    )
    shared_splits: bool = setting(
        param.Boolean,
        default=False,
        label="Shared splits",
        doc="Use the same balanced splits for every model. The paper draws new ones at each visit.",
    )

    def visit(self, subsets: Sequence[int]) -> Request:
        """A request for these subsets, on the splits that the settings call for."""
        return Request(subsets, self.n_star, not self.shared_splits, self.adaptive)

    def opening(self, problem: Problem, run: Context) -> Request:
        """A run's first request: random models, to fill the league table."""
        return self.visit([problem.random(run.rng) for _ in range(LEAGUE_SIZE)])
