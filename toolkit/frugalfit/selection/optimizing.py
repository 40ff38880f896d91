"""A search by an optimizer: the loop, with its table scored in full as it goes and at its end."""

from collections.abc import Sequence
from contextlib import closing

from frugalfit.runs.jobs import Steps
from frugalfit.scoring.scorer import Scorer
from frugalfit.selection.optimizers.base import Budget, Optimizer, Problem
from frugalfit.selection.optimizers.loop import Loop

_USUAL_SIZE = 10
_DEFAULT_SECONDS = 20.0
_FIRST_TABLE = 250
_TABLE_GROWTH = 1.25


def default_evaluations(problem: Problem, scorer: Scorer) -> int:
    """More for more variables, and fewer where each evaluation is slow."""
    if not problem.validated:  # no noise to see through
        return max(30 * len(problem.optional), 3000)
    wanted = min(max(600 * len(problem.optional), 20_000), 100_000)
    affordable = _DEFAULT_SECONDS * problem.round / scorer.criterion.seconds(_USUAL_SIZE, 1)
    return int(max(min(wanted, affordable), 3000))


class Optimizing:
    def __init__(
        self,
        optimizer: Optimizer,
        problem: Problem,
        scorer: Scorer,
        budget: Budget,
        seed: int,
        journal: Sequence[float],
    ) -> None:
        self._optimizer = optimizer
        self._scorer = scorer
        self._budget = budget
        self.loop = Loop(problem, scorer, budget, seed, journal)

    @property
    def evaluations(self) -> int:
        return self._budget.spent

    @property
    def fraction(self) -> float:
        return self._budget.fraction

    def steps(self) -> Steps[None]:
        # A league table from fresh splits leaves no tally to show or reprice. So it is scored on
        # the common splits, outside the budget, at points that do not depend on who is watching.
        rounds = self._scorer.criterion.rounds
        due = float(_FIRST_TABLE)
        with closing(self.loop.steps(self._optimizer)) as steps:
            for between_requests in steps:
                if between_requests and self._budget.spent >= due:
                    due = _TABLE_GROWTH * self._budget.spent
                    yield from self._scorer.score(self.loop.league.table(), rounds)
                yield None
        # An optimizer may never meet the smallest model, and no answer should be worse than that.
        yield from self._scorer.score([*self.loop.table(), self.loop.problem.required], rounds)
