"""Tibshirani's (1996) lasso, on the scale of R's glmnet."""

from functools import partial

import numpy as np

from frugalfit.models.design import Design
from frugalfit.models.selectors.deletion import price_shares
from frugalfit.models.selectors.sparse import SparseModel, SparseProblem, sparse_job
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.jobs import Job, blocking
from frugalfit.studies.study import Study


def lasso_job(
    study: Study,
    penalty: float | str = "cv",
    *,
    by_price: bool = False,
    folds: Rows = 10,
    seed: int = 0,
    progress: bool = True,
) -> Job[SparseModel | None]:
    """Fit the lasso, whose penalty sets some slopes to exactly zero.

    It minimises -log-likelihood / rows + penalty * sum(abs(standardised slope)), as glmnet does.
    Each model column is penalised on its own, and those of required variables are not penalised.

    Parameters
    ----------
    study : Study
        Its candidates enter with their `knots` and `interactions`.
    penalty : float or "cv", default "cv"
        "cv" takes the penalty of least cross-validated deviance.
    by_price : bool, default False
        Whether to penalise each column in proportion to its variable's price, with any shared fee
        split evenly.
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
    >>> ff.lasso(ff.example("heart"), 0.2, progress=False).variables
    ('vessels_coloured', 'thallium_scan')
    """
    design = Design(study)
    factors = np.ones(len(design.terms))
    if by_price and (shares := price_shares(design, factors > 0)).any():
        factors = shares / shares.mean()
    make_problem = partial(_problem, np.repeat(factors * ~design.required, design.widths))
    title = "Price-weighted lasso" if by_price else "Lasso"
    return sparse_job(title, design, make_problem, penalty, folds, seed)


lasso = blocking(lasso_job, "Choosing the lasso's penalty")


def _problem(factors: np.ndarray, design: Design, weights: np.ndarray) -> SparseProblem:
    """Each slope is its own unknown, of either sign, with this penalty factor for each row."""
    width = design.width
    return SparseProblem(np.arange(width), np.ones(width), weights.sum() * factors, -np.inf)
