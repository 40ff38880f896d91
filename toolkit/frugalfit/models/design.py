"""A study's candidates as standardised columns, which every method here works on.

Coefficient vectors (`beta`) are for these columns and the sample's own event rate, with the
intercept first. `Design.in_units` is the way back to the user's units and prevalence.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Protocol

import numpy as np

from frugalfit.errors import InputError
from frugalfit.kernels.likelihood import FIRST_COLUMN, new_panel
from frugalfit.kernels.newton import RIDGE
from frugalfit.kernels.warm_start import approach
from frugalfit.models.logistic import Fit, Logistic
from frugalfit.models.risks import risk_of
from frugalfit.models.wide_fit import WIDE
from frugalfit.studies.cells import spelling_key
from frugalfit.studies.study import Study
from frugalfit.studies.tables import TableSource, read_table
from frugalfit.studies.wording import named, quoted


class Design:
    """`matrix` has the intercept, then each model column that varies.

    The columns of term t are `bounds[t]` to `bounds[t + 1]`; `members[t]` marks its variables
    among the study's.
    """

    def __init__(self, study: Study) -> None:
        if not isinstance(study, Study):
            raise InputError(
                f"This method starts from a Study, not a {type(study).__name__}. Use "
                "ff.Study(table, outcome=...) for a table, or model.study for a fitted model."
            )
        self.study, self.y, self.rows = study, study.y, study.y.size
        self.encoding = study.encoding.select(study.candidates)
        raw = study.design[:, study.encoding.columns_of(study.candidates)]
        self.varying = np.flatnonzero(np.ptp(raw, axis=0) > 0)
        self.centre = raw.mean(axis=0)[self.varying]
        self.spread = raw.std(axis=0)[self.varying]
        self.width = self.varying.size
        self.matrix = self._standardise(raw)
        self.logistic = Logistic(self.matrix[:, 1:], self.y)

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

    def _standardise(self, raw: np.ndarray) -> np.ndarray:
        matrix = np.ones((len(raw), self.width + 1), order="F")
        np.subtract(raw[:, self.varying], self.centre, out=matrix[:, 1:])
        matrix[:, 1:] /= self.spread
        return matrix

    def encode(self, table: TableSource) -> np.ndarray:
        """Other cases, laid out like `matrix`."""
        return self._standardise(self.encoding.encode(table))

    def held_out(self, table: TableSource) -> tuple[np.ndarray, np.ndarray]:
        """The matrix and outcomes of those rows of a test table that have an outcome."""
        table, outcome, event = read_table(table), self.study.outcome, self.study.event
        if outcome not in table.columns:
            raise InputError(f"The test table has no outcome. Add the column {quoted(outcome)}.")
        labels = table.labels(outcome)
        is_event = np.array([spelling_key(x) == spelling_key(event) for x in labels.categories])
        if is_event.size != 2 or is_event.sum() != 1:
            raise InputError(
                f"In the test table, {quoted(outcome)} is {named(labels.categories) or 'empty'}. "
                f"It needs two values, one of them the event {quoted(event)}."
            )
        known = labels.codes >= 0
        return self.encode(table)[known], is_event[labels.codes[known]].astype(float)

    def in_units(self, beta: np.ndarray) -> np.ndarray:
        """The intercept at the study's prevalence, then a slope for each column of `encoding`."""
        slopes = np.zeros(len(self.encoding.column_names))
        slopes[self.varying] = beta[1:] / self.spread
        intercept = beta[0] - slopes[self.varying] @ self.centre + self.study.log_odds_shift
        return np.concatenate([[intercept], slopes])

    def columns_of(self, kept: np.ndarray) -> np.ndarray:
        """The slopes (counted without the intercept) of the terms marked in `kept`."""
        return np.flatnonzero(np.repeat(kept, self.widths))

    def terms_in(self, beta: np.ndarray) -> np.ndarray:
        """Marks the terms that have a slope, and those that are required."""
        used = np.concatenate([[0], np.cumsum(beta != 0)])
        return (np.diff(used[self.bounds]) > 0) | self.required

    def variables_of(self, kept: np.ndarray) -> tuple[str, ...]:
        """What must be measured for the terms marked in `kept`."""
        return tuple(self.study.variables[i] for i in np.flatnonzero(self.members[kept].any(0)))

    def fit(
        self,
        weights: np.ndarray | None = None,
        *,
        penalty: np.ndarray | None = None,
        start: np.ndarray | None = None,
        columns: np.ndarray | None = None,
    ) -> Fit:
        """A fit on all columns or on some; `start` and the coefficients always span them all."""
        if columns is None:
            if start is not None and weights is not None and self.width < WIDE:
                charged = np.zeros((self.width, self.width)) if penalty is None else penalty
                start = approach(self._single, weights, charged, start)
            return self.logistic.fit(weights=weights, penalty=penalty, start=start)
        places = np.concatenate([[0], columns + 1])
        start = None if start is None else start[places]
        fit = self.logistic.fit(columns, weights=weights, start=start)
        beta = np.zeros(self.width + 1)
        beta[places] = fit.coefficients
        return replace(fit, coefficients=beta)

    def panel(self, columns: np.ndarray, dtype: type = np.float64) -> np.ndarray:
        """The outcome and these columns, as kernels take them."""
        panel = new_panel(self.y, columns.shape[1], dtype)
        panel[FIRST_COLUMN:, : self.rows] = columns.T
        return panel

    @cached_property
    def _single(self) -> np.ndarray:
        return self.panel(self.matrix[:, 1:], np.float32)

    def polished(self, fit: Fit, penalty: np.ndarray | None = None) -> Fit:
        """A fit on all rows with its covariance taken at the estimate, not one step before it."""
        return fit if fit.ridged else self.fit(penalty=penalty, start=fit.coefficients)

    @cached_property
    def maximum_likelihood(self) -> Fit:
        return self.polished(self.fit())

    def is_separated(self, fit: Fit, weights: np.ndarray | None = None) -> bool:
        """Whether nearly all rows are told apart, and not just those of a rare level."""
        return fit.ridged and fit.log_likelihood > 0.1 * self.null_log_likelihood(weights)

    def null_log_likelihood(self, weights: np.ndarray | None = None) -> float:
        weights = np.ones(self.rows) if weights is None else weights
        return float(null_log_likelihood(weights @ self.y, weights.sum()))


def null_log_likelihood(events: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The maximum with an intercept alone."""
    counts = np.array([events, rows - events])
    return np.sum(counts * np.log(np.maximum(counts, 1e-300) / rows), axis=0)


def df_by_column(fit: Fit, penalty: np.ndarray | None = None) -> np.ndarray:
    """Each slope's effective d.f. (Gray 1992): one, less what the penalty takes."""
    covariance = fit.covariance[1:, 1:]
    taken = 0.0 if penalty is None else np.vecdot(penalty, covariance)
    return 1 - taken - fit.ridged * RIDGE * covariance.diagonal()


class Estimate(NamedTuple):
    beta: np.ndarray
    ridged: bool = False


class Recipe(Protocol):
    """How a model was made, so that a resample can make it again with rows weighted by count."""

    def __call__(self, design: Design, weights: np.ndarray) -> Estimate: ...


class Anchor:
    """A fit, from which one cheap step nearly reaches the fit under other row weights."""

    def __init__(self, design: Design, fit: Fit, weights: np.ndarray | float = 1.0) -> None:
        self.fit, self._weights = fit, weights
        self._residuals = design.y - risk_of(design.matrix @ fit.coefficients)

    def start(self, design: Design, weights: np.ndarray) -> np.ndarray:
        gradient = ((weights - self._weights) * self._residuals) @ design.matrix
        return self.fit.coefficients + self.fit.covariance @ gradient
