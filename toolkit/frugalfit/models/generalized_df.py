"""Ye's (1998) generalised degrees of freedom: what a whole least-squares procedure spends."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.validation.resampling import MOST_REPEATS
from frugalfit.runs.jobs import Job, Pace, Snapshot, blocking, stage
from frugalfit.wording import finite, whole_number

Procedure = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""Takes predictors (rows x columns) and a numeric response, and returns the fitted values."""

_NOISE_SHARE = 0.6
"""The noise added to the response, as a share of its error SD."""
_FIRST_REPEATS = 20
"""The repeats of the short run that estimates the error SD."""


@dataclass(frozen=True)
class GeneralizedDf:
    """What `generalized_df` found.

    `df` counts the intercept. `sigma` is the error SD, estimated as sqrt(RSS / (rows - df)).
    """

    df: float
    sigma: float
    repeats: int
    finished: bool


def generalized_df_job(
    procedure: Procedure,
    predictors: Any,
    response: Any,
    *,
    sigma: float | None = None,
    repeats: int = 500,
    seed: int = 0,
    progress: bool = True,
) -> Job[GeneralizedDf | None]:
    """Estimate the degrees of freedom that a whole least-squares procedure spends (Ye 1998).

    It adds noise to the response, runs the procedure again, and sums over the rows how far each
    fitted value follows its own noise. Searching for a model spends more than its parameters.

    Parameters
    ----------
    procedure : callable
        Takes predictors and a response, and returns the fitted values. This function's module has
        two: `forward_selection(size)` and `regression_tree(leaves)`.
    predictors : array-like
        Numbers, rows by columns, with no gaps.
    response : array-like
        A number for each row.
    sigma : float, optional
        A guess at the error SD, which sets the size of the noise. By default a short first run
        estimates it.
    repeats : int, default 500
        How many times to add noise.
    seed : int, default 0
        Seeds the noise.
    progress : bool, default True
        Whether to show a progress bar.

    Returns
    -------
    GeneralizedDf
        With `df`, which counts the intercept, and the estimated error SD `sigma`.

    Examples
    --------
    >>> from frugalfit.models.generalized_df import forward_selection
    >>> noise = np.random.default_rng(0).normal(size=(22, 21))
    >>> ff.generalized_df(forward_selection(5), noise[:, 1:], noise[:, 0], progress=False).df > 10
    True
    """
    x = np.asarray(predictors, dtype=float)
    y = np.asarray(response, dtype=float)
    if x.ndim != 2 or y.shape != x.shape[:1] or not np.isfinite(np.column_stack([x, y])).all():
        raise InputError("Give a table of predictors and a response for each row, with no gaps.")
    guess = float(y.std()) if sigma is None else finite(sigma, "sigma")
    if not guess > 0:
        raise InputError(f"sigma is {guess:g}. Give a positive guess at the error SD.")
    repeats = whole_number(repeats, "repeats", 2, MOST_REPEATS)
    seed = whole_number(seed, "seed", 0)
    if sigma is None:
        first = yield from stage(_perturbing(procedure, x, y, guess, _FIRST_REPEATS, seed), 0, 0)
        guess = first.sigma if first.sigma > 1e-6 * guess else guess
    yield from _perturbing(procedure, x, y, guess, repeats, seed)


generalized_df = blocking(generalized_df_job, "Perturbing the response")


def _perturbing(
    procedure: Procedure, x: np.ndarray, y: np.ndarray, sigma: float, repeats: int, seed: int
) -> Job[GeneralizedDf]:
    """Regress each row's change in fit on its noise, from running sums, and add up the slopes."""
    generator = np.random.default_rng(seed)
    pace = Pace()
    fitted = procedure(x, y)
    sums = np.zeros((4, y.size))
    for done in range(1, repeats + 1):
        noise = generator.normal(scale=_NOISE_SHARE * sigma, size=y.size)
        change = procedure(x, y + noise) - fitted
        sums += noise, change, noise * noise, noise * change
        if done == repeats or (done > 1 and pace.due()):
            noises, changes, squares, products = sums / done
            df = float(np.sum((products - noises * changes) / (squares - noises**2)))
            spread = np.sqrt(np.sum((y - fitted) ** 2) / (y.size - df)) if df < y.size else np.nan
            yield Snapshot(GeneralizedDf(df, float(spread), done, done == repeats), done / repeats)


def forward_selection(size: int) -> Procedure:
    """The procedure that adds, `size` times, the column that most lowers the sum of squares."""
    whole_number(size, "size", 0)

    def procedure(x: np.ndarray, y: np.ndarray) -> np.ndarray:
        centred = x - x.mean(axis=0)
        residuals = y - y.mean()
        lengths = np.vecdot(centred.T, centred.T)
        directions = np.empty((0, y.size))
        negligible = 1e-10 * lengths
        for _ in range(min(size, x.shape[1])):
            gains = (residuals @ centred) ** 2 / np.where(lengths > negligible, lengths, np.inf)
            if not gains.any():
                break
            column = centred[:, gains.argmax()]
            direction = column - (directions @ column) @ directions
            direction /= np.linalg.norm(direction)
            residuals = residuals - direction * (direction @ residuals)
            lengths = lengths - (direction @ centred) ** 2
            directions = np.vstack([directions, direction])
        return y - residuals

    return procedure


def regression_tree(leaves: int) -> Procedure:
    """The procedure that grows a tree of this many leaves, best split first."""
    from sklearn.tree import DecisionTreeRegressor  # It takes most of a second to import.

    tree = DecisionTreeRegressor(max_leaf_nodes=whole_number(leaves, "leaves", 2), random_state=0)
    return lambda x, y: tree.fit(x, y).predict(x)
