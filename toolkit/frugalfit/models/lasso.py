"""Tibshirani's (1996) lasso, on the scale of R's glmnet."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from frugalfit.models.deletion import price_shares
from frugalfit.models.design import Design
from frugalfit.models.resampling import Rows
from frugalfit.models.sparse import Problem, SparseModel
from frugalfit.runs.jobs import Job, drain
from frugalfit.studies.study import Study


def lasso(
    study: Study,
    penalty: float | str = "cv",
    *,
    by_price: bool = False,
    folds: Rows = 10,
    seed: int = 0,
    progress: bool = True,
) -> SparseModel:
    """Minimise -log-likelihood / rows + penalty * sum(|standardised slope|).

    Each model column stands alone, and those of required variables are not penalised. "cv" takes
    the penalty of least cross-validated deviance. With `by_price`, a column's penalty is in
    proportion to its variable's price, with any shared fee split evenly.
    """
    job = lasso_job(study, penalty, by_price=by_price, folds=folds, seed=seed)
    return drain(job, "Choosing the lasso's penalty", progress)()


def lasso_job(
    study: Study,
    penalty: float | str = "cv",
    *,
    by_price: bool = False,
    folds: Rows = 10,
    seed: int = 0,
) -> Job[Callable[[], SparseModel]]:
    design = Design(study)
    charges = np.ones(len(design.terms))
    if by_price and (shares := price_shares(design, charges > 0)).any():
        charges = shares / shares.mean()
    charges = np.repeat(charges * ~design.required, design.widths)
    pose = _Lasso(design.panel(design.matrix[:, 1:]), charges)
    title = "Price-weighted lasso" if by_price else "Lasso"
    return SparseModel.job(title, design, pose, penalty, folds, seed)


@dataclass(frozen=True, eq=False)
class _Lasso:
    panel: np.ndarray
    charges: np.ndarray

    def __call__(self, design: Design, weights: np.ndarray) -> Problem:
        return Problem(self.panel, weights, weights.sum() * self.charges)
