"""Newton's method for logistic regression: a quick form that may give up, and a safe one."""

import math

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.likelihood import add_derivatives, aligned_zeros, clear, scratch_for

RIDGE = 1e-4
"""The penalty on standardised slopes that stands in where the likelihood has no unique maximum."""

QUICK_PIVOT = 1e-3
"""A column with less than this share of its information left is too collinear for float32."""
_SAFE_PIVOT = 1e-13
_CONVERGING = 0.05
"""Toward a maximum at infinity, the decrement never shrinks by as much as this in a step."""
_QUICK_STEPS = 7
_SAFE_STEPS = 200


@helper
def factorise(matrix: np.ndarray, size: int, least_pivot: float) -> bool:
    """Overwrite a lower triangle with L and 1/D of its LDL' form. False if it is singular.

    A singular direction gets 1/D = 0, so that steps leave it alone. The upper triangle is scratch.
    """
    regular = True
    for a in range(size):
        matrix[a, size] = matrix[a, a]
    for a in range(size):
        pivot = matrix[a, a]
        usable = pivot > least_pivot * matrix[a, size] and pivot > 1e-30
        regular &= usable
        inverse = 1.0 / pivot if usable else 0.0
        matrix[a, a] = inverse
        for b in range(np.uintp(a + 1), np.uintp(size)):
            matrix[a, b] = matrix[b, a]
        for b in range(np.uintp(a + 1), np.uintp(size)):
            share = matrix[a, b] * inverse
            matrix[b, a] = share
            for c in range(np.uintp(a + 1), b + np.uintp(1)):
                matrix[b, c] -= share * matrix[a, c]
    return regular


@helper
def solve(slopes: np.ndarray, size: int) -> float:
    """Turn the gradient of factorised `slopes` into the Newton step; return the decrement.

    The decrement is twice the log-likelihood that the step should gain.
    """
    step, decrement = slopes[slopes.shape[0] - 1], 0.0
    for a in range(size):
        value = step[a]
        for b in range(a):
            value -= slopes[a, b] * step[b]
        step[a] = value
    for a in range(size):
        decrement += step[a] * step[a] * slopes[a, a]
        step[a] *= slopes[a, a]
    for a in range(size - 1, 0, -1):
        value = step[np.uintp(a)]
        for b in range(a):
            step[b] -= slopes[np.uintp(a), b] * value
    return decrement


@helper
def fit_quickly(
    panel: np.ndarray,
    model: np.ndarray,
    rows: tuple[int, int, int],
    beta: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
    tolerance: float,
) -> bool:
    """Improve `beta` on rows [0, a) and [b, c), from `slopes` taken there at `beta`.

    The information matrix is kept for as long as steps shrink fast. False if no well-defined
    maximum came within reach.
    """
    size, curved, previous = model.size, True, np.inf
    step = slopes[slopes.shape[0] - 1]
    for iteration in range(_QUICK_STEPS):
        if curved and not factorise(slopes, size, QUICK_PIVOT):
            return False
        decrement = solve(slopes, size)
        if not decrement < 2 * previous:
            return False
        for j in range(size):
            beta[j] += step[j]
        shrinkage = decrement / previous
        converging = iteration > 0 and shrinkage < _CONVERGING
        if decrement < 1e-8 or (converging and decrement * shrinkage < tolerance):
            return True
        curved = shrinkage > 0.02 or decrement > 2 * size
        previous = decrement
        clear(slopes, size, curved)
        add_derivatives(panel, model, None, beta, 0, rows[0], scratch, slopes, curved)
        add_derivatives(panel, model, None, beta, rows[1], rows[2], scratch, slopes, curved)
    return False


@helper
def _penalised_derivatives(
    panel: np.ndarray,
    model: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    beta: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
) -> float:
    size = model.size
    clear(slopes, size, np.bool_(size))
    loss = add_derivatives(
        panel, model, weights, beta, np.intp(0), weights.shape[1], scratch, slopes, np.bool_(size)
    )
    for a in range(size):
        pull = 0.0
        for b in range(size):
            pull += penalty[a, b] * beta[b]
        for b in range(a + 1):
            slopes[a, b] += penalty[a, b]
        slopes[size, a] -= pull
        loss += 0.5 * pull * beta[a]
    return loss


@kernel
def fit_safely(
    panel: np.ndarray,
    model: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    beta: np.ndarray,
    tolerance: float,
) -> tuple[bool, float, np.ndarray]:
    """Maximise log-likelihood - beta' penalty beta / 2 in place, by damped steps in float64.

    `weights` is one row, padded with zeros. Returns whether a unique maximum was reached, and the
    negated objective and the factorised curvature, both from before the last, negligible step.
    """
    size = model.size
    scratch, slopes = scratch_for(size, panel), aligned_zeros(size + 1, size + 1, panel)
    step, previous = np.zeros(size), np.inf
    loss = _penalised_derivatives(panel, model, weights, penalty, beta, scratch, slopes)
    if not loss <= weights.sum() * math.log(2):  # the start is worse than none
        beta[:] = 0.0
        loss = _penalised_derivatives(panel, model, weights, penalty, beta, scratch, slopes)
    for _ in range(_SAFE_STEPS):
        regular = factorise(slopes, size, _SAFE_PIVOT)
        decrement = solve(slopes, size)
        for j in range(size):
            step[j] = slopes[size, j]
            beta[j] += step[j]
        if decrement < tolerance:
            return regular and decrement < _CONVERGING * previous, loss, slopes
        previous = decrement
        for _ in range(60):
            tried = _penalised_derivatives(panel, model, weights, penalty, beta, scratch, slopes)
            if tried <= loss + 1e-12 * abs(loss):
                break
            for j in range(size):
                step[j] /= 2
                beta[j] -= step[j]
        loss = tried
    factorise(slopes, size, _SAFE_PIVOT)
    return False, loss, slopes
