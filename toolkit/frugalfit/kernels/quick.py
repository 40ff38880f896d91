"""The quick fit: float32, and one information matrix for all of a model's splits.

A Newton fit to all rows supplies a starting point and the curvature. Each split then takes a few
L-BFGS steps, which cost a pass over its rows and no new matrix. Both give up rather than struggle,
and `rescue` then hands the fit to the safe path.
"""

import math

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.likelihood import INTERCEPT, OUTCOME, add_derivatives, aligned_zeros, clear
from frugalfit.kernels.newton import CONVERGING, RIDGE, factorise, fit_safely, solve

PIVOT = 1e-3
"""A column with less than this share of its information left is too collinear for float32."""
MAX_STEPS = 14
_WARM_STEPS = 10
_WARM_ENOUGH = 1.0
_RESCUE_TOLERANCE = 1e-4
"""The step after this leaves about its square, except toward a maximum at infinity."""


@helper
def fit_all_rows(
    panel: np.ndarray,
    model: np.ndarray,
    rate: float,
    beta: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    factor: np.ndarray,
) -> bool:
    """Bring `beta` near the maximum, and leave the factorised information matrix in `factor`."""
    size, step, previous = model.size, factor[factor.shape[0] - 1], np.inf
    curved = np.bool_(size)
    for j in range(size):
        beta[j] = 0.0 if j else math.log(rate / (1 - rate))
    for _ in range(_WARM_STEPS):
        clear(factor, size, curved)
        add_derivatives(
            panel, model, None, beta, np.intp(0), panel.shape[1], scratch, factor, curved
        )
        if not factorise(factor, size, PIVOT):
            return False
        decrement = solve(factor, size, step)
        if not decrement < 2 * previous:
            return False
        for j in range(size):
            beta[j] += step[j]
        if decrement < _WARM_ENOUGH:
            return True
        previous = decrement
    return False


@helper
def _dot(a: np.ndarray, b: np.ndarray, size: int) -> float:
    even = odd = 0.0
    for j in range(size // 2):
        even += a[2 * j] * b[2 * j]
        odd += a[2 * j + 1] * b[2 * j + 1]
    return even + odd + (a[size - 1] * b[size - 1] if size % 2 else 0.0)


@helper
def _next_step(
    factor: np.ndarray,
    size: int,
    share: float,
    gradient: np.ndarray,
    history: np.ndarray,
    taken: int,
) -> None:
    """The L-BFGS two-loop recursion, into `history[taken, 0]`.

    `history[t]` holds step t and the fall in gradient over it; their last places hold
    1 / (step . fall) and a working value.
    """
    step, last = history[taken, 0], history.shape[2] - 1
    for j in range(size):
        step[j] = gradient[j]
    for t in range(taken - 1, -1, -1):
        moved, fall = history[t, 0], history[t, 1]
        weight = fall[last] = moved[last] * _dot(moved, step, size)
        for j in range(size):
            step[j] -= weight * fall[j]
    solve(factor, size, step)
    for j in range(size):
        step[j] *= 1 / share
    for t in range(taken):
        moved, fall = history[t, 0], history[t, 1]
        weight = fall[last] - moved[last] * _dot(fall, step, size)
        for j in range(size):
            step[j] += weight * moved[j]


@helper
def fit_split(
    panel: np.ndarray,
    model: np.ndarray,
    rows: tuple[int, int, int],
    beta: np.ndarray,
    factor: np.ndarray,
    share: float,
    slopes: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    history: np.ndarray,
    tolerance: float,
) -> bool:
    """Improve `beta` on rows [0, a) and [b, c), which are `share` of those behind `factor`.

    `slopes` is one row that holds their gradient at `beta`. True once the decrement that remains
    is expected to be under `tolerance`.
    """
    size, gradient, last = model.size, slopes[0], history.shape[2] - 1
    flat, first, previous = np.bool_(0 * size), 0.0, 0.0
    for taken in range(MAX_STEPS):
        step, fall = history[taken, 0], history[taken, 1]
        _next_step(factor, size, share, gradient, history, taken)
        decrement = _dot(step, gradient, size)
        first = first if taken else decrement
        if not decrement <= 4 * first:
            return False
        for j in range(size):
            beta[j] += step[j]
            fall[j], gradient[j] = gradient[j], 0.0
        if decrement < tolerance or (
            decrement < CONVERGING * previous and decrement * decrement < tolerance * previous
        ):
            return True
        add_derivatives(panel, model, None, beta, np.intp(0), rows[0], scratch, slopes, flat)
        add_derivatives(panel, model, None, beta, rows[1], rows[2], scratch, slopes, flat)
        for j in range(size):
            fall[j] -= gradient[j]
        step[last], previous = 1 / _dot(step, fall, size), decrement
    return False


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
    fit_safely(copy, own, copy[INTERCEPT : INTERCEPT + 1], penalty, exact, _RESCUE_TOLERANCE)
    for j in range(size):
        beta[j] = exact[j]
