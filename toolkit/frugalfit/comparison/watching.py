"""Watching optimizers work: several side by side, or one proposal by proposal."""

import math
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

import pandas as pd

from frugalfit.comparison.presets import as_optimizers
from frugalfit.comparison.setup import Setup
from frugalfit.errors import InputError
from frugalfit.runs.jobs import Job, Pace, Snapshot, blocking, drain, pausing
from frugalfit.runs.workers import Workers
from frugalfit.selection.optimizers.base import Optimizer, Problem, Request
from frugalfit.selection.recipe import OPTIMIZERS
from frugalfit.selection.search import with_criterion
from frugalfit.studies.study import Study
from frugalfit.wording import whole_number

_STAGES = 50
"""A contest judges each optimizer's leading model this many times."""
_JUDGING_SPLITS = 96
_MOST_STEPPED_EVALUATIONS = 20_000
_STEP_COLUMNS = [
    *("step", "evaluations", "variables", "utility", "accepted"),
    *("phase", "temperature", "current", "tabu", "population"),
    *("events", "origin", "barred", "crossed", "parent", "parent_utility", "parent_survived"),
]


def contest_job(
    study: Study,
    methods: Iterable[Optimizer | str] = tuple(OPTIMIZERS),
    evaluations: int = 3000,
    seed: int = 0,
    *,
    criterion: str | None = "crossval",
    progress: bool = True,
) -> Job[pd.DataFrame]:
    """Run optimizers side by side, and record how good each one's leading model is as they go.

    Parameters
    ----------
    study : Study
        The problem, with its prices and payoffs.
    methods : iterable of Optimizer or str, optional
        The optimizers, or their names; by default all five.
    evaluations : int, default 3000
        Each one's budget.
    seed : int, default 0
        The same seed gives the same result.
    criterion : {"crossval", "reference"} or None, default "crossval"
        How models are scored. The default is the paper's, and None is the study's own.
    progress : bool, default True
        Show a progress bar.

    Returns
    -------
    pandas.DataFrame
        Up to 50 rows for each optimizer, which `plots.contest` draws. The utility is from splits
        that no optimizer sees, so it can fall when one is misled.

    Examples
    --------
    >>> table = ff.contest(ff.example("heart"), ["race", "tabu"], evaluations=200, progress=False)
    >>> list(table.columns)
    ['method', 'evaluations', 'variables', 'utility']
    """
    study = with_criterion(study, criterion)
    optimizers = as_optimizers(methods)
    seed = whole_number(seed, "seed", 0)
    evaluations = whole_number(evaluations, "evaluations", 1)
    titles = [optimizer.title for optimizer in optimizers]
    names = [o.title if titles.count(o.title) == 1 else repr(o) for o in optimizers]
    setup = Setup.of(study, _JUDGING_SPLITS, seed)
    rows = list[tuple[Any, ...]]()
    table = pd.DataFrame(columns=["method", "evaluations", "variables", "utility"])
    with Workers(1) as workers:
        judge = setup.scorer(workers)
        loops = [setup.loop(evaluations, seed, workers) for _ in names]
        runs = {i: loops[i].steps(optimizer) for i, optimizer in enumerate(optimizers)}
        for stage in range(1, _STAGES + 1):
            done = (stage - 1) / _STAGES
            goal = stage / _STAGES if stage < _STAGES else math.inf  # the last runs to the end
            for i, steps in list(runs.items()):
                loop = loops[i]
                if loop.budget.fraction >= goal:
                    continue
                for between_requests in steps:
                    if between_requests and loop.budget.fraction >= goal:
                        break
                    if between_requests is None:
                        yield Snapshot(table, done)
                else:
                    del runs[i]
                leader = loop.table()[0]
                judging = judge.score([leader], setup.judge.rounds)
                [utility] = yield from pausing(judging, partial(Snapshot, table, done))
                rows.append((names[i], loop.budget.spent, loop.problem.names(leader), utility))
            table = pd.DataFrame(rows, columns=table.columns)
            yield Snapshot(table, stage / _STAGES)


contest = blocking(contest_job, "Running the contest")


def step_through(
    study: Study,
    method: Optimizer | str,
    *,
    evaluations: int = 1000,
    seed: int = 0,
    criterion: str | None = "crossval",
) -> pd.DataFrame:
    """Record every proposal of one optimizer's run, and what the optimizer did with it.

    Parameters
    ----------
    study : Study
        The problem, with its prices and payoffs.
    method : Optimizer or str
        The optimizer, or its name.
    evaluations : int, default 1000
        The run's budget, of at most 20,000.
    seed : int, default 0
        The same seed gives the same result.
    criterion : {"crossval", "reference"} or None, default "crossval"
        How models are scored. The default is the paper's, and None is the study's own.

    Returns
    -------
    pandas.DataFrame
        A row for each proposal; those made together share a `step`. Each has the `evaluations`
        spent by then, its `variables`, the `utility` that the optimizer was told, and whether it
        was `accepted`. Then comes the optimizer's state after that step, where it has one:
        `phase`, `temperature`, `current` model, `tabu` list and `population`.

        `events` names what was unusual: a "jump" to a new stage, a "restart" of one, a tabu move
        made by "aspiration" or "forced" for lack of any other, or a "converged" population. Tabu
        search adds the `origin` of its moves and the variables `barred` from flipping. A child
        has its `parent`, `parent_utility`, `parent_survived`, and the variables that it had once
        `crossed`, before mutation. Siblings are adjacent, and each has the other's second parent.

    Examples
    --------
    >>> steps = ff.step_through(ff.example("heart"), "tabu", evaluations=400)
    >>> steps.drop_duplicates("step")["phase"].head(2).tolist()
    ['opening', 'preliminary']
    """
    steps = drain(step_job(with_criterion(study, criterion), method, evaluations, seed), "Running")
    if steps.empty:
        raise InputError(f"The first step needs over {evaluations:,} evaluations. Allow more.")
    return steps


def step_job(
    study: Study, method: Optimizer | str, evaluations: int, seed: int
) -> Job[pd.DataFrame]:
    """`step_through` as a job, under the study's own criterion."""
    [optimizer] = as_optimizers([method])
    seed = whole_number(seed, "seed", 0)
    evaluations = whole_number(evaluations, "evaluations", 1, _MOST_STEPPED_EVALUATIONS)
    rows: list[dict[str, Any]] = []

    def watch(request: Request, reply: list[float], notes: dict[str, Any]) -> None:
        step = {"step": rows[-1]["step"] + 1 if rows else 1, "evaluations": loop.budget.spent}
        rows.extend(step | row for row in _proposal_rows(loop.problem, request, reply, notes))

    with Workers(1) as workers:
        loop = Setup.of(study, _JUDGING_SPLITS, seed).loop(evaluations, seed, workers)
        pace = Pace()
        for _ in loop.steps(optimizer, watch):
            if pace.due():
                yield Snapshot(pd.DataFrame(rows, columns=_STEP_COLUMNS), loop.budget.fraction)
    yield Snapshot(pd.DataFrame(rows, columns=_STEP_COLUMNS), 1.0)


def _proposal_rows(
    problem: Problem, request: Request, reply: list[float], notes: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    """The row of each proposal in a request, from what its optimizer noted."""
    names = problem.names
    state = dict.fromkeys(_STEP_COLUMNS[2:]) | {
        "phase": notes.get("phase", "search" if notes else "opening"),
        "temperature": notes.get("temperature"),
        "events": tuple(notes.get("events", ())),
    }
    for key in notes.keys() & {"current", "origin"}:
        state[key] = names(notes[key])
    for key in notes.keys() & {"tabu", "barred"}:
        # A variable that is flipped while tabu enters the list again.
        state[key] = tuple(problem.variables[j] for j in dict.fromkeys(notes[key]))
    if "population" in notes:
        state["population"] = tuple(map(names, notes["population"]))
    accepted = set(notes.get("accepted", ()))
    for i, (subset, utility) in enumerate(zip(request.subsets, reply, strict=True)):
        row = {"variables": names(subset), "utility": utility, "accepted": subset in accepted}
        if "births" in notes:
            birth = notes["births"][i]
            row |= {
                "accepted": birth.survived,
                "crossed": names(birth.crossed),
                "parent": names(birth.parent),
                "parent_utility": birth.parent_utility,
                "parent_survived": birth.parent_survived,
            }
        yield state | row
