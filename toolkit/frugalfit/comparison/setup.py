"""One study, laid out once, on which any optimizer can be run from any seed."""

from dataclasses import dataclass

from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, make_criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Constraints
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.optimizers.base import Budget, Problem
from frugalfit.selection.optimizers.loop import Loop
from frugalfit.studies.splits import make_rounds
from frugalfit.studies.study import Study

_SHARED_SPLITS = 192
"""Fresh splits never run out, so runs on shared ones get more than any budget could use well."""


@dataclass(frozen=True, eq=False)
class Setup:
    study: Study
    judge: Criterion
    """Scores models on splits that no run sees."""

    @classmethod
    def of(cls, study: Study, splits: int, seed: int) -> "Setup":
        study.need_payoffs()
        return cls(study, make_criterion(study, make_rounds(study, splits, seed, "truth"), seed))

    def scorer(self, workers: Workers, criterion: Criterion | None = None) -> Scorer:
        criterion = criterion or self.judge
        pricer = criterion.pricer(self.study, None)
        return Scorer(criterion, pricer, Constraints(self.study), workers, Tallies())

    def loop(self, evaluations: int, seed: int, workers: Workers) -> Loop:
        criterion = make_criterion(self.study, _SHARED_SPLITS, seed, self.judge)
        problem = Problem(self.study, criterion)
        return Loop(problem, self.scorer(workers, criterion), Budget(evaluations), seed)
