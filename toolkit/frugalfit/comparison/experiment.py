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
from frugalfit.runs.jobs import Job, Pace, Snapshot, blocking, finish, pausing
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
"""How many true utilities go to each worker. A run's winner is nearly always among them."""


def compare_job(
    study: Study,
    settings: str | Iterable[Optimizer | str] = "quick",
    runs: int | None = None,
    evaluations: int = 3000,
    *,
    truth_splits: int = TRUTH_SPLITS,
    seed: int = 0,
    criterion: str | None = "crossval",
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Job[Comparison]:
    """Compare optimizers by how many of the true best 20 models their runs find.

    This is the experiment of Fouskakis & Draper (2008). Ctrl-C keeps the runs so far, which are
    spread evenly over the methods.

    Parameters
    ----------
    study : Study
        The problem, with its prices and payoffs.
    settings : {"quick", "paper"} or iterable of Optimizer or str, default "quick"
        The optimizers to compare. The presets have 49 and 410 settings.
    runs : int, optional
        Seeded runs of each setting: by default 6 for "quick", and otherwise 30.
    evaluations : int, default 3000
        Each run's budget.
    truth_splits : int, default 501
        The true best models are scored on this many splits, which no run sees.
    seed : int, default 0
        The same seed gives the same result.
    criterion : {"crossval", "reference"} or None, default "crossval"
        How models are scored. The default is the paper's, and None is the study's own.
    workers : int, optional
        Processes to use; by default one for each core.
    executor : concurrent.futures.Executor or Dask client, optional
        Makes the runs, in place of local processes.
    progress : bool, default True
        Show a progress bar.

    Returns
    -------
    Comparison
        Every run, and the paper's tables. Start with its `summary()`.

    Examples
    --------
    >>> from concurrent.futures import ThreadPoolExecutor
    >>> study = ff.example("heart").replace(max_cost=10)
    >>> with ThreadPoolExecutor(1) as threads:  # quicker to start than processes
    ...     comparison = ff.compare(
    ...         study, ["race", "tabu"], runs=2, evaluations=200, truth_splits=12,
    ...         executor=threads, progress=False,
    ...     )
    >>> comparison.status
    'Finished: 4 runs of 200 evaluations.'
    """
    study = with_criterion(study, criterion)
    if isinstance(settings, str):
        optimizers = preset(settings, study.typical_payoffs.scale)
        usual_runs = RUNS[settings]
    else:
        optimizers = as_optimizers(settings)
        usual_runs = RUNS["paper"]
    runs = whole_number(usual_runs if runs is None else runs, "runs", 1)
    evaluations = whole_number(evaluations, "evaluations", 1)
    seed = whole_number(seed, "seed", 0)
    setup = Setup.of(study, whole_number(truth_splits, "truth_splits", 1), seed)
    comparison = Comparison(study, tuple(optimizers), evaluations, (), None, False)
    yield Snapshot(comparison, 0.0)

    with ExitStack() as stack:
        threads = stack.enter_context(Workers(workers, executor))
        pool = executor or stack.enter_context(worker_processes(threads.count, __name__))
        processes = stack.enter_context(Workers(threads.count, pool))
        pace = Pace()
        finding_truth = find_truth(setup, evaluations, seed, threads, processes)
        truth = yield from pausing(finding_truth, lambda: Snapshot(comparison, 0.0))
        comparison = replace(comparison, known=truth)
        true_utilities = dict(islice(truth.utilities.items(), _KNOWN_MODELS))
        order = fair_order(optimizers)
        queue = ((i, optimizers[i], run) for run in range(runs) for i in order)
        tasks = iter(lambda: list(islice(queue, _RUNS_IN_A_TASK)), [])
        records: list[RunRecord] = []
        results = processes.poll(_perform_runs, (setup, true_utilities, evaluations, seed), tasks)
        for batch in stack.enter_context(closing(results)):
            records += batch or ()
            if pace.due():
                if len(records) > len(comparison.records):
                    comparison = replace(comparison, records=tuple(records))
                yield Snapshot(comparison, min(len(records) / (runs * len(optimizers)), 0.999))
    yield Snapshot(replace(comparison, records=tuple(records), finished=True), 1.0)


compare = blocking(compare_job, "Comparing")


def fair_order(optimizers: Sequence[Optimizer]) -> list[int]:
    """Order the positions so that any first part has the same random share of every method."""
    by_method = defaultdict(list)
    rng = random.Random(0)
    fractions = dict[int, float]()
    for position, optimizer in enumerate(optimizers):
        by_method[optimizer.title].append(position)
    for positions in by_method.values():
        rng.shuffle(positions)
        fractions |= {position: rank / len(positions) for rank, position in enumerate(positions)}
    return sorted(fractions, key=fractions.__getitem__)


def _perform_runs(
    shared: tuple[Setup, dict[int, float], int, int], runs: list[tuple[int, Optimizer, int]]
) -> list[RunRecord]:
    """Make some runs in a worker, each given as its setting's position, optimizer and number."""
    setup, true_utilities, evaluations, seed = shared
    best = list(true_utilities)[:LEAGUE_SIZE]
    records = []
    with Workers(1) as workers:
        judge = setup.scorer(workers)
        for setting, optimizer, run in runs:
            # Seeded by its own settings, so that a run does not depend on what else is compared.
            own_seed = random.Random(f"{seed} {run} {optimizer!r}").getrandbits(48)
            began = time.thread_time()
            loop = setup.loop(evaluations, own_seed, workers).run(optimizer)
            seconds = time.thread_time() - began
            table = loop.table()
            reached = true_utilities.get(table[0])
            if reached is None:
                [reached] = finish(judge.score(table[:1], setup.judge.rounds))
            p20 = len(set(table) & set(best)) / len(best)
            long = len(loop.scored_at_length)
            effort = (loop.budget.spent, seconds, loop.visits - long, long)
            records.append(RunRecord(setting, run, p20, true_utilities[best[0]] - reached, *effort))
    return records
