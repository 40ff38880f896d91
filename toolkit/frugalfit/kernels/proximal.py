"""Logistic regression with a charge on each coefficient's size, by proximal Newton steps."""

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.likelihood import INTERCEPT, add_derivatives, aligned_zeros, scratch_for
from frugalfit.kernels.newton import RIDGE

_STEPS = 200
_SWEEPS = 20_000


@helper
def _descend(
    slopes: np.ndarray, beta: np.ndarray, charges: np.ndarray, lowest: float, tolerance: float
) -> float:
    """Minimise the quadratic in `slopes` plus the charges, one coordinate at a time, in place.

    Returns a measure of the distance moved, in units of log-likelihood.
    """
    size, moved = beta.size, 0.0
    gradient = slopes[size]
    for a in range(size):
        for b in range(a):
            slopes[b, a] = slopes[a, b]
    for _ in range(_SWEEPS):
        largest = 0.0
        for j in range(size):
            curvature = slopes[j, j] + 1e-30
            pull = gradient[j] + curvature * beta[j]
            shrunk = max(pull - charges[j], 0.0) + min(pull + charges[j], 0.0)
            change = (max(shrunk / curvature, lowest) if j else shrunk / curvature) - beta[j]
            if change != 0:
                beta[j] += change
                for b in range(size):
                    gradient[b] -= change * slopes[j, b]
                largest = max(largest, curvature * change * change)
        moved += largest
        if largest < max(1e-4 * tolerance, 1e-7 * moved):
            break
    return moved


@kernel
def _derivatives(
    panel: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    beta: np.ndarray,
    charges: np.ndarray,
    curved: bool,
) -> tuple[float, np.ndarray]:
    """The objective and the smooth part's derivatives. Slopes with no charge get the weak ridge."""
    size, rows = columns.size, weights.shape[1]
    scratch, slopes = scratch_for(size, panel), aligned_zeros(size + 1, size + 1, panel)
    model = columns + INTERCEPT
    loss = add_derivatives(panel, model, weights, beta, np.intp(0), rows, scratch, slopes, curved)
    for j in range(1, size):
        ridge = RIDGE if charges[j] == 0 else 0.0
        loss += charges[j] * abs(beta[j]) + ridge * beta[j] ** 2 / 2
        slopes[j, j] += ridge
        slopes[size, j] -= ridge * beta[j]
    return loss, slopes


@kernel
def _fit_columns(
    panel: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    beta: np.ndarray,
    charges: np.ndarray,
    lowest: float,
    tolerance: float,
) -> None:
    curved = np.bool_(columns.size)
    loss, slopes = _derivatives(panel, columns, weights, beta, charges, curved)
    for _ in range(_STEPS):
        before = beta.copy()
        if _descend(slopes, beta, charges, lowest, tolerance) < tolerance:
            return
        for _ in range(60):
            tried, slopes = _derivatives(panel, columns, weights, beta, charges, curved)
            if tried <= loss + 1e-12 * abs(loss):
                break
            for j in range(beta.size):
                beta[j] = (beta[j] + before[j]) / 2
        loss = tried


@kernel
def fit_sparsely(
    panel: np.ndarray,
    weights: np.ndarray,
    charges: np.ndarray,
    lowest: float,
    beta: np.ndarray,
    tolerance: float,
) -> None:
    """Maximise log-likelihood - sum(charges * |beta|) in place, with slopes at least `lowest`.

    Vectors have the intercept first. Newton steps involve only the columns that have left zero
    or are pulled hard enough to.
    """
    size = beta.size
    working, columns = np.zeros(size, np.bool_), np.empty(size, np.intp)
    while True:
        _, slopes = _derivatives(panel, np.arange(size), weights, beta, charges, np.bool_(0))
        count, grown = 0, False
        for j in range(size):
            pull = abs(slopes[size, j]) if lowest < 0 else slopes[size, j]
            if not working[j] and (j == 0 or beta[j] != 0 or pull > charges[j]):
                working[j] = grown = True
            columns[count] = j
            count += working[j]
        if not grown:
            return
        used = columns[:count].copy()
        part = beta[used]
        _fit_columns(panel, used, weights, part, charges[used], lowest, tolerance)
        for j in range(count):
            beta[used[j]] = part[j]
