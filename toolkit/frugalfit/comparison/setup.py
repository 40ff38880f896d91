"""What all the runs of a comparison share."""

from dataclasses import dataclass

from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, make_criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.tallies import TallyStore
from frugalfit.selection.optimizers.base import Budget, Problem
from frugalfit.selection.optimizers.loop import Loop
from frugalfit.studies.splits import make_rounds
from frugalfit.studies.study import Study

_SHARED_SPLITS = 192
"""Fresh splits never run out, so runs on shared ones get more than any budget could use well."""


@dataclass(frozen=True, eq=False)
class Setup:
    """A study whose data are prepared once, on which any optimizer can run from any seed."""

    study: Study
    judge: Criterion
    """Scores models on splits that no run sees."""

    @classmethod
    def of(cls, study: Study, splits: int, seed: int) -> "Setup":
        """Prepare a study, with this many `splits` kept for judging."""
        study.need_payoffs()
        judge = make_criterion(study, make_rounds(study, splits, seed, "truth"), seed)
        return cls(study, judge.proposer)

    def scorer(self, workers: Workers, criterion: Criterion | None = None) -> Scorer:
        """A scorer, by default the judge's. Its store is new, so no run reuses another's work."""
        return Scorer(criterion or self.judge, self.study, None, workers, store=TallyStore())

    def loop(self, evaluations: int, seed: int, workers: Workers) -> Loop:
        """A new run, whose splits come from `seed`."""
        criterion = make_criterion(self.study, _SHARED_SPLITS, seed, self.judge)
        problem = Problem(self.study, criterion)
        return Loop(problem, self.scorer(workers, criterion), Budget(evaluations), seed)
