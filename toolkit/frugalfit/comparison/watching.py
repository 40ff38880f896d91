"""Watching optimizers work: several side by side, or one proposal by proposal."""

from collections.abc import Iterable
from functools import partial
from typing import Any

import pandas as pd

from frugalfit.comparison.presets import as_optimizers
from frugalfit.comparison.setup import Setup
from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Pace, Snapshot, drain, pausing
from frugalfit.runs.workers import Workers
from frugalfit.selection.optimizers.base import Optimizer, Request
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study
from frugalfit.wording import whole_number

_LAPS = 50
_JUDGING_SPLITS = 96
_MOST_STEPPED = 20_000
_STEP_COLUMNS = [
    *("step", "evaluations", "variables", "utility", "accepted"),
    *("phase", "temperature", "current", "tabu", "population"),
]


def contest(
    study: Study,
    methods: Iterable[Optimizer | str] = tuple(OPTIMIZERS),
    *,
    evaluations: int = 3000,
    seed: int = 0,
    criterion: str | None = "crossval",
    progress: bool = True,
) -> pd.DataFrame:
    """Run optimizers side by side, noting as they go how good each one's leading model is.

    The columns are method, evaluations, variables and utility. The utility is from splits that no
    optimizer sees, so it can fall when one is misled.
    """
    job = contest_job(with_criterion(study, criterion), methods, evaluations, seed)
    return drain(job, "Racing", progress)


def contest_job(
    study: Study, methods: Iterable[Optimizer | str], evaluations: int, seed: int
) -> Job[pd.DataFrame]:
    optimizers = as_optimizers(methods)
    seed = whole_number(seed, "seed", 0)
    evaluations = whole_number(evaluations, "evaluations", 1)
    titles = [optimizer.title for optimizer in optimizers]
    names = [o.title if titles.count(o.title) == 1 else repr(o) for o in optimizers]
    arena = Setup.of(study, _JUDGING_SPLITS, seed)
    rows = list[tuple[Any, ...]]()
    table = pd.DataFrame(columns=["method", "evaluations", "variables", "utility"])
    with Workers(1) as workers:
        judge = arena.scorer(workers)
        loops = [arena.loop(evaluations, seed, workers) for _ in names]
        runs = {i: loops[i].steps(optimizer) for i, optimizer in enumerate(optimizers)}
        for lap in range(1, _LAPS + 1):
            for i, steps in list(runs.items()):
                loop = loops[i]
                done = (lap - 1) / _LAPS
                if lap < _LAPS and loop.budget.fraction >= lap / _LAPS:
                    continue
                for pause in steps:
                    if lap < _LAPS and loop.budget.fraction >= lap / _LAPS and pause:
                        break
                    if pause is None:
                        yield Snapshot(table, done)
                else:
                    del runs[i]
                leader = loop.table()[0]
                judging = judge.score([leader], arena.judge.rounds)
                [utility] = yield from pausing(judging, partial(Snapshot, table, done))
                rows.append((names[i], loop.budget.spent, loop.problem.names(leader), utility))
            table = pd.DataFrame(rows, columns=table.columns)
            yield Snapshot(table, lap / _LAPS)


def step_through(
    study: Study,
    method: Optimizer | str,
    *,
    evaluations: int = 1000,
    seed: int = 0,
    criterion: str | None = "crossval",
) -> pd.DataFrame:
    """One row for each proposal of a run; proposals made together share a `step`.

    Each has the evaluations spent by then, its variables, the utility that the optimizer was told,
    and whether it was accepted. Then comes the optimizer's state after that step, where it has
    one: phase, temperature, current model, tabu list and population.
    """
    steps = drain(step_job(with_criterion(study, criterion), method, evaluations, seed), "Running")
    if steps.empty:
        raise InputError(f"The first step needs over {evaluations:,} evaluations. Allow more.")
    return steps


def step_job(
    study: Study, method: Optimizer | str, evaluations: int, seed: int
) -> Job[pd.DataFrame]:
    [optimizer] = as_optimizers([method])
    seed = whole_number(seed, "seed", 0)
    evaluations = whole_number(evaluations, "evaluations", 1, _MOST_STEPPED)
    rows: list[tuple[Any, ...]] = []

    def watch(request: Request, reply: list[float], notes: dict[str, Any]) -> None:
        names = loop.problem.names
        step = rows[-1][0] + 1 if rows else 1
        accepted = set(notes.get("accepted", ()))
        state = (
            notes.get("phase", "search" if notes else "opening"),
            notes.get("temperature"),
            names(notes["current"]) if "current" in notes else None,
            tuple(study.variables[j] for j in notes["tabu"]) if "tabu" in notes else None,
            tuple(map(names, notes["population"])) if "population" in notes else None,
        )
        for subset, utility in zip(request.subsets, reply, strict=True):
            rows.append(
                (step, loop.budget.spent, names(subset), utility, subset in accepted, *state)
            )

    with Workers(1) as workers:
        loop = Setup.of(study, _JUDGING_SPLITS, seed).loop(evaluations, seed, workers)
        pace = Pace()
        for _ in loop.steps(optimizer, watch):
            if pace.due():
                yield Snapshot(pd.DataFrame(rows, columns=_STEP_COLUMNS), loop.budget.fraction)
    yield Snapshot(pd.DataFrame(rows, columns=_STEP_COLUMNS), 1.0)
