"""Searching for the best subsets."""

import warnings
from contextlib import closing
from dataclasses import replace
from numbers import Real
from os import PathLike
from typing import Any

from frugalfit.errors import InputError
from frugalfit.models.reference.logistic import reference_job
from frugalfit.runs.jobs import Job, Pace, Snapshot, drain
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, make_criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Constraints
from frugalfit.scoring.tallies import Tallies
from frugalfit.selection.enumeration import (
    EXACT_PLACES,
    SCREEN_SECONDS,
    SCREEN_SUBSETS,
    Enumeration,
    Screening,
    enumeration_seconds,
    refuse_if_endless,
)
from frugalfit.selection.feasible import Census, census
from frugalfit.selection.optimizers.base import Budget, Optimizer, Problem
from frugalfit.selection.optimizers.race.race import Race
from frugalfit.selection.optimizing import Optimizing, default_evaluations
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.result import Bookmark, Result
from frugalfit.selection.storage.checkpoint import Checkpoint, search_key
from frugalfit.studies.study import Study
from frugalfit.tables.disk import FilePath

Plan = Enumeration | Screening | Optimizing


def search(
    study: Study,
    method: str | Optimizer | None = None,
    *,
    evaluations: int | None = None,
    seconds: float | None = None,
    splits: Any = None,
    seed: int | None = None,
    cutoff: str | float | None = None,
    criterion: str | None = None,
    resume: Result | None = None,
    checkpoint: FilePath | Checkpoint | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Result:
    """Find the subsets of variables with the highest expected utility per case.

    `method` is "auto" (the default), "exhaustive", "race", "annealing", "improved-annealing",
    "genetic", "tabu" or an optimizer's settings. `evaluations` or `seconds` sets a budget.
    `splits` is a count (48), `IndependentSplits`, a scikit-learn splitter or a list of (modelling
    rows, validation rows). `cutoff` is "tuned", "break-even" or a risk. `seed` defaults to 0.

    `resume` goes on from an earlier result's tallies, with its settings wherever none is given.
    The same seed gives the same result with any `workers` or `executor`, unless the budget is in
    seconds. Ctrl-C returns what was found so far, marked as unfinished.

    `checkpoint` is a file that keeps the progress every few seconds. After a crash, the same call
    goes on from it to the result of an unbroken run.
    """
    if resume is not None and not isinstance(resume, Result):
        raise InputError(f"resume must be the result of a search, not {type(resume).__name__}.")
    study = with_criterion(study, criterion, splits, resume)
    recipe = amended(
        resume.next_recipe if resume else Recipe(),
        method=method,
        evaluations=evaluations,
        seconds=seconds,
        splits=splits,
        seed=seed,
        cutoff=cutoff,
    )
    if study.criterion == "reference":
        study.need_payoffs()
        if drain(reference_job(study), "Fitting the reference model", progress) is None:
            raise KeyboardInterrupt
    if checkpoint is None:
        return drain(search_job(study, recipe, resume, workers, executor), "Searching", progress)
    if not isinstance(checkpoint, str | PathLike | Checkpoint):
        raise InputError(f"checkpoint={checkpoint!r} is not a path. Name a file to keep it in.")
    checkpoint = checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint(checkpoint)
    earlier = checkpoint.read(study, recipe)
    if earlier and earlier.finished:
        return earlier
    job = search_job(study, recipe, earlier or resume, workers, executor)
    return drain(checkpoint.following(job), "Searching", progress)


def amended(recipe: Recipe, **settings: Any) -> Recipe:
    """With the settings that are not None. A budget of either kind replaces the old one whole."""
    given = {name: value for name, value in settings.items() if value is not None}
    if given.keys() & {"evaluations", "seconds"}:
        given = {"evaluations": None, "seconds": None} | given
    return replace(recipe, **given)


def with_criterion(
    study: Study, criterion: str | None, splits: Any = None, resume: Result | None = None
) -> Study:
    """Splits given as more than a count are a request to cross-validate on them."""
    if not isinstance(study, Study):
        raise InputError(
            f"The first argument must be a Study, not {type(study).__name__}. Make one with "
            "ff.Study(table, outcome=..., costs=..., payoffs=...)."
        )
    if criterion is None and not isinstance(splits, Real | None):
        criterion = "crossval"
    elif criterion is None:
        criterion = (resume.study if resume else study).criterion
        if criterion == "reference" and splits not in (None, Recipe.splits):
            advice = 'The reference criterion uses no splits. For those, add criterion="crossval".'
            warnings.warn(advice, stacklevel=3)
    return study if criterion in (None, study.criterion) else study.replace(criterion=criterion)


def search_job(
    study: Study,
    recipe: Recipe,
    resume: Result | None = None,
    workers: int | None = None,
    executor: Any = None,
    places: int = EXACT_PLACES,
) -> Job[Result]:
    """`search` as a job. Its first snapshot comes before any new tally.

    A caller that needs only the best few `places` spares "auto" most of its refining.
    """
    study.need_payoffs()
    criterion, ledger = _inheritance(study, recipe, resume)
    key = search_key(study, recipe, criterion.identity, criterion.rounds)
    # An optimizer that watches the clock would not retrace its steps.
    repeats = recipe.seconds is None or recipe.method == "exhaustive"
    bookmark = resume.bookmark if resume and repeats else None
    if bookmark is None or bookmark.key != key:
        bookmark = Bookmark(key)

    with Workers(workers, executor) as pool:
        pricer = criterion.pricer(study, recipe.cutoff)
        scorer = Scorer(criterion, pricer, Constraints(study), pool, ledger)
        plan, method = _choose_plan(study, recipe, scorer, bookmark, places)

        def result(finished: bool) -> Result:
            mark = None if finished else _bookmark(plan, key)
            found = scorer.tallies
            return Result(
                study, recipe, criterion, found, method, plan.evaluations, finished, False, mark
            )

        yield Snapshot(result(False), 0.0)
        pace = Pace()
        with closing(plan.steps()) as steps:
            for _ in steps:
                if pace.due():
                    yield Snapshot(result(False), min(plan.fraction, 0.999))
        yield Snapshot(result(plan.complete if isinstance(plan, Enumeration) else True), 1.0)


def _inheritance(study: Study, recipe: Recipe, resume: Result | None) -> tuple[Criterion, Tallies]:
    """The criterion, and those of an earlier search's tallies that hold for it."""
    if resume and resume.study.fingerprint != study.fingerprint:
        raise InputError(
            "That result came from other data, variables or prevalence, so its tallies do not "
            "apply to this study. Leave out resume to start afresh."
        )
    if resume is None or not resume.applies_to(study):
        return make_criterion(study, recipe.splits, recipe.seed), Tallies()
    if recipe.splits is resume.recipe.splits and recipe.seed == resume.recipe.seed:
        return resume.criterion, resume.tallies  # a splitter with no seed would draw other splits
    criterion = make_criterion(study, recipe.splits, recipe.seed, resume.criterion)
    if criterion.identity != resume.criterion.identity:
        return criterion, Tallies()
    blocks = tuple(block for block in resume.tallies.blocks if block.rounds <= criterion.rounds)
    return criterion, Tallies(blocks)


def _bookmark(plan: Plan, key: str) -> Bookmark:
    if isinstance(plan, Optimizing):
        return Bookmark(key, journal=plan.loop.journal.entries[:])
    return Bookmark(key, enumerated=plan.done if isinstance(plan, Enumeration) else 0)


def _choose_plan(
    study: Study, recipe: Recipe, scorer: Scorer, bookmark: Bookmark, places: int
) -> tuple[Plan, str]:
    method = recipe.method
    criterion = scorer.criterion
    budget = Budget(recipe.evaluations, recipe.seconds)
    if isinstance(method, str):
        count = census(scorer.constraints)
        if method == "exhaustive":
            if recipe.evaluations is None and recipe.seconds is None:
                refuse_if_endless(criterion, count, scorer.workers.count)
            return Enumeration(scorer, budget, count, bookmark.enumerated), "every subset in full"
        if _can_screen(criterion, count, budget):
            return Screening(scorer, places), "every subset, the contenders in full"
        method = Race()
    problem = Problem(study, criterion)
    if recipe.evaluations is None and recipe.seconds is None:
        budget = Budget(default_evaluations(problem, scorer))
    plan = Optimizing(method, problem, scorer, budget, recipe.seed, bookmark.journal)
    return plan, method.title.lower()


def _can_screen(criterion: Criterion, count: Census, budget: Budget) -> bool:
    """Under a budget, only if even scoring every subset in full would fit with room to spare."""
    most = 2 * count.subsets * criterion.full_splits
    in_time = not budget.seconds or 2 * enumeration_seconds(criterion, count) < budget.seconds
    quick = (
        count.subsets <= SCREEN_SUBSETS
        and enumeration_seconds(criterion, count, 1) < SCREEN_SECONDS
    )
    return quick and in_time and most <= budget.evaluations
