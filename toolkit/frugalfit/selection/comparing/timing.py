"""How long a comparison will take, from a brief trial on this computer."""

import time
from dataclasses import dataclass
from statistics import fmean

from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.runs.workers import Workers
from frugalfit.scoring.subsets import Constraints
from frugalfit.selection.comparing.arena import Arena
from frugalfit.selection.comparing.experiment import TRUTH_SPLITS
from frugalfit.selection.comparing.truth import truth_work
from frugalfit.selection.feasible import census
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.studies.study import Study

_TRIAL_EVALUATIONS, _TRIAL_SECONDS = 2000, 0.1
_STARTING_SECONDS = 3.0
"""For worker processes to import the library and load its kernels."""


@dataclass(frozen=True)
class Timing:
    per_evaluation: float
    truth_seconds: float
    truth_budgets: int

    def seconds(self, runs: int, evaluations: int, workers: int) -> float:
        """For this many runs in all, on idle cores."""
        searching = (runs + self.truth_budgets) * evaluations * self.per_evaluation
        return _STARTING_SECONDS + (self.truth_seconds + searching) / workers


def timing_job(study: Study) -> Job[Timing | None]:
    arena, paces = Arena.of(study, TRUTH_SPLITS, 0), list[float]()
    with Workers(1) as workers:
        for kind in OPTIMIZERS.values():
            loop, began = arena.loop(_TRIAL_EVALUATIONS, 0, workers), None
            for _ in loop.steps(kind()):
                # From the first pause, by which any kernel has been loaded.
                began = began or (time.thread_time(), loop.budget.spent)
                seconds, spent = time.thread_time() - began[0], loop.budget.spent - began[1]
                yield Snapshot(None, len(paces) / len(OPTIMIZERS))
                if spent and seconds > _TRIAL_SECONDS:
                    break
            if began and spent:
                paces.append(seconds / spent)
    yield Snapshot(Timing(fmean(paces or [0]), *truth_work(arena, census(Constraints(study)))), 1.0)
