"""Breiman's (1995) non-negative garrote, for whole terms of a logistic model."""

from dataclasses import replace
from functools import partial

import numpy as np

from frugalfit.models.design import Coefficients, Design, Fitter
from frugalfit.models.penalized.model import fixed_penalty
from frugalfit.models.penalized.penalize import penalize_job
from frugalfit.models.penalized.penalties import Penalty
from frugalfit.models.penalized.tuning import CriterionSearch
from frugalfit.models.selectors.sparse import SparseModel, SparseProblem, SparseRecipe, sparse_job
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.jobs import Job, Snapshot, blocking, stage
from frugalfit.studies.study import Study

_TITLE = "Non-negative garrote"


def garrote_job(
    study: Study,
    penalty: float | str = "cv",
    *,
    initial: Penalty | str | None = None,
    folds: Rows = 10,
    seed: int = 0,
    progress: bool = True,
) -> Job[SparseModel | None]:
    """Fit the non-negative garrote, which multiplies each term of an initial fit by some c >= 0.

    The multipliers maximise log-likelihood - penalty * sum(c * the term's number of columns).

    Parameters
    ----------
    study : Study
        Its required variables are not penalised.
    penalty : float or "cv", default "cv"
        "cv" takes the penalty of least cross-validated deviance, with the initial fit made again
        in each fold.
    initial : float, dict or str, optional
        The penalty of the initial fit, as in `penalize`. 0 gives Breiman's own form, which needs
        maximum likelihood to exist.
    folds : int or list of lists of int, default 10
        The number of cross-validation folds, or the row numbers of each.
    seed : int, default 0
        Seeds the folds.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    SparseModel
        With its `penalty`, and the `path` of models over all penalties.

    Examples
    --------
    >>> ff.garrote(ff.example("heart"), 20, progress=False).variables
    ('vessels_coloured',)
    """
    first = yield from stage(penalize_job(study, initial, seed=seed), 0, 0.3)
    make_problem = partial(_problem, first.fixed_recipe)
    job = sparse_job(_TITLE, first.design, make_problem, penalty, folds, seed)
    model = yield from stage(job, 0.3, 1)
    if isinstance(first.recipe, CriterionSearch) and isinstance(model.recipe, SparseRecipe):
        model = replace(model, recipe=partial(_retuned, first.recipe, model.recipe))
    yield Snapshot(model, 1.0)


garrote = blocking(garrote_job, _TITLE)


def _problem(initial: Fitter, design: Design, weights: np.ndarray) -> SparseProblem:
    """Each term has one unknown, which scales its slopes in the `initial` fit."""
    slopes = initial(design, weights).beta[1:]
    owners = np.repeat(np.arange(len(design.terms)), design.widths)
    return SparseProblem(owners, slopes, design.widths * ~design.required, 0.0)


def _retuned(
    search: CriterionSearch, recipe: SparseRecipe, design: Design, weights: np.ndarray
) -> Coefficients:
    """Fit the garrote to a resample that also chooses the penalty of its initial fit."""
    amounts, fit, *_ = search.choose(design, weights)
    initial = fixed_penalty(design, fit, search.penalties.matrix(amounts), weights)
    return replace(recipe, make_problem=partial(_problem, initial))(design, weights)
