"""How long a comparison will take, from a brief trial on this computer."""

import time
from contextlib import closing
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from frugalfit.comparison.experiment import TRUTH_SPLITS
from frugalfit.comparison.setup import Setup
from frugalfit.comparison.truth import truth_work
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion
from frugalfit.scoring.scorer import TallyTask, perform
from frugalfit.scoring.subsets import Constraints, census
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.optimizers.loop import Loop
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.studies.study import Study

_TRIAL_EVALUATIONS = 2000
_TRIAL_SECONDS = 0.1
_TRIAL_ROUNDS = 32
_STARTING_SECONDS = 3.0
"""For worker processes to import the library and load its kernels."""


@dataclass(frozen=True)
class Timing:
    """Measured CPU seconds, from which the time of any comparison of one study follows."""

    per_evaluation: float
    truth_seconds: float
    """For scoring the true best models."""
    truth_budgets: int
    """The long runs that find those models, in units of one run's budget."""

    def seconds(self, runs: int, evaluations: int, workers: int) -> float:
        """The time that this many runs in all would take on idle cores."""
        searching = (runs + self.truth_budgets) * evaluations * self.per_evaluation
        return _STARTING_SECONDS + (self.truth_seconds + searching) / workers


def timing_job(study: Study) -> Job[Timing | None]:
    """Time a brief run of each optimizer.

    No clock is read across a yield, since another thread may be the one to resume.
    """
    setup = Setup.of(study, TRUTH_SPLITS, 0)
    searching = list[float]()
    judging = list[float]()
    with Workers(1) as workers:
        for kind in OPTIMIZERS.values():
            loop = setup.loop(_TRIAL_EVALUATIONS, 0, workers)
            searching.append(_seconds_per_evaluation(loop, kind()))
            judging.append(_seconds_per_round(setup.judge, loop.problem.pack(loop.table()[:2])))
            yield Snapshot(None, len(searching) / (len(OPTIMIZERS) + 1))
    rounds, budgets = truth_work(census(Constraints(study)).subsets, setup.judge.rounds)
    yield Snapshot(Timing(fmean(searching), rounds * fmean(judging), budgets), 1.0)


def _seconds_per_evaluation(loop: Loop, optimizer: Optimizer) -> float:
    with closing(loop.steps(optimizer)) as steps:
        next(steps, None)  # loads any kernel
        began = time.thread_time()
        had = loop.budget.spent
        for _ in steps:
            if loop.budget.spent > had and time.thread_time() - began > _TRIAL_SECONDS:
                break
    return (time.thread_time() - began) / max(loop.budget.spent - had, 1)


def _seconds_per_round(judge: Criterion, packed: np.ndarray) -> float:
    """Time the criterion directly, since a scorer might have the answer already."""
    rounds = min(_TRIAL_ROUNDS, judge.rounds)
    began = time.thread_time()
    perform(judge, TallyTask(packed, 0, rounds, None, np.zeros(1, np.uint8)))
    return (time.thread_time() - began) / (rounds * len(packed))
