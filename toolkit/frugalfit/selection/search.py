"""Searching for the best subsets."""

import inspect
import warnings
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import wraps
from numbers import Real
from os import PathLike
from typing import Any, ParamSpec

from frugalfit.errors import AuditWarning, InputError
from frugalfit.models.reference.blend import reference_job
from frugalfit.runs.jobs import Job, Pace, Snapshot, drain, stage
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, make_criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.tallies import CAPACITY, Tallies, TallyStore
from frugalfit.selection.optimizers.base import Optimizer
from frugalfit.selection.plans import Bookmark, Enumeration, bookmark_of, choose_plan
from frugalfit.selection.recipe import Recipe, search_key
from frugalfit.selection.result import STAND_IN_SECONDS, Result
from frugalfit.selection.storage.checkpoint import Checkpoint
from frugalfit.studies.study import Study
from frugalfit.tables.disk import FilePath

P = ParamSpec("P")


def _defaults_from_resume(search: Callable[P, Result]) -> Callable[P, Result]:
    """Fill each argument that is left out, or None, with the setting of the search resumed."""
    signature = inspect.signature(search)

    @wraps(search)
    def call(*args: P.args, **kwargs: P.kwargs) -> Result:
        bound = signature.bind(*args, **kwargs).arguments
        given = {name: x for name, x in bound.items() if x is not None or name == "study"}
        if isinstance(resume := given.get("resume"), Result):
            if isinstance(given.get("splits"), Real | None):
                given.setdefault("criterion", resume.study.criterion)
            settings = {name: given.get(name) for name in vars(resume.recipe)}
            given |= vars(amended(resume.next_recipe, **settings))
        return search(**given)  # type: ignore[call-arg]

    return call


@_defaults_from_resume
def search(
    study: Study,
    method: str | Optimizer = "auto",
    *,
    evaluations: int | None = None,
    seconds: float | None = None,
    splits: Any = 48,
    seed: int = 0,
    cutoff: str | float = "tuned",
    criterion: str | None = None,
    resume: Result | None = None,
    checkpoint: FilePath | Checkpoint | None = None,
    workers: int | None = None,
    executor: Any = None,
    progress: bool = True,
) -> Result:
    """Find the subsets of variables with the highest expected utility per case.

    Ctrl-C returns what was found so far, marked as unfinished.

    Parameters
    ----------
    study : Study
        The data, prices, payoffs and constraints.
    method : str or Optimizer, default "auto"
        "exhaustive", "race", "annealing", "improved-annealing", "genetic", "tabu", or an
        optimizer's settings. "auto" screens every subset if that is quick, and otherwise races.
    evaluations : int, optional
        A budget of (model, split) pairs. With no budget, one is chosen to suit the study.
    seconds : float, optional
        A budget of time, under which the result no longer repeats exactly.
    splits : int, IndependentSplits, splitter or list, default 48
        For cross-validation: a count, a scikit-learn splitter, or pairs of modelling rows and
        validation rows. Anything but a count selects that criterion.
    seed : int, default 0
        The same seed gives the same result with any `workers` or `executor`.
    cutoff : str or float, default "tuned"
        The risk above which to act: "tuned" for each model, "break-even", or a risk. Where a
        payoff is an `Amount`, each case is acted on above its own break-even risk.
    criterion : {"reference", "crossval"}, optional
        In place of the study's own.
    resume : Result, optional
        An earlier search to go on from. Its settings replace the defaults above. After a change of
        prices, its fits give the answer of a fresh search sooner.
    checkpoint : path, optional
        A file that keeps the progress every few seconds. After a crash, the same call goes on
        from it to the result of an unbroken run.
    workers : int, optional
        How many threads to use. By default, every core.
    executor : concurrent.futures.Executor or Dask client, optional
        Runs the fits in place of local threads.
    progress : bool, default True
        Whether to show a progress bar, and the warnings of the study's audit.

    Returns
    -------
    Result
        The ranked models, which can be priced again without a fit.

    Examples
    --------
    >>> result = ff.search(ff.example("heart"), "race", evaluations=500, progress=False)
    >>> list(result.top(3).columns)
    ['variables', 'size', 'cost', 'payoff', 'utility', 'se', 'cutoff', 'splits']
    """
    if resume is not None and not isinstance(resume, Result):
        raise InputError(f"resume must be the result of a search, not {type(resume).__name__}.")
    study = with_criterion(study, criterion, splits)
    recipe = Recipe(method, evaluations, seconds, splits, seed, cutoff)
    study.need_payoffs()
    if progress:
        _warn_of_findings(study)
    unfitted = study.criterion == "reference" and not (resume and resume.applies_to(study))
    if unfitted and drain(reference_job(study), "Fitting the reference model", progress) is None:
        raise KeyboardInterrupt
    if checkpoint is None:
        return drain(search_job(study, recipe, resume, workers, executor), "Searching", progress)
    if not isinstance(checkpoint, str | PathLike | Checkpoint):
        raise InputError(f"checkpoint={checkpoint!r} is not a path. Name a file to keep it in.")
    checkpoint = checkpoint if isinstance(checkpoint, Checkpoint) else Checkpoint(checkpoint)
    earlier = checkpoint.read(study, recipe)
    if earlier and earlier.finished:
        return earlier
    job = search_job(
        earlier.study if earlier else study, recipe, earlier or resume, workers, executor
    )
    return drain(checkpoint.following(job), "Searching", progress)


def _warn_of_findings(study: Study) -> None:
    for x in study.findings:
        # Leaving a column without a price is the usual way to leave it out.
        if x.severity == "warning" and x.kind != "no price":
            text = f"{x.finding} {x.action} To accept this, add {x.key!r} to acknowledged."
            warnings.warn(text, AuditWarning, stacklevel=4)


def amended(recipe: Recipe, **settings: Any) -> Recipe:
    """The recipe with the settings that are not None. A budget of either kind replaces both."""
    given = {name: value for name, value in settings.items() if value is not None}
    if given.keys() & {"evaluations", "seconds"}:
        given = {"evaluations": None, "seconds": None} | given
    return replace(recipe, **given)


def with_criterion(study: Study, criterion: str | None, splits: Any = Recipe.splits) -> Study:
    """The study under this criterion. Splits that are no mere count ask for cross-validation."""
    if not isinstance(study, Study):
        raise InputError(
            f"The first argument must be a Study, not {type(study).__name__}. Make one with "
            "ff.Study(table, outcome=..., costs=..., payoffs=...)."
        )
    if criterion is None and not isinstance(splits, Real):
        criterion = "crossval"
    elif criterion is None and study.criterion == "reference" and splits != Recipe.splits:
        advice = 'The reference criterion uses no splits. For those, add criterion="crossval".'
        warnings.warn(advice, stacklevel=4)
    return study if criterion in (None, study.criterion) else study.replace(criterion=criterion)


def start_job(study: Study, recipe: Recipe, store: TallyStore | None = None) -> Job[Result | None]:
    """Do what a search needs at any prices, and end with a result that has no tallies yet.

    Searches that resume from it share that work. `store` takes the place of its own tally store.
    """
    study.need_payoffs()
    if study.criterion == "reference":
        yield from stage(reference_job(study), 0.0, 0.99)
    criterion = make_criterion(study, recipe.splits, recipe.seed)
    criterion.store = store or criterion.store
    yield Snapshot(Result(study, recipe, criterion, Tallies(), "nothing yet", 0, False), 1.0)


def search_job(
    study: Study,
    recipe: Recipe,
    resume: Result | None = None,
    workers: int | None = None,
    executor: Any = None,
) -> Job[Result]:
    """Run a search, yielding a snapshot of the result from time to time.

    The first snapshot comes before any subset is fitted, so that a page can draw at once.
    """
    study.need_payoffs()
    criterion, tallies = _inherited(study, recipe, resume)
    key = search_key(study, recipe, criterion.identity, criterion.rounds)
    # An optimizer that watches the clock would not retrace its steps.
    repeats = recipe.seconds is None or recipe.method == "exhaustive"
    bookmark = resume.bookmark if resume and repeats else None
    # Models that were tried at other prices stand in until this search ends. They must not reach
    # its answer, which would then depend on the order of the edits.
    interim = Tallies()
    if resume and recipe.seconds is None and _is_repriced(resume, study, recipe):
        for block in tallies.blocks:
            criterion.store.add(criterion.identity, block)
        interim = tallies.keeping(tallies.latest[-CAPACITY:])
        tallies = Tallies()
        bookmark = None
    if bookmark is None or bookmark.key != key:
        bookmark = Bookmark(key)

    with Workers(workers, executor) as pool:
        scorer = Scorer(criterion, study, recipe.cutoff, pool, tallies)
        plan, method = choose_plan(recipe, scorer, bookmark)

        def result(finished: bool) -> Result:
            mark = None if finished else bookmark_of(plan, key)
            standing_in = () if finished else interim.blocks
            found = Tallies(standing_in + scorer.tallies.blocks) if standing_in else scorer.tallies
            progress = plan.evaluations, finished, bool(standing_in)
            return Result(study, recipe, criterion, found, method, *progress, mark)

        yield Snapshot(result(False), 0.0)
        pace = Pace()
        with closing(plan.steps()) as steps:
            for _ in steps:
                if pace.due():
                    yield Snapshot(result(False), min(plan.fraction, 0.999))
        yield Snapshot(result(plan.complete if isinstance(plan, Enumeration) else True), 1.0)


def _is_repriced(resume: Result, study: Study, recipe: Recipe) -> bool:
    """Whether other prices guided the earlier search. They cannot affect an enumeration."""
    before = resume.study.price_key, resume.recipe.cutoff
    changed = resume.provisional or before != (study.price_key, recipe.cutoff)
    return changed and recipe.method != "exhaustive"


def _inherited(study: Study, recipe: Recipe, resume: Result | None) -> tuple[Criterion, Tallies]:
    """The criterion, and those of an earlier search's tallies that hold for it."""
    if resume and resume.study.fingerprint != study.fingerprint:
        raise InputError(
            "That result came from other data, variables or prevalence, so its tallies do not "
            "apply to this study. Leave out resume to start afresh."
        )
    if resume is None or not resume.applies_to(study):
        return make_criterion(study, recipe.splits, recipe.seed), Tallies()
    if resume.criterion.amounts_key != study.amounts_key:
        resume = resume.for_study(study, STAND_IN_SECONDS)
    if recipe.splits is resume.recipe.splits and recipe.seed == resume.recipe.seed:
        return resume.criterion, resume.tallies  # a splitter with no seed would draw other splits
    criterion = make_criterion(study, recipe.splits, recipe.seed, resume.criterion)
    if criterion.identity != resume.criterion.identity:
        return criterion, Tallies()
    blocks = tuple(block for block in resume.tallies.blocks if block.rounds <= criterion.rounds)
    return criterion, Tallies(blocks)
