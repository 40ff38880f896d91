"""Newton's method for many columns, where computing the information matrix is most of the cost.

An old matrix is reused while the steps shrink fast. A new one comes from the sparse form where the
columns are mostly indicators, and otherwise from BLAS, in float32 at first. The gradient and the
last matrix are in float64, so the answer equals that of the kernel `fit_safely`.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dpotrs

from frugalfit.decisions.risks import log_likelihoods, risk_of
from frugalfit.kernels.logistic.likelihood import INTERCEPT, OUTCOME
from frugalfit.kernels.logistic.newton import CONVERGING
from frugalfit.kernels.logistic.sparse_rows import SparseRows, sparse_derivatives

WIDE = 100
"""The number of columns from which this is the faster way."""
_BLOCK = 2048
"""Rows are taken a block at a time, which lets Ctrl-C through."""
_MOST_STEPS = 200
_MOST_HALVINGS = 60
_FAST = 0.1
"""An old matrix is reused for as long as each step cuts the Newton decrement to this share."""
_NEAR = 1e-3
"""Below this decrement, float32 rounding could be mistaken for separation."""


class Maximum(NamedTuple):
    """What `fit_safely` would give, and the lower triangle of the information matrix."""

    beta: np.ndarray
    loss: float
    factor: np.ndarray
    information: np.ndarray


class WideLikelihood:
    """The likelihood of one model (rows of the data matrix) on one weighted sample."""

    def __init__(
        self, data: np.ndarray, sparse: SparseRows | None, model: np.ndarray, weights: np.ndarray
    ) -> None:
        self._y = data[OUTCOME]
        self._sparse = sparse
        self._model = model
        self._weights = weights
        first = np.array_equal(model, INTERCEPT + np.arange(model.size))
        self._columns = data[model] if sparse is None and not first else data[1 : model.size + 1]

    def maximise(
        self, penalty: np.ndarray, beta: np.ndarray, tolerance: float, guess: np.ndarray | None
    ) -> Maximum | None:
        """Maximise the penalised likelihood from `beta`; None if there is no unique maximum.

        `guess` is an information matrix from a similar fit, used for the first steps.
        """

        def objective() -> tuple[float, np.ndarray]:
            loss, gradient = self._loss_and_gradient(beta)
            pull = penalty @ beta
            return loss + pull @ beta / 2, gradient - pull

        loss, gradient = objective()
        if not loss <= self._weights.sum() * math.log(2):  # the start is worse than none
            beta[:] = 0
            loss, gradient = objective()
        root = None if guess is None else _cholesky(guess + penalty, 1e-5)
        in_float32 = self._sparse is None
        previous = np.inf
        after_newton = False
        for _ in range(_MOST_STEPS):
            step, decrement = _step(root, gradient)
            if fresh := not tolerance <= decrement < _FAST * previous:
                if in_float32 := in_float32 and min(decrement, gradient @ gradient) > _NEAR:
                    root = _cholesky(self._information(beta, np.float32) + penalty, 1e-5)
                    step, decrement = _step(root, gradient)
                if not (in_float32 := in_float32 and _NEAR < decrement < np.inf):
                    information = self._information(beta, np.float64)
                    root = _cholesky(information + penalty, 1e-13)
                    step, decrement = _step(root, gradient)
            if root is None:
                break
            beta += step
            if decrement < tolerance:
                if after_newton and decrement >= CONVERGING * previous:
                    break
                factor = root / root.diagonal()
                np.fill_diagonal(factor, root.diagonal() ** -2)
                return Maximum(beta, loss, factor, information)
            previous = decrement
            after_newton = fresh
            for _ in range(_MOST_HALVINGS):
                tried, gradient = objective()
                if tried <= loss + 1e-12 * abs(loss):
                    break
                step /= 2
                beta -= step
            loss = tried
        return None

    def _loss_and_gradient(self, beta: np.ndarray) -> tuple[float, np.ndarray]:
        """The negated log-likelihood, and the log-likelihood's gradient."""
        if self._sparse is not None:
            derivatives = np.zeros((1, beta.size))
            return self._add_sparsely(beta, derivatives), derivatives[0]
        log_odds = beta @ self._columns
        weights = self._weights[0]
        gradient = self._columns @ (weights * (self._y - risk_of(log_odds)))
        return -weights @ log_likelihoods(log_odds, self._y), gradient

    def _information(self, beta: np.ndarray, dtype: type) -> np.ndarray:
        derivatives = np.zeros((beta.size + 1, beta.size))
        if self._sparse is not None:
            self._add_sparsely(beta, derivatives)
            return derivatives[:-1]
        log_odds = beta @ self._columns
        curvature = self._weights[0] * risk_of(log_odds) * risk_of(-log_odds)
        scales = np.sqrt(curvature + 1e-30)  # clear of slow subnormals
        for start in range(0, scales.size, _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = np.multiply(self._columns[:, rows], scales[rows], dtype=dtype)
            derivatives[:-1] += block @ block.T
        return derivatives[:-1]

    def _add_sparsely(self, beta: np.ndarray, derivatives: np.ndarray) -> float:
        """Return the loss. Add the gradient to the last row, and the information to any others."""
        assert self._sparse is not None
        sample = self._y, self._sparse, self._model, self._weights
        return sparse_derivatives(*sample, beta, derivatives, len(derivatives) > 1)


def _cholesky(matrix: np.ndarray, least_pivot: float) -> np.ndarray | None:
    """The Cholesky factor, from the lower triangle and in its place. None if it is singular."""
    least = least_pivot * matrix.diagonal()
    upper, failed = dpotrf(matrix.T, overwrite_a=True)
    return None if failed or not (upper.diagonal() ** 2 > least).all() else upper.T


def _step(root: np.ndarray | None, gradient: np.ndarray) -> tuple[np.ndarray, float]:
    """The Newton step and its decrement, which is infinite without a Cholesky factor."""
    if root is None:
        return gradient, np.inf
    step = dpotrs(root.T, gradient)[0]
    return step, float(step @ gradient)
