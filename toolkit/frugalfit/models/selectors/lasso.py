"""Tibshirani's (1996) lasso, on the scale of R's glmnet."""

from dataclasses import dataclass

import numpy as np

from frugalfit.models.design import Design
from frugalfit.models.selectors.deletion import price_shares
from frugalfit.models.selectors.sparse import SparseModel, SparseProblem, sparse_job
from frugalfit.models.validation.resampling import Rows
from frugalfit.runs.blocking import blocking
from frugalfit.runs.jobs import Job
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
    """Minimise -log-likelihood / rows + penalty * sum(|standardised slope|).

    Each model column stands alone, and those of required variables are not penalised. "cv" takes
    the penalty of least cross-validated deviance. With `by_price`, a column's penalty is in
    proportion to its variable's price, with any shared fee split evenly.
    """
    design = Design(study)
    charges = np.ones(len(design.terms))
    if by_price and (shares := price_shares(design, charges > 0)).any():
        charges = shares / shares.mean()
    pose = _Lasso(np.repeat(charges * ~design.required, design.widths))
    title = "Price-weighted lasso" if by_price else "Lasso"
    return sparse_job(title, design, pose, penalty, folds, seed)


lasso = blocking(lasso_job, "Choosing the lasso's penalty")


@dataclass(frozen=True, eq=False)
class _Lasso:
    charges: np.ndarray

    def __call__(self, design: Design, weights: np.ndarray) -> SparseProblem:
        owners = np.arange(design.width)
        scales = np.ones(design.width)
        return SparseProblem(owners, scales, weights.sum() * self.charges, -np.inf)
