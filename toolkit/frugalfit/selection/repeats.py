"""Repeating a whole search on some of a study's rows, as validation and assessment do."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.reference.blend import reference_job
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.runs.jobs import Pace, Steps
from frugalfit.runs.workers import Workers
from frugalfit.scoring.criteria import Criterion, CrossValidation, make_criterion
from frugalfit.scoring.scorer import Scorer
from frugalfit.scoring.subsets import Constraints, census, names_in
from frugalfit.scoring.tallies import TallyStore
from frugalfit.selection.plans import Bookmark, choose_plan, enumeration_seconds, will_screen
from frugalfit.selection.recipe import Recipe
from frugalfit.studies.splits import IndependentSplits, Rounds
from frugalfit.studies.study import Study

_MANY_SUBSETS, _SLOW_SECONDS = 200, 0.04
"""A screening of fewer subsets, or one quicker than this, is repeated as it is."""
_RACING_SHARE, _FINALISTS = 0.25, 16
"""A race gets this share of one round for all subsets, and at least so many full tallies."""
_KEPT_CELLS = 10_000_000
"""The most cells of model columns, over all parts, for which their learners and rules are kept."""


@dataclass(eq=False)
class PartFits:
    """What has been fitted to some of a study's rows. No price affects it.

    Only the reference model travels between processes.
    """

    keeps_criterion: bool = False
    reference: ReferenceFit | None = None
    criterion: Criterion | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"criterion": None}


def recall_fits(study: Study, criterion: Criterion, parts: Sequence[np.ndarray]) -> list[PartFits]:
    """The fits to each set of rows. The criterion keeps the latest call's, for the next one."""
    small = sum(rows.size for rows in parts) * study.design.shape[1] <= _KEPT_CELLS
    kept = criterion.cached("parts", dict[bytes, PartFits])
    keys = [hashlib.sha256(rows.tobytes()).digest() for rows in parts]
    fits = [kept.setdefault(key, PartFits(small)) for key in keys]
    for key in set(kept).difference(keys):
        kept.pop(key, None)
    return fits


@dataclass(frozen=True, eq=False)
class Procedure:
    """All that a worker needs to repeat a search. `splits` are those that the search used."""

    study: Study
    recipe: Recipe
    splits: Rounds | None
    store: TallyStore | None
    """Keeps the repeats' tallies. With none, each repeat's go when it ends."""

    @classmethod
    def of(
        cls, study: Study, recipe: Recipe, criterion: Criterion, evaluations: int, finished: bool
    ) -> "Procedure":
        """For a search that has made this many evaluations."""
        count = census(Constraints(study))
        criterion = criterion.proposer
        screened = will_screen(recipe, criterion, count)
        if (
            screened
            and count.subsets >= _MANY_SUBSETS
            and enumeration_seconds(criterion, count, 1) >= _SLOW_SECONDS
        ):
            # A repeat needs only the winner, which a race finds for a small part of the work.
            share = int(_RACING_SHARE * count.subsets * criterion.splits_per_round)
            budget = max(share, _FINALISTS * criterion.full_splits)
            recipe = replace(recipe, method="race", seconds=None, evaluations=budget)
        elif recipe.seconds is not None or not finished:
            # The work that was done stands in for the clock, so that the answer repeats.
            done = None if screened else max(evaluations, 1)
            recipe = replace(recipe, seconds=None, evaluations=done)
        splits = criterion.splits if isinstance(criterion, CrossValidation) else None
        return cls(study, recipe, splits, criterion.store if criterion.store.shared else None)

    def prepare(
        self, rows: np.ndarray, fits: PartFits | None = None
    ) -> Steps[tuple[Study, Recipe, Criterion]]:
        """The study of these rows alone, with its recipe and criterion.

        `fits` gives what has been fitted to these rows, and receives what it lacks.
        """
        fits = fits or PartFits()
        study = self.study.take(rows)
        recipe = self._recipe_for(rows)
        if study.criterion == "reference" and fits.reference is None:
            with closing(reference_job(study)) as job:
                for snapshot in job:
                    fits.reference = snapshot.value or fits.reference
                    yield
        criterion = make_criterion(
            study, recipe.splits, recipe.seed, fits.criterion, fits.reference
        )
        if fits.keeps_criterion:
            fits.criterion = criterion
        return study, recipe, criterion.with_store(self.store or TallyStore())

    def _recipe_for(self, rows: np.ndarray) -> Recipe:
        """Splits are drawn again where they can be, and otherwise cut down to these rows."""
        units = np.count_nonzero(np.bincount(self.study.units[rows]))
        drawn = isinstance(self.recipe.splits, Real | IndependentSplits)
        if self.splits is None or (drawn and units >= 3):
            return self.recipe
        cut = [
            [np.flatnonzero(np.isin(rows, side)) for side in pair] for pair in self.splits.pairs()
        ]
        if not (usable := [pair for pair in cut if all(side.size for side in pair)]):
            raise InputError(
                "Holding rows out leaves none of the search's splits with both of its sides. "
                "Search with more splits or more groups, or with criterion='reference'."
            )
        return replace(self.recipe, splits=usable)


def choose_subset(study: Study, recipe: Recipe, criterion: Criterion, rank: int = 0) -> Steps[int]:
    """Search on one thread, and return the subset of this rank (or else the last)."""
    with Workers(1) as workers:
        scorer = Scorer(criterion, study, recipe.cutoff, workers)
        plan, _ = choose_plan(recipe, scorer, Bookmark(), top_k=rank + 1)
        pace = Pace()
        with closing(plan.steps()) as steps:
            yield from (None for _ in steps if pace.due())
    return scorer.tallies.subsets[scorer.ranking().row[: rank + 1][-1]]


def free_variables(study: Study) -> tuple[str, ...]:
    """The candidates that have no price, and no shared fee to pay."""
    return tuple(name for name in study.candidates if study.costs.total([name]) == 0)


def choose_free(
    study: Study, recipe: Recipe, criterion: Criterion, winner: tuple[str, ...]
) -> Steps[tuple[str, ...]]:
    """The variables of the best model that buys nothing, given those of the best of all.

    It keeps the required variables that are free. In a study with no prices it has no variable,
    since the only comparison left is with using none.
    """
    free = free_variables(study)
    if not free or free == study.candidates:
        return ()
    if set(winner) <= set(free):
        return winner
    priced = [name for name in study.candidates if name not in free]
    required = [name for name in study.required if name in free]
    return (yield from choose_within(study, recipe, criterion, priced, required=required))


def choose_within(
    study: Study, recipe: Recipe, criterion: Criterion, barred: Sequence[str], **constraints: Any
) -> Steps[tuple[str, ...]]:
    """The best variables once some are barred and constraints changed, on the same criterion."""
    excluded = [*study.arguments()["excluded"], *barred]
    narrowed = study.replace(excluded=excluded, **constraints)
    recipe = replace(recipe, method="auto", seconds=None)
    quick = Procedure.of(narrowed, recipe, criterion, evaluations=0, finished=True).recipe
    return names_in((yield from choose_subset(narrowed, quick, criterion)), study)
