"""Logistic regression on all rows, with weights, soft labels and a quadratic penalty."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from frugalfit.kernels.likelihood import FIRST_COLUMN, INTERCEPT, OUTCOME, aligned_zeros, new_panel
from frugalfit.kernels.newton import RIDGE, fit_safely
from frugalfit.models.wide_fit import WIDE, fit_widely

_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Fit:
    """One fit, in the units of the design. Vectors and matrices have the intercept first."""

    coefficients: np.ndarray
    log_likelihood: float
    """Without the penalty."""
    ridged: bool
    """No unique maximum exists (separation or collinearity), so the weak ridge was added."""
    _factor: np.ndarray
    _to_design: np.ndarray

    @cached_property
    def covariance(self) -> np.ndarray:
        """The inverse of the information matrix plus the penalty."""
        lower = np.tril(self._factor, -1) + np.eye(len(self._factor))
        root = self._to_design @ np.linalg.inv(lower).T
        return (root * np.diag(self._factor)) @ root.T

    def log_odds(self, design: np.ndarray) -> np.ndarray:
        return self.coefficients[0] + design @ self.coefficients[1:]


class Logistic:
    """A design (no intercept) and outcomes in [0, 1], laid out once for any number of fits."""

    def __init__(self, design: np.ndarray, outcomes: np.ndarray) -> None:
        self.rows, width = design.shape
        self._centre = design.mean(axis=0, dtype=float)
        self._panel = new_panel(outcomes, width, np.float64)
        columns = self._panel[FIRST_COLUMN:, : self.rows]
        np.subtract(design.T, self._centre[:, None], out=columns)
        columns[np.ptp(columns, axis=1) == 0] = 0
        spread = np.sqrt(np.einsum("ij,ij->i", columns, columns) / self.rows)
        self._spread = np.where(spread > 0, spread, 1.0)
        columns /= self._spread[:, None]

    def log_odds(self, fit: Fit) -> np.ndarray:
        """Of a fit on all columns, for the rows that it was fitted to."""
        intercept, slopes = fit.coefficients[0], fit.coefficients[1:]
        centred = (slopes * self._spread) @ self._panel[FIRST_COLUMN:, : self.rows]
        return intercept + slopes @ self._centre + centred

    def fit(
        self,
        columns: np.ndarray | None = None,
        *,
        weights: np.ndarray | None = None,
        penalty: np.ndarray | None = None,
        start: np.ndarray | None = None,
    ) -> Fit:
        """Maximise the log-likelihood minus b'Pb/2 over the given columns (default: all).

        `penalty` is P for those columns, without the intercept. `start` has the intercept first.
        """
        columns = np.arange(self._spread.size) if columns is None else np.asarray(columns, np.intp)
        model = np.concatenate([[INTERCEPT], columns + FIRST_COLUMN])
        centre, spread = self._centre[columns], self._spread[columns]
        row_weights = self._panel[INTERCEPT : INTERCEPT + 1]
        if weights is not None:
            row_weights = aligned_zeros(1, self._panel.shape[1], self._panel)
            row_weights[0, : self.rows] = weights
        matrix = np.zeros((model.size, model.size))
        if penalty is not None:
            matrix[1:, 1:] = penalty / np.outer(spread, spread)

        beta = np.zeros(model.size)
        if start is None:
            rate = np.clip(
                row_weights[0] @ self._panel[OUTCOME] / row_weights.sum(), 1e-9, 1 - 1e-9
            )
            beta[0] = np.log(rate / (1 - rate))
        else:
            beta[0], beta[1:] = start[0] + start[1:] @ centre, start[1:] * spread
        unique, loss, factor = self._maximise(model, row_weights, matrix, beta)
        if not unique:
            matrix[1:, 1:] += RIDGE * np.eye(columns.size)
            beta[:] = 0
            _, loss, factor = self._maximise(model, row_weights, matrix, beta)

        to_design = np.diag(np.concatenate([[1.0], 1 / spread]))
        to_design[0, 1:] = -centre / spread
        log_likelihood = float(beta @ matrix @ beta / 2 - loss)
        return Fit(to_design @ beta, log_likelihood, not unique, factor[:-1, :-1], to_design)

    def _maximise(
        self, model: np.ndarray, weights: np.ndarray, penalty: np.ndarray, beta: np.ndarray
    ) -> tuple[bool, float, np.ndarray]:
        maximise = fit_widely if model.size > WIDE else fit_safely
        try:
            return maximise(self._panel, model, weights, penalty, beta, _TOLERANCE)
        except SystemError as error:
            # numba reports Ctrl-C in this way when a kernel returns an array inside a tuple.
            raise error.__cause__ or error from None
