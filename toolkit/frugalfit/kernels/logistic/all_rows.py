"""Fitting a batch of models to all cases."""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.logistic.bfgs import (
    BETA,
    CONVERGED,
    GRADIENT,
    MOST_GROWTH,
    MOST_INFLATION,
    PIVOT,
    RUNNING,
    SCALE,
    BfgsState,
    add_fold,
    copy,
    fit_splits,
    invert,
    invert_reliably,
    new_bfgs_state,
    transform,
)
from frugalfit.kernels.logistic.likelihood import (
    OUTCOME,
    add_derivatives,
    aligned_zeros,
    clear,
    log_odds_at,
    padded,
    scratch_for,
)
from frugalfit.kernels.tiles import PADDING, store

_STEPS, _STARTS = 10, 6
"""A fit that takes more steps than this starts again where it stands, up to so many times."""
_RAISE = 1e-5
"""The share added to the information's diagonal, so that collinear columns leave it invertible."""


@helper
def _invert_information(
    data: np.ndarray,
    model: np.ndarray,
    places: np.ndarray,
    fits: BfgsState,
    slopes: np.ndarray,
    inverse: np.ndarray,
) -> bool:
    """Invert the information at a fit's coefficients. `places` counts from 0."""
    curved = True
    clear(slopes, model.size, curved)
    beta = fits.vectors[0, BETA]
    add_derivatives(data, model, None, beta, 0, data.shape[1], fits.scratch, slopes, curved)
    for j in range(model.size):
        slopes[j, j] *= 1 + _RAISE
    return invert(slopes, places[: model.size], _RAISE / 2, inverse)


@kernel
def fit_models(
    data: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    guides: np.ndarray,
    tolerance: float,
    failed: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Fit each model by BFGS, and return the coefficients. Sets `failed[m]` where it cannot.

    A guide holds weighted cross products of the data's columns. Least squares on it gives a start,
    and it stands in for the information matrix. The guides are tried in turn until one converges.
    Where outliers make a guide a poor guess, the fit goes on with the true information.
    """
    count, widest = models.shape
    end = data.shape[1]
    betas = aligned_zeros(count, padded(widest), data)
    fits = new_bfgs_state(1, widest, _STEPS, data)
    inverse = aligned_zeros(widest, padded(widest), data)
    slopes = np.empty((widest + 1, widest))
    places = np.arange(widest)
    vectors = fits.vectors[0]
    starts = np.zeros(3, np.intp)
    starts[2] = end  # one split, which leaves out no rows
    fits.numbers[0, SCALE] = 1.0
    fits.numbers[0, MOST_GROWTH] = np.inf
    for m in range(count):
        size = sizes[m]
        fitted = False
        model = models[m, :size]
        for g in range(len(guides)):
            guide = guides[g]
            if fitted or not invert(guide, model, PIVOT, inverse):
                continue
            for j in range(size):
                vectors[GRADIENT, j] = guide[model[j], OUTCOME]
            transform(inverse, 1.0, vectors, GRADIENT, BETA, size)
            for again in range(_STARTS):
                if again and not _invert_information(data, model, places, fits, slopes, inverse):
                    break
                clear(fits.slopes[0], size, False)
                fits.status[0] = RUNNING
                add_fold(data, model, starts, 1, fits)
                fit_splits(data, model, starts, inverse, fits, tolerance, stop)
                fitted = fits.status[0] == CONVERGED
                if fitted or stop[0]:
                    break
            copy(vectors, BETA, betas, m, size)
        if stop[0]:
            break
        failed[m] = not fitted
    return betas


@kernel
def fitted_log_odds(
    data: np.ndarray, models: np.ndarray, sizes: np.ndarray, betas: np.ndarray
) -> np.ndarray:
    """A row of log odds for each model, as long as the data's padded rows."""
    log_odds = aligned_zeros(len(models), data.shape[1], data)
    for m in range(len(models)):
        for i in range(0, data.shape[1], PADDING):
            store(log_odds, m, i, log_odds_at(data, models[m, : sizes[m]], betas[m], i))
    return log_odds


@kernel
def derive_models(
    data: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    betas: np.ndarray,
    spare: np.ndarray,
    gradients: np.ndarray,
    inverted: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Compute each model's derivatives at `betas`, from which its fits to splits will start.

    Fills in `gradients`, and returns the inverse information matrices, which are valid only where
    it sets `inverted`.
    """
    count, widest = models.shape
    width = betas.shape[1]
    end = data.shape[1]
    inverses = aligned_zeros(count * widest, width, data).reshape(count, widest, width)
    slopes = np.empty((widest + 1, widest))
    scratch = scratch_for(widest, data)
    places = np.arange(widest)
    curved = True
    for m in range(count):
        if stop[0]:
            break
        model = models[m, : sizes[m]]
        clear(slopes, model.size, curved)
        add_derivatives(data, model, None, betas[m], 0, end, scratch, slopes, curved)
        inverted[m] = invert_reliably(
            slopes, places[: model.size], spare[m], MOST_INFLATION, inverses[m]
        )
        for j in range(model.size):
            gradients[m, j] = slopes[widest, j]
    return inverses
