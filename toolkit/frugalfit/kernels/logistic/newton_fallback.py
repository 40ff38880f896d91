"""Handing a fit from the quick path to the safe one."""

import numpy as np

from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.logistic.likelihood import INTERCEPT, OUTCOME, aligned_zeros
from frugalfit.kernels.logistic.newton import RIDGE, fit_safely

_TOLERANCE = 1e-4
"""The step after this leaves about its square, except toward a maximum at infinity."""


@kernel
def rescue(
    data: np.ndarray, model: np.ndarray, rows: tuple[int, int, int], beta: np.ndarray
) -> None:
    """Finish a fit on rows [0, a) and [b, c) in float64, with the weak ridge."""
    size = model.size
    count = rows[0] + rows[2] - rows[1]
    exact = np.empty(model.size)
    copy = aligned_zeros(size + 1, count, exact)
    own = np.empty(size, np.intp)
    penalty = np.zeros((size, size))
    for j in range(size + 1):
        source = data[model[j - 1] if j else OUTCOME]
        target = copy[j]
        for i in range(rows[0]):
            target[i] = source[i]
        source = source[rows[1] :]
        target = target[rows[0] :]
        for i in range(count - rows[0]):
            target[i] = source[i]
    for j in range(size):
        own[j] = j + 1
        exact[j] = beta[j]
        penalty[j, j] = RIDGE if j else 0.0
    fit_safely(copy, own, copy[INTERCEPT : INTERCEPT + 1], penalty, exact, _TOLERANCE)
    for j in range(size):
        beta[j] = exact[j]
