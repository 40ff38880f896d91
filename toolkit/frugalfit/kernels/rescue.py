"""Handing a fit from the quick path to the safe one."""

import numpy as np

from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.likelihood import INTERCEPT, OUTCOME, aligned_zeros
from frugalfit.kernels.newton import RIDGE, fit_safely

_TOLERANCE = 1e-4
"""The step after this leaves about its square, except toward a maximum at infinity."""


@kernel
def rescue(
    panel: np.ndarray, model: np.ndarray, rows: tuple[int, int, int], beta: np.ndarray
) -> None:
    """Finish a fit on rows [0, a) and [b, c) in float64, with the weak ridge."""
    size, count, exact = model.size, rows[0] + rows[2] - rows[1], np.empty(model.size)
    copy, own = aligned_zeros(size + 1, count, exact), np.empty(size, np.intp)
    penalty = np.zeros((size, size))
    for j in range(size + 1):
        source, target = panel[model[j - 1] if j else OUTCOME], copy[j]
        for i in range(rows[0]):
            target[i] = source[i]
        source, target = source[rows[1] :], target[rows[0] :]
        for i in range(count - rows[0]):
            target[i] = source[i]
    for j in range(size):
        own[j], exact[j], penalty[j, j] = j + 1, beta[j], RIDGE if j else 0.0
    fit_safely(copy, own, copy[INTERCEPT : INTERCEPT + 1], penalty, exact, _TOLERANCE)
    for j in range(size):
        beta[j] = exact[j]
