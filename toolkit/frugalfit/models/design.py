"""A study's candidates as standardised columns, which every method here works on.

Coefficient vectors (`beta`) are for these columns and the sample's own event rate, with the
intercept first. `Design.in_units` is the way back to the user's units and prevalence.
"""

import warnings
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from frugalfit.decisions.cases.judged import read_test_table
from frugalfit.decisions.risks import risk_of
from frugalfit.errors import InputError
from frugalfit.kernels.logistic.newton import RIDGE
from frugalfit.models.columns import Columns, Fit, in_units
from frugalfit.studies.study import Study
from frugalfit.tables.table import TableSource


class Design:
    """A study's candidates as a standardised matrix, and the layout of its terms.

    `matrix` has the intercept, then each model column that varies. The columns of term t are
    `bounds[t]` to `bounds[t + 1]`; `members[t]` marks its variables among the study's.
    """

    def __init__(self, study: Study) -> None:
        if not isinstance(study, Study):
            raise InputError(
                f"This method starts from a Study, not a {type(study).__name__}. Use "
                "ff.Study(table, outcome=...) for a table, or model.study for a fitted model."
            )
        self.study = study
        self.y = study.y
        self.rows = study.y.size
        self.encoding = study.encoding.select(study.candidates)
        candidates = study.encoding.columns_of(study.candidates)
        self.varying = np.flatnonzero(np.ptp(study.design, axis=0)[candidates] > 0)
        self.width = self.varying.size
        whole = self.width == study.design.shape[1]
        raw = study.design if whole else study.design[:, candidates[self.varying]]
        self.columns = Columns(raw, self.y)
        self.centre = self.columns.centre
        self.spread = self.columns.spread

        self.terms = self.encoding.terms
        stops = np.searchsorted(self.varying, [term.columns.stop for term in self.terms])
        self.bounds = np.concatenate([[1], stops + 1]).astype(np.intp)
        self.widths = np.diff(self.bounds)
        position = {name: index for index, name in enumerate(study.variables)}
        self.members = np.zeros((len(self.terms), len(position)), dtype=bool)
        for members, term in zip(self.members, self.terms, strict=True):
            members[[position[name] for name in term.variables]] = True
        self.is_interaction = self.members.sum(axis=1) > 1
        needed = self.members[:, list(study.positions(study.required))].any(axis=1)
        self.required = needed & ~self.is_interaction

    @property
    def matrix(self) -> np.ndarray:
        return self.columns.matrix

    def encode(self, table: TableSource) -> np.ndarray:
        """Encode and standardise other cases, laid out like `matrix`."""
        raw = self.encoding.encode(table)
        matrix = np.ones((len(raw), self.width + 1), order="F")
        np.subtract(raw[:, self.varying], self.centre, out=matrix[:, 1:])
        matrix[:, 1:] /= self.spread
        return matrix

    def held_out(self, table: TableSource) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and outcomes of those rows of a test table that have an outcome."""
        table, rows, y, note = read_test_table(table, self.study, self.encoding.variables)
        if note:
            warnings.warn(note, stacklevel=2)
        matrix = self.encode(table)
        return (matrix if rows.size == len(matrix) else matrix[rows]), y

    def in_units(self, beta: np.ndarray) -> np.ndarray:
        """The intercept at the study's prevalence, then a slope for each column of `encoding`."""
        coefficients = np.zeros(len(self.encoding.column_names) + 1)
        coefficients[np.append(0, self.varying + 1)] = in_units(beta, self.centre, self.spread)
        coefficients[0] += self.study.log_odds_shift
        return coefficients

    def columns_of(self, kept: np.ndarray) -> np.ndarray:
        """The slopes (counted without the intercept) of the terms marked in `kept`."""
        return np.flatnonzero(np.repeat(kept, self.widths))

    def terms_in(self, beta: np.ndarray) -> np.ndarray:
        """Mark the terms that have a slope in `beta`, and those that are required."""
        used = np.concatenate([[0], np.cumsum(beta != 0)])
        return (np.diff(used[self.bounds]) > 0) | self.required

    def names_of(self, kept: np.ndarray) -> tuple[str, ...]:
        return tuple(self.terms[index].name for index in np.flatnonzero(kept))

    def variables_of(self, kept: np.ndarray) -> tuple[str, ...]:
        """What must be measured for the terms marked in `kept`."""
        return tuple(self.study.variables[i] for i in np.flatnonzero(self.members[kept].any(0)))

    def refined(self, fit: Fit, penalty: np.ndarray | None = None) -> Fit:
        """Repeat a fit to all rows, to get its covariance at the estimate and not a step before."""
        return fit if fit.ridged else self.columns.fit(penalty=penalty, start=fit.coefficients)

    @cached_property
    def maximum_likelihood(self) -> Fit:
        """The unpenalised fit of all columns to all rows."""
        return self.refined(self.columns.fit())

    def is_separated(self, fit: Fit, weights: np.ndarray | None = None) -> bool:
        """Whether nearly all rows are told apart, and not just those of a rare level."""
        return fit.ridged and fit.log_likelihood > 0.1 * self.null_log_likelihood(weights)

    def null_log_likelihood(self, weights: np.ndarray | None = None) -> float:
        weights = np.ones(self.rows) if weights is None else weights
        return float(null_log_likelihood(weights @ self.y, weights.sum()))


def null_log_likelihood(events: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The log-likelihood of the best model that has an intercept alone."""
    counts = np.array([events, rows - events])
    return np.sum(counts * np.log(np.maximum(counts, 1e-300) / rows), axis=0)


def df_by_column(fit: Fit, penalty: np.ndarray | None = None) -> np.ndarray:
    """Each slope's effective d.f. (Gray 1992): one, less what the penalty takes."""
    covariance = fit.covariance[1:, 1:]
    taken = 0.0 if penalty is None else np.vecdot(penalty, covariance)
    return 1 - taken - fit.ridged * RIDGE * covariance.diagonal()


class Coefficients(NamedTuple):
    """A design's coefficients, and whether they needed the weak ridge."""

    beta: np.ndarray
    ridged: bool = False


Fitter = Callable[[Design, np.ndarray], Coefficients]
"""Repeats the method that made a model, on rows weighted by count. It must be picklable."""


class WarmStart:
    """Refits under other row weights, starting one Newton step away from a known fit.

    The step reuses that fit's covariance, so it is cheap, and it nearly reaches the answer.
    """

    def __init__(self, design: Design, fit: Fit, weights: np.ndarray | float = 1.0) -> None:
        self._fit = fit
        self._weights = weights
        self._residuals = design.y - risk_of(design.matrix @ fit.coefficients)

    def refit(self, design: Design, weights: np.ndarray, penalty: np.ndarray | None = None) -> Fit:
        gradient = ((weights - self._weights) * self._residuals) @ design.matrix
        start = self._fit.coefficients + self._fit.covariance @ gradient
        return design.columns.fit(weights, penalty=penalty, start=start, like=self._fit)
