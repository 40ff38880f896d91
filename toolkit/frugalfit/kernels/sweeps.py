"""Deleting terms from a fitted model with no refit (Lawless and Singhal 1978).

Both kernels work on the covariance matrix with the estimates as one more, last row.
"""

import numpy as np

from frugalfit.kernels.compiling import kernel


@kernel
def sweep_out(matrix: np.ndarray, start: int, stop: int) -> float:
    """Condition on coefficients [start, stop) being zero, in place; return their Wald statistic."""
    size = matrix.shape[1]
    statistic = 0.0
    for j in range(start, stop):
        pivot_row = matrix[j].copy()
        if pivot_row[j] > 0:
            statistic += matrix[size, j] ** 2 / pivot_row[j]
            for a in range(size + 1):
                share = matrix[a, j] / pivot_row[j]
                for b in range(size):
                    matrix[a, b] -= share * pivot_row[b]
        matrix[j, :] = 0.0
        matrix[:, j] = 0.0
    return statistic


@kernel
def wald_statistics(matrix: np.ndarray, bounds: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """The statistic of each `wanted` term, whose columns lie between two bounds; else infinity."""
    statistics = np.full(wanted.size, np.inf)
    size = matrix.shape[1]
    for term in np.flatnonzero(wanted):
        start = bounds[term]
        width = bounds[term + 1] - bounds[term]
        if width == 1 and matrix[start, start] > 0:
            statistics[term] = matrix[size, start] ** 2 / matrix[start, start]
            continue
        block = np.empty((width + 1, width))
        for b in range(width):
            block[width, b] = matrix[size, start + b]
            for a in range(width):
                block[a, b] = matrix[start + a, start + b]
        statistics[term] = sweep_out(block, 0, width)
    return statistics
