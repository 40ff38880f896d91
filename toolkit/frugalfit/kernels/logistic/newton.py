"""The safe fit: damped Newton steps in float64, also used where the quick fit fails."""

import math

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.logistic.likelihood import (
    INTERCEPT,
    OUTCOME,
    add_derivatives,
    aligned_zeros,
    clear,
    scratch_for,
)

RIDGE = 1e-4
"""The penalty on standardised slopes that stands in where the likelihood has no unique maximum."""

_SAFE_PIVOT = 1e-13
"""A column with less than this share of its information left counts as collinear."""
CONVERGING = 0.05
"""A step that cuts the decrement to this share or less shows that the maximum is finite."""
_SAFE_STEPS = 200
_FAR_ENOUGH = 2e-4
"""Much below this decrement, the weak ridge starts to hold a separated level back."""
_FALLBACK_TOLERANCE = 1e-4
"""Loose, since the last step leaves about the square of this decrement if the maximum is finite."""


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
def solve(factor: np.ndarray, size: int, step: np.ndarray) -> float:
    """Turn a gradient into the Newton step, in place, and return the decrement.

    The decrement is twice the log-likelihood that the step should gain.
    """
    decrement = 0.0
    for a in range(size):
        value = step[a]
        for b in range(a):
            value -= factor[a, b] * step[b]
        step[a] = value
    for a in range(size):
        decrement += step[a] * step[a] * factor[a, a]
        step[a] *= factor[a, a]
    for a in range(size - 1, 0, -1):
        value = step[np.uintp(a)]
        for b in range(a):
            step[b] -= factor[np.uintp(a), b] * value
    return decrement


@helper
def _penalised_derivatives(
    data: np.ndarray,
    model: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    beta: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
) -> float:
    """Fill `slopes` with the derivatives of the objective, and return the negated objective."""
    size = model.size
    clear(slopes, size, True)
    loss = add_derivatives(data, model, weights, beta, 0, weights.shape[1], scratch, slopes, True)
    for a in range(size):
        pull = 0.0
        for b in range(size):
            pull += penalty[a, b] * beta[b]
        for b in range(a + 1):
            slopes[a, b] += penalty[a, b]
        slopes[size, a] -= pull
        loss += 0.5 * pull * beta[a]
    return loss


@helper
def _stretch(decrement: float, previous: float) -> float:
    """How many times its usual length the next step should be.

    Toward a maximum at infinity each step divides the decrement by e, so several can be taken as
    one.
    """
    if _FAR_ENOUGH < decrement < 1 and 0.25 * previous < decrement < 0.5 * previous:
        return 1 + math.log(decrement / _FAR_ENOUGH)
    return 1.0


@kernel
def fit_safely(
    data: np.ndarray,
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
    scratch = scratch_for(size, data)
    slopes = aligned_zeros(size + 1, size + 1, data)
    step = np.zeros(size)
    previous = np.inf
    loss = _penalised_derivatives(data, model, weights, penalty, beta, scratch, slopes)
    total = 0.0
    for i in range(weights.shape[1]):
        total += weights[0, i]
    if not loss <= total * math.log(2):  # the start is worse than none
        beta[:] = 0.0
        loss = _penalised_derivatives(data, model, weights, penalty, beta, scratch, slopes)
    for _ in range(_SAFE_STEPS):
        regular = factorise(slopes, size, _SAFE_PIVOT)
        decrement = solve(slopes, size, slopes[size])
        stretch = _stretch(decrement, previous)
        for j in range(size):
            step[j] = stretch * slopes[size, j]
            beta[j] += step[j]
        if decrement < tolerance:
            return regular and decrement < CONVERGING * previous, loss, slopes
        previous = decrement * math.exp(1 - stretch)
        for _ in range(60):
            tried = _penalised_derivatives(data, model, weights, penalty, beta, scratch, slopes)
            if tried <= loss + 1e-12 * abs(loss):
                break
            for j in range(size):
                step[j] /= 2
                beta[j] -= step[j]
        loss = tried
    factorise(slopes, size, _SAFE_PIVOT)
    return False, loss, slopes


@kernel
def refit_by_newton(
    data: np.ndarray, model: np.ndarray, rows: tuple[int, int, int], beta: np.ndarray
) -> None:
    """Finish a failed quick fit in float64 with the weak ridge, updating `beta` in place.

    `rows` is (a, b, c): the fit uses cases [0, a) and [b, c).
    """
    size = model.size
    count = rows[0] + rows[2] - rows[1]
    exact = np.empty(size)
    penalty = np.zeros((size, size))
    copy = aligned_zeros(size + 1, count, penalty)
    own = np.empty(size, np.intp)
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
    fit_safely(copy, own, copy[INTERCEPT : INTERCEPT + 1], penalty, exact, _FALLBACK_TOLERANCE)
    for j in range(size):
        beta[j] = exact[j]


_WARM_STEPS = 10
_WARM_PIVOT = 1e-5


@kernel
def warm_start(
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
    curved = True
    previous = np.inf
    for _ in range(_WARM_STEPS):
        for j in range(size):
            single[j] = beta[j]
        clear(slopes, size, curved)
        add_derivatives(data, model, weight_row, single, 0, rows, scratch, slopes, curved)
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
        curved = decrement > 1e-6 and 0.01 < shrinkage < 1
        previous = decrement
    return trusted
