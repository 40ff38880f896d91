"""Ye's (1998) generalised degrees of freedom: what a whole least-squares procedure spends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.resampling import checked_count, checked_seed
from frugalfit.runs.jobs import Job, Pace, Snapshot, drain
from frugalfit.studies.wording import finite

Procedure = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes predictors (rows x columns) and a numeric response, and returns the fitted values."""

_NUDGE = 0.6
"""The noise added to the response, as a share of its error SD."""


@dataclass(frozen=True)
class GeneralizedDf:
    """`df` counts the intercept. `sigma` is the error SD, estimated as sqrt(RSS / (rows - df))."""

    df: float
    sigma: float
    repeats: int
    finished: bool


def generalized_df(
    procedure: Procedure,
    predictors: Any,
    response: Any,
    *,
    sigma: float | None = None,
    repeats: int = 500,
    seed: int = 0,
    progress: bool = True,
) -> GeneralizedDf:
    """Add noise to the response, run the procedure again, and sum how far each row's fit follows.

    `sigma` is a guess at the error SD, which sets the size of the noise. The default is the
    response's own SD, which is too high where the predictors explain much.
    """
    x, y = np.asarray(predictors, dtype=float), np.asarray(response, dtype=float)
    if x.ndim != 2 or y.shape != x.shape[:1] or not np.isfinite(np.column_stack([x, y])).all():
        raise InputError("Give a table of predictors and a response for each row, with no gaps.")
    sigma = float(y.std()) if sigma is None else finite(sigma, "sigma")
    if not sigma > 0:
        raise InputError(f"sigma is {sigma:g}. Give a positive guess at the error SD.")
    repeats, seed = checked_count(repeats, "repeats", 2), checked_seed(seed)
    return drain(_job(procedure, x, y, sigma, repeats, seed), "Perturbing the response", progress)


def _job(
    procedure: Procedure, x: np.ndarray, y: np.ndarray, sigma: float, repeats: int, seed: int
) -> Job[GeneralizedDf]:
    generator, pace, fitted = np.random.default_rng(seed), Pace(), procedure(x, y)
    sums = np.zeros((4, y.size))
    for done in range(1, repeats + 1):
        noise = generator.normal(scale=_NUDGE * sigma, size=y.size)
        change = procedure(x, y + noise) - fitted
        sums += noise, change, noise * noise, noise * change
        if done == repeats or (done > 1 and pace.due()):
            noises, changes, squares, products = sums / done
            df = float(np.sum((products - noises * changes) / (squares - noises**2)))
            spread = np.sqrt(np.sum((y - fitted) ** 2) / (y.size - df)) if df < y.size else np.nan
            yield Snapshot(GeneralizedDf(df, float(spread), done, done == repeats), done / repeats)


def forward_selection(size: int) -> Procedure:
    """The procedure that adds, `size` times, the column that most lowers the sum of squares."""
    checked_count(size, "size", 0)

    def procedure(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        left, residuals = x - x.mean(axis=0), y - y.mean()
        negligible = 1e-12 * np.sum(left**2, axis=0)
        for _ in range(min(size, x.shape[1])):
            lengths = np.sum(left**2, axis=0)
            unit = left / np.sqrt(np.where(lengths > negligible, lengths, np.inf))
            direction = unit[:, np.abs(residuals @ unit).argmax()]
            residuals = residuals - direction * (direction @ residuals)
            left = left - np.outer(direction, direction @ left)
        return y - residuals

    return procedure


def regression_tree(leaves: int) -> Procedure:
    """The procedure that grows a tree of this many leaves, best split first."""
    from sklearn.tree import DecisionTreeRegressor  # It takes most of a second to import.

    tree = DecisionTreeRegressor(max_leaf_nodes=checked_count(leaves, "leaves", 2), random_state=0)
    return lambda x, y: tree.fit(x, y).predict(x)
