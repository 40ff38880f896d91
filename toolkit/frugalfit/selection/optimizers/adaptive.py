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
        label="Splits (N*)",
        doc="How many splits of the rows score a model that would enter the best 20.",
    )
    adaptive: bool = setting(
        param.Boolean,
        default=True,
        label="One split first",
        doc="Drop a model after one poor split. If off, every model gets all N* splits.",
    )
    shared_splits: bool = setting(
        param.Boolean,
        default=False,
        label="Shared splits",
        doc="Use the same balanced splits for every model. The paper draws new ones at each visit.",
    )

    def inactive_settings(self, criterion: str = "crossval") -> dict[str, str]:
        if criterion != "crossval":
            names = ("n_star", "adaptive", "shared_splits")
            return dict.fromkeys(names, "Only cross-validation splits the rows.")
        return {"adaptive": "There is only one split."} if self.n_star == 1 else {}

    def visit(self, subsets: Sequence[int]) -> Request:
        """A request for these subsets, on the splits that the settings call for."""
        return Request(subsets, self.n_star, not self.shared_splits, self.adaptive)

    def opening(self, problem: Problem, run: Context) -> Request:
        """A run's first request: random models, to fill the league table."""
        return self.visit([problem.random(run.rng) for _ in range(LEAGUE_SIZE)])
