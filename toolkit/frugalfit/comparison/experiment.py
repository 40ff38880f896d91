"""Running a comparison study."""

import random
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from itertools import islice
from typing import Any

from frugalfit.comparison.comparison import Comparison, RunRecord
from frugalfit.comparison.presets import RUNS, as_optimizers, preset
from frugalfit.comparison.setup import Setup
from frugalfit.comparison.truth import find_truth
from frugalfit.runs.jobs import Job, Pace, Snapshot, drain, finish, pausing
from frugalfit.runs.processes import worker_processes
from frugalfit.runs.workers import Workers
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.optimizers.loop import LEAGUE_SIZE
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study
from frugalfit.wording import whole_number

TRUTH_SPLITS = 501
_RUNS_IN_A_TASK = 4
_KNOWN_MODELS = 200


def compare(
    study: Study,
    settings: str | Iterable[Optimizer | str] = "quick",
    *,
    runs: int | None = None,
    evaluations: int = 3000,
    truth_splits: int = TRUTH_SPLITS,
    seed: int = 0,
    criterion: str | None = "crossval",
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Comparison:
    """Give each optimizer `runs` seeded runs of `evaluations`, and see how many of the 20 best
    models each run finds.

    `settings` is "quick" (49 settings, 6 runs), "paper" (410 settings, 30 runs), or a list of
    optimizers (30 runs). The truth is scored on `truth_splits` splits that no run sees. The work
    is done in `workers` processes, or on `executor`. Ctrl-C keeps the runs so far, which are
    spread evenly over the methods.
    """
    job = compare_job(
        with_criterion(study, criterion),
        settings,
        runs,
        evaluations,
        truth_splits,
        seed,
        workers,
        executor,
    )
    return drain(job, "Comparing", progress)


def compare_job(
    study: Study,
    settings: str | Iterable[Optimizer | str] = "quick",
    runs: int | None = None,
    evaluations: int = 3000,
    truth_splits: int = TRUTH_SPLITS,
    seed: int = 0,
    workers: int | None = None,
    executor: Any = None,
) -> Job[Comparison]:
    """`compare` as a job, under the study's own criterion."""
    if isinstance(settings, str):
        optimizers = preset(settings, study.need_payoffs().scale)
        usual_runs = RUNS[settings]
    else:
        optimizers = as_optimizers(settings)
        usual_runs = RUNS["paper"]
    runs = whole_number(usual_runs if runs is None else runs, "runs", 1)
    evaluations, seed = whole_number(evaluations, "evaluations", 1), whole_number(seed, "seed", 0)
    arena = Setup.of(study, whole_number(truth_splits, "truth_splits", 1), seed)
    found = Comparison(study, tuple(optimizers), evaluations, (), None, False)
    yield Snapshot(found, 0.0)

    with ExitStack() as stack:
        threads = stack.enter_context(Workers(workers, executor))
        pool = executor or stack.enter_context(worker_processes(threads.count, __name__))
        processes = stack.enter_context(Workers(threads.count, pool))
        pace = Pace()
        search = find_truth(arena, evaluations, seed, threads, processes)
        truth = yield from pausing(search, lambda: Snapshot(found, 0.0))
        found = replace(found, known=truth)
        known = dict(islice(truth.utilities.items(), _KNOWN_MODELS))
        order = fair_order(optimizers)
        queue = ((i, optimizers[i], run) for run in range(runs) for i in order)
        tasks = iter(lambda: list(islice(queue, _RUNS_IN_A_TASK)), [])
        records: list[RunRecord] = []
        results = processes.poll(_perform_runs, (arena, known, evaluations, seed), tasks)
        for batch in stack.enter_context(closing(results)):
            records += batch or ()
            if pace.due():
                if len(records) > len(found.records):
                    found = replace(found, records=tuple(records))
                yield Snapshot(found, min(len(records) / (runs * len(optimizers)), 0.999))
    yield Snapshot(replace(found, records=tuple(records), finished=True), 1.0)


def fair_order(optimizers: Sequence[Optimizer]) -> list[int]:
    """Positions, so ordered that any first part has the same random share of every method."""
    by_method = defaultdict(list)
    rng = random.Random(0)
    turns = dict[int, float]()
    for position, optimizer in enumerate(optimizers):
        by_method[optimizer.title].append(position)
    for positions in by_method.values():
        rng.shuffle(positions)
        turns |= {position: rank / len(positions) for rank, position in enumerate(positions)}
    return sorted(turns, key=turns.__getitem__)


def _perform_runs(
    shared: tuple[Setup, dict[int, float], int, int], runs: list[tuple[int, Optimizer, int]]
) -> list[RunRecord]:
    arena, known, evaluations, seed = shared
    best = list(known)[:LEAGUE_SIZE]
    records = []
    with Workers(1) as workers:
        judge = arena.scorer(workers)
        for setting, optimizer, run in runs:
            # By the settings themselves, so that a run does not depend on what else is compared.
            own_seed = random.Random(f"{seed} {run} {optimizer!r}").getrandbits(48)
            began = time.thread_time()
            loop = arena.loop(evaluations, own_seed, workers).run(optimizer)
            seconds = time.thread_time() - began
            table = loop.table()
            reached = known.get(table[0])
            if reached is None:
                [reached] = finish(judge.score(table[:1], arena.judge.rounds))
            p20 = len(set(table) & set(best)) / len(best)
            long = len(loop.scored_at_length)
            effort = (loop.budget.spent, seconds, loop.visits - long, long)
            records.append(RunRecord(setting, run, p20, known[best[0]] - reached, *effort))
    return records
