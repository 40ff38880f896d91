"""The jobs behind the Select page."""

from collections.abc import Hashable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace

from frugalfit.dashboard.server.sharing import example_name, work_key
from frugalfit.dashboard.task import RESOURCES, SHARED_JOBS
from frugalfit.runs.jobs import Job, Snapshot
from frugalfit.runs.workers import Workers
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.stock import STOCK
from frugalfit.scoring.subsets import Constraints, from_positions
from frugalfit.scoring.tallies import CAPACITY, Tallies
from frugalfit.selection.plans import enumeration_seconds
from frugalfit.scoring.subsets import census
from frugalfit.selection.model import SubsetModel
from frugalfit.selection.recipe import Recipe
from frugalfit.selection.result import Result
from frugalfit.selection.search import search_job
from frugalfit.studies.study import Study

Names = tuple[str, ...]

_ENUMERATION_SECONDS = 5.0


def problem_of(study: Study) -> Hashable:
    """Equal for two studies on which, under one criterion, every search would do the same."""
    costs = study.costs
    prices = (costs.prices.tobytes(), costs.fees.tobytes(), costs.fee_of.tobytes())
    return study.fingerprint, prices, study.payoffs, study.required, study.excluded, study.max_cost


def dashboard_search(study: Study, recipe: Recipe, resume: Result | None) -> Job[Result | None]:
    """`search_job`, where "auto" enumerates if that is quick: every later reprice is then exact.

    It yields None until a model has been scored.
    The result keeps the recipe as it was asked, since another table may be too wide for that.
    On an example, equal searches run once for all sessions, and any others share their tallies.
    """
    key = work_key(study, recipe, "search") if resume is None else None
    with closing(SHARED_JOBS.follow(key, _search(study, recipe, resume))) as job:
        latest = None
        for snapshot in job:
            if snapshot is not latest:
                latest = snapshot
                own = replace(snapshot.value, study=study, recipe=recipe)
            yield Snapshot(own if own.tallies.blocks else None, snapshot.fraction)


def _opening(study: Study, recipe: Recipe) -> Job[Result]:
    """A search with no tallies yet. Its criterion holds at any prices."""
    with closing(search_job(study, Recipe(splits=recipe.splits, seed=recipe.seed), None, 1)) as job:
        opening = next(job).value
    # This compiles or loads its kernels here, where the wait freezes no page.
    _ = opening.model(study.candidates[:1]).pseudo_r2
    yield Snapshot(opening, 1.0)


def _search(study: Study, recipe: Recipe, resume: Result | None) -> Job[Result]:
    if resume is None:
        study.need_payoffs()
        name = example_name(study) if isinstance(recipe.splits, int) else None
        fits = (study.fingerprint, study.criterion, study.candidates, recipe.splits, recipe.seed)
        *_, opened = SHARED_JOBS.follow(name and (name, *fits), _opening(study, recipe))
        resume = replace(opened.value, recipe=recipe, bookmark=None)
        if name:
            STOCK.admit(resume.criterion)
    _ = study.audit  # slow on large data, and the page will ask for it
    if recipe.method == "auto" and recipe.evaluations is None:
        count = census(Constraints(study))
        quick = enumeration_seconds(resume.criterion, count) < _ENUMERATION_SECONDS
        if quick and count.subsets <= CAPACITY:
            recipe = replace(recipe, method="exhaustive")
    yield from search_job(study, recipe, resume, **RESOURCES)


@dataclass(frozen=True)
class Closeup:
    """What a close look at a model needs and no price changes: its full tally, and its fit."""

    tallies: Tallies
    pseudo_r2: float

    def model(self, result: Result, names: Names) -> SubsetModel:
        """At the result's prices, with no fit."""
        return replace(result, tallies=self.tallies).model(names)


def closeups_job(result: Result, models: Sequence[Names]) -> Job[dict[Names, Closeup]]:
    """Scores models on the result's splits, apart from its ranking and its constraints."""
    study = result.study
    criterion = result.criterion
    made = dict[Names, Closeup]()
    pricer = criterion.pricer(study, result.recipe.cutoff)
    with Workers(1) as workers:
        for names in models:
            subset = from_positions(study.positions(names))
            row = result.tallies.row_of.get(subset)
            begun = Tallies() if row is None else result.tallies.keeping([row])
            scorer = Scorer(criterion, pricer, Constraints(study), workers, begun)
            with closing(scorer.score([subset], criterion.rounds)) as steps:
                for _ in steps:
                    yield Snapshot(made, len(made) / len(models))
            pseudo_r2 = replace(result, tallies=scorer.tallies).model(names).pseudo_r2
            made = made | {names: Closeup(scorer.tallies, pseudo_r2)}
            yield Snapshot(made, len(made) / len(models))
