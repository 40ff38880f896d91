"""Arithmetic for choosing which subsets to score, without touching a row of data."""

import numpy as np

from frugalfit.kernels.compiling import kernel
from frugalfit.kernels.newton import factorise, solve
from frugalfit.kernels.subsets import list_columns


@kernel
def explained(
    subsets: np.ndarray, terms: np.ndarray, information: np.ndarray, score: np.ndarray
) -> np.ndarray:
    """score' information^-1 score over each subset's columns, which are numbered as in a panel."""
    height = score.size
    columns, step = np.empty(height, np.intp), np.empty(height)
    bought = np.empty(len(terms), np.intp)
    result, matrix = np.empty(len(subsets)), np.empty((17, 17))
    for m in range(len(subsets)):
        size = list_columns(subsets[m], terms, bought, columns)
        if size >= len(matrix):
            matrix = np.empty((2 * size, 2 * size))
        for a in range(size):
            step[a] = score[columns[a]]
            for b in range(a + 1):
                matrix[a, b] = information[columns[a], columns[b]]
        factorise(matrix, size, 1e-6)
        result[m] = solve(matrix, size, step)
    return result
