"""Fitting a batch of models to all of a panel's rows."""

import numpy as np

from frugalfit.kernels.algebra import copy, invert, transform
from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.likelihood import (
    OUTCOME,
    add_derivatives,
    aligned_zeros,
    clear,
    padded,
    scratch_for,
)
from frugalfit.kernels.quick import (
    BETA,
    FITTED,
    GOING,
    GRADIENT,
    PIVOT,
    SCALE,
    add_fold,
    fit_splits,
    new_fits,
)
from frugalfit.kernels.rescue import rescue

_STEPS = 30


@kernel
def fit_models(
    panel: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    guides: np.ndarray,
    tolerance: float,
    rescued: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Each model's coefficients. Those that took the safe path are marked in `rescued`.

    A guide holds weighted cross products of the panel's rows. Least squares on them gives a start,
    and they stand in for the information. Each is tried in turn.
    """
    (count, widest), end, one = models.shape, panel.shape[1], np.intp(1)
    betas = aligned_zeros(count, padded(widest), panel)
    fits = new_fits(one, widest, np.intp(_STEPS), panel)
    inverse = aligned_zeros(widest, padded(widest), panel)
    vectors, starts = fits.vectors[0], np.zeros(3, np.intp)
    starts[2], fits.numbers[0, SCALE] = end, 1.0  # one split, which leaves out no rows
    for m in range(count):
        size, fitted = sizes[m], False
        model = models[m, :size]
        for guide in guides:
            if fitted or not invert(guide, model, PIVOT, inverse):
                continue
            for j in range(size):
                vectors[GRADIENT, j], fits.slopes[0, 0, j] = guide[model[j], OUTCOME], 0.0
            transform(inverse, 1.0, vectors, GRADIENT, BETA, size)
            fits.status[0] = GOING
            add_fold(panel, model, starts, one, fits)
            fit_splits(panel, model, starts, inverse, fits, tolerance, stop)
            copy(vectors, BETA, betas, m, size)
            fitted = fits.status[0] == FITTED
        if stop[0]:
            break
        if not fitted:
            rescue(panel, model, (end, end, end), betas[m])
            rescued[m] = 1
    return betas


@kernel
def derive_models(
    panel: np.ndarray,
    models: np.ndarray,
    sizes: np.ndarray,
    betas: np.ndarray,
    gradients: np.ndarray,
    inverted: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Fill in each model's gradient, and return its inverse information where `inverted`."""
    (count, widest), width, end = models.shape, betas.shape[1], panel.shape[1]
    inverses = aligned_zeros(count * widest, width, panel).reshape(count, widest, width)
    slopes, scratch = np.empty((widest + 1, widest)), scratch_for(widest, panel)
    places, curved = np.arange(widest), np.bool_(True)
    for m in range(count):
        if stop[0]:
            break
        model = models[m, : sizes[m]]
        clear(slopes, model.size, curved)
        add_derivatives(panel, model, None, betas[m], np.intp(0), end, scratch, slopes, curved)
        inverted[m] = invert(slopes, places[: model.size], PIVOT, inverses[m])
        for j in range(model.size):
            gradients[m, j] = slopes[widest, j]
    return inverses
