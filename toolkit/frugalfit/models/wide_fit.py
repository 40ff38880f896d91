"""The safe fit for many columns, where BLAS sums the information matrix far faster than a kernel.

That matrix is most of the cost, so early steps take it in float32, and keep it while they shrink
fast. The gradient and the last matrix are in float64, so the answer is the kernel's. Rows are
taken a block at a time, which lets Ctrl-C through.
"""

import math
from typing import Any

import numpy as np
from scipy.linalg import cho_solve

from frugalfit.kernels.likelihood import INTERCEPT, OUTCOME
from frugalfit.kernels.newton import CONVERGING, fit_safely
from frugalfit.models.risks import log_likelihoods, risk_of

WIDE = 100
"""The number of columns from which this is the faster way."""
_BLOCK = 2048
_STEPS, _HALVINGS = 200, 60
_FAST = 0.02
"""An old matrix serves for as long as each step cuts the decrement to this share."""
_NEAR = 1e-3
"""Below this decrement, float32 could be mistaken for separation."""
_LEAST_PIVOT: dict[Any, float] = {np.float32: 1e-5, np.float64: 1e-13}


def fit_widely(
    panel: np.ndarray,
    model: np.ndarray,
    weights: np.ndarray,
    penalty: np.ndarray,
    beta: np.ndarray,
    tolerance: float,
) -> tuple[bool, float, np.ndarray]:
    """Takes and returns what `fit_safely` does."""
    whole = np.array_equal(model, np.arange(INTERCEPT, len(panel)))
    columns = panel[INTERCEPT:] if whole else panel[model]
    y, row_weights = panel[OUTCOME], weights[0]

    def objective() -> tuple[float, np.ndarray]:
        log_odds = beta @ columns
        return beta @ penalty @ beta / 2 - row_weights @ log_likelihoods(log_odds, y), log_odds

    loss, log_odds = objective()
    if not loss <= row_weights.sum() * math.log(2):  # the start is worse than none
        beta[:] = 0
        loss, log_odds = objective()
    root, rough, previous, after_newton = None, True, np.inf, False
    for _ in range(_STEPS):
        risks = risk_of(log_odds)
        gradient = columns @ (row_weights * (y - risks)) - penalty @ beta
        step, decrement = _step(root, gradient)
        if fresh := not tolerance <= decrement < _FAST * previous:
            curvature = row_weights * risks * risk_of(-log_odds)
            if rough := rough and min(decrement, gradient @ gradient) > _NEAR:
                root = _root(columns, curvature, penalty, np.float32)
                step, decrement = _step(root, gradient)
            if not (rough := rough and _NEAR < decrement < np.inf):
                root = _root(columns, curvature, penalty, np.float64)
                step, decrement = _step(root, gradient)
        if root is None:
            break
        beta += step
        if decrement < tolerance:
            return not after_newton or decrement < CONVERGING * previous, loss, _as_factor(root)
        previous, after_newton = decrement, fresh
        for _ in range(_HALVINGS):
            tried, log_odds = objective()
            if tried <= loss + 1e-12 * abs(loss):
                break
            step /= 2
            beta -= step
        loss = tried
    # No unique maximum. An endless tolerance makes the kernel stop at its first factor.
    _, loss, factor = fit_safely(panel, model, weights, penalty, beta, np.inf)
    return False, loss, factor


def _root(
    columns: np.ndarray, curvature: np.ndarray, penalty: np.ndarray, dtype: type
) -> np.ndarray | None:
    """The Cholesky factor of the information plus the penalty, or None if that is singular."""
    matrix, scales = penalty.copy(), np.sqrt(curvature + 1e-30)  # clear of slow subnormals
    for start in range(0, scales.size, _BLOCK):
        rows = slice(start, start + _BLOCK)
        block = np.multiply(columns[:, rows], scales[rows], dtype=dtype)
        matrix += block @ block.T
    try:
        root = np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        return None
    return root if (root.diagonal() ** 2 > _LEAST_PIVOT[dtype] * matrix.diagonal()).all() else None


def _step(root: np.ndarray | None, gradient: np.ndarray) -> tuple[np.ndarray, float]:
    if root is None:
        return gradient, np.inf
    step = cho_solve((root.T, False), gradient, check_finite=False)
    return step, float(step @ gradient)


def _as_factor(root: np.ndarray) -> np.ndarray:
    """L and 1/D of the LDL' form, with the kernel's spare row and column."""
    factor = root / root.diagonal()
    np.fill_diagonal(factor, root.diagonal() ** -2)
    return np.pad(factor, (0, 1))
