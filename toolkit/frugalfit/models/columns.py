"""Outcomes and standardised columns, laid out once for any number of logistic fits."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg.lapack import dtrtri

from frugalfit.kernels.logistic.likelihood import (
    FIRST_COLUMN,
    INTERCEPT,
    OUTCOME,
    aligned_zeros,
    new_data_matrix,
)
from frugalfit.kernels.logistic.newton import RIDGE, fit_safely, warm_start
from frugalfit.kernels.logistic.sparse_rows import SparseRows, has_pure_level, sparse_rows
from frugalfit.models.wide_fit import WIDE, WideLikelihood

_TOLERANCE = 1e-10


@dataclass(frozen=True)
class Fit:
    """A logistic fit. Vectors and matrices have the intercept first."""

    coefficients: np.ndarray
    log_likelihood: float
    """Without the penalty."""
    ridged: bool
    """No unique maximum exists (separation or collinearity), so the weak ridge was added."""
    factor: np.ndarray
    """The LDL' factors of the information plus the penalty, for standardised columns.

    L is below the diagonal, and 1/D is on it.
    """
    information: np.ndarray | None = None
    """The information matrix of a fit to many columns, which the next such fit can start from."""
    units: tuple[np.ndarray, np.ndarray] | None = None
    """The columns' centres and spreads, if the coefficients are not for standardised ones."""

    @cached_property
    def covariance(self) -> np.ndarray:
        """The inverse of the information matrix plus the penalty."""
        root = self.root
        return root @ root.T

    @property
    def root(self) -> np.ndarray:
        """An upper triangular R for which R @ R.T is the covariance."""
        root = np.triu(dtrtri(self.factor.T, unitdiag=True)[0])
        np.fill_diagonal(root, 1)
        root *= np.sqrt(self.factor.diagonal())
        return in_units(root.T, *self.units).T if self.units else root

    def log_odds(self, design: np.ndarray) -> np.ndarray:
        """The log odds of rows that have the fitted columns, without an intercept."""
        return self.coefficients[0] + design @ self.coefficients[1:]


def in_units(beta: np.ndarray, centre: np.ndarray, spread: np.ndarray) -> np.ndarray:
    """Coefficients of standardised columns (along the last axis) as those of the originals."""
    slopes = beta[..., 1:] / spread
    return np.concatenate([(beta[..., 0] - slopes @ centre)[..., None], slopes], axis=-1)


class Columns:
    """Standardises a design (no intercept) and lays it out with its outcomes for the kernels.

    Outcomes may be anywhere in [0, 1]. A constant column becomes zero.
    """

    def __init__(self, design: np.ndarray, outcomes: np.ndarray) -> None:
        self.rows, self.width = design.shape
        self.data = new_data_matrix(outcomes, self.width, np.float64)
        columns = self.data[FIRST_COLUMN:, : self.rows]
        columns[:] = design.T
        self.centre = columns.mean(axis=1)
        columns -= self.centre[:, None]
        spread = np.sqrt(np.vecdot(columns, columns) / self.rows)
        constant = spread <= 1e-14 * np.abs(self.centre)
        self.spread = np.where(constant, 1.0, spread)
        columns[constant] = 0
        columns /= self.spread[:, None]

    @property
    def matrix(self) -> np.ndarray:
        """A row for each case: the intercept, then the columns."""
        return self.data[INTERCEPT:, : self.rows].T

    @cached_property
    def single(self) -> np.ndarray:
        """The data matrix in float32."""
        single = aligned_zeros(len(self.data), self.data.shape[1], np.empty((1, 1), np.float32))
        single[:] = self.data
        return single

    @cached_property
    def sparse(self) -> SparseRows | None:
        """A sparse form of wide data that are mostly indicators, and otherwise None."""
        return sparse_rows(self.data, self.rows) if self.width >= WIDE else None

    def weight_row(self, weights: np.ndarray, like: np.ndarray) -> np.ndarray:
        """Row weights as the kernels take them: padded, and in the precision of `like`."""
        row = aligned_zeros(1, like.shape[1], like)
        row[0, : self.rows] = weights
        return row

    def fit(
        self,
        weights: np.ndarray | None = None,
        *,
        columns: np.ndarray | None = None,
        penalty: np.ndarray | None = None,
        start: np.ndarray | None = None,
        like: Fit | None = None,
    ) -> Fit:
        """Maximise the log-likelihood minus b'Pb/2 over the given columns (default: all).

        `penalty` is P for those columns, without the intercept. `start` has the intercept first.
        `like` is a fit to the same columns and much the same rows, used as a warm start.
        """
        used = np.arange(self.width) if columns is None else np.asarray(columns, np.intp)
        model = np.concatenate([[INTERCEPT], used + FIRST_COLUMN])
        row = self.data[INTERCEPT : INTERCEPT + 1]
        if weights is not None:
            row = self.weight_row(weights, self.data)
        matrix = np.zeros((model.size, model.size))
        if penalty is not None:
            matrix[1:, 1:] = penalty
        beta = np.zeros(model.size)
        start = like.coefficients if like and start is None else start
        if start is None:
            beta[0] = self.null_log_odds(row)
        elif weights is not None and columns is None and self.width < WIDE:
            beta = warm_start(self.single, weights, matrix, start)
        else:
            beta[:] = start

        if model.size > WIDE:
            return self._fit_wide(model, row, matrix, beta, like.information if like else None)
        unique, loss, factor = self._maximise(model, row, matrix, beta)
        if not unique:
            beta[:] = 0
            _, loss, factor = self._maximise(model, row, _add_ridge(matrix), beta)
        return Fit(beta, float(beta @ matrix @ beta / 2 - loss), not unique, factor[:-1, :-1])

    def null_log_odds(self, weight_row: np.ndarray) -> float:
        """The intercept of the model with no slopes, kept finite."""
        rate = weight_row[0] @ self.data[OUTCOME] / weight_row.sum()
        rate = min(max(rate, 1e-9), 1 - 1e-9)
        return float(np.log(rate / (1 - rate)))

    def _maximise(
        self, model: np.ndarray, weights: np.ndarray, penalty: np.ndarray, beta: np.ndarray
    ) -> tuple[bool, float, np.ndarray]:
        """Update `beta` in place. Returns whether it is unique, the loss and the LDL' factors."""
        try:
            return fit_safely(self.data, model, weights, penalty, beta, _TOLERANCE)
        except SystemError as error:
            # numba reports Ctrl-C in this way when a kernel returns an array inside a tuple.
            raise error.__cause__ or error from None

    def _fit_wide(
        self,
        model: np.ndarray,
        weights: np.ndarray,
        penalty: np.ndarray,
        beta: np.ndarray,
        information: np.ndarray | None,
    ) -> Fit:
        """Fit many columns, starting from an earlier fit's `information` if there is one."""
        likelihood = WideLikelihood(self.data, self.sparse, model, weights)
        found = None
        unpenalised = model[1:][penalty.diagonal()[1:] == 0]
        if not (self.sparse and has_pure_level(self.data, self.sparse, unpenalised, weights)):
            found = likelihood.maximise(penalty, beta.copy(), _TOLERANCE, information)
        if ridged := found is None:
            found = likelihood.maximise(_add_ridge(penalty), beta, _TOLERANCE, information)
        if found is None:  # Nothing is determined; the kernel steps around singular directions.
            _, loss, factor = self._maximise(model, weights, penalty, beta)
            return Fit(beta, float(beta @ penalty @ beta / 2 - loss), True, factor[:-1, :-1])
        beta, loss, factor, information = found
        return Fit(beta, float(beta @ penalty @ beta / 2 - loss), ridged, factor, information)


def _add_ridge(penalty: np.ndarray) -> np.ndarray:
    """Add the weak ridge to the slopes' penalty, in place."""
    slopes = np.arange(1, len(penalty))
    penalty[slopes, slopes] += RIDGE
    return penalty
