"""Cheap float32 steps toward a maximum, which leave the safe fit little more than a check to do."""

import numpy as np
from numba import boolean, intp

from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.logistic.likelihood import add_derivatives, aligned_zeros, clear, scratch_for
from frugalfit.kernels.logistic.newton import factorise, solve

_WARM_STEPS = 10
_WARM_PIVOT = 1e-5


@kernel
def approach(
    data: np.ndarray, weights: np.ndarray, penalty: np.ndarray, start: np.ndarray
) -> np.ndarray:
    """Improve the start for a float64 fit, by cheap Newton steps on a float32 data matrix.

    The model is all of the columns, and `penalty` has a row and column of zeros for the intercept.
    A step that misbehaves is undone, so the result may be `start` itself. The information matrix,
    which is most of a step's cost, is kept while steps shrink fast.
    """
    size = start.size
    rows = data.shape[1]
    model = np.arange(1, size + 1)
    beta = start.copy()
    trusted = start.copy()
    scratch = scratch_for(size, data)
    slopes = aligned_zeros(size + 1, size + 1, penalty)
    single = np.empty(size, data.dtype)
    weight_row = aligned_zeros(1, rows, data)
    for i in range(weights.size):
        weight_row[0, i] = weights[i]
    curved = boolean(size)
    previous = np.inf
    for _ in range(_WARM_STEPS):
        for j in range(size):
            single[j] = beta[j]
        clear(slopes, size, curved)
        add_derivatives(data, model, weight_row, single, intp(0), rows, scratch, slopes, curved)
        for a in range(1, size):
            for b in range(1, size):
                slopes[size, a] -= penalty[a, b] * single[b]
            for b in range(1, a + 1 if curved else 0):
                slopes[a, b] += penalty[a, b]
        if curved and not factorise(slopes, size, _WARM_PIVOT):
            break
        decrement = solve(slopes, size, slopes[size])
        if not decrement < previous / 4:  # Overshooting, separation, or the end of the precision.
            break
        for j in range(size):
            trusted[j] = beta[j]
            beta[j] = single[j] + slopes[size, j]
        shrinkage = decrement / previous if previous < np.inf else 1.0
        if decrement * shrinkage < 1e-11:
            return beta
        curved = boolean(decrement > 1e-6 and 0.01 < shrinkage < 1)
        previous = decrement
    return trusted
