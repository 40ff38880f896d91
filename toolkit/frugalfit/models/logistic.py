"""Logistic regression in a design's own units, with weights, soft labels and a penalty."""

from dataclasses import replace

import numpy as np

from frugalfit.models.columns import Columns, in_units
from frugalfit.models.columns import Fit as Fit


class Logistic:
    """A design (no intercept) and outcomes in [0, 1], laid out once for any number of fits."""

    def __init__(self, design: np.ndarray, outcomes: np.ndarray) -> None:
        self._columns = Columns(design, outcomes)

    def log_odds(self, fit: Fit) -> np.ndarray:
        """The log odds of the design's own rows, under a fit to all of its columns."""
        return self._columns.matrix @ self._standardised(fit.coefficients, slice(None))

    def fit(
        self,
        columns: np.ndarray | None = None,
        *,
        weights: np.ndarray | None = None,
        penalty: np.ndarray | None = None,
        start: np.ndarray | None = None,
    ) -> Fit:
        """Like `Columns.fit`, with `penalty`, `start` and the fit in the design's units."""
        used = slice(None) if columns is None else np.asarray(columns, np.intp)
        centre = self._columns.centre[used]
        spread = self._columns.spread[used]
        fit = self._columns.fit(
            weights,
            columns=columns,
            penalty=None if penalty is None else penalty / np.outer(spread, spread),
            start=None if start is None else self._standardised(start, used),
        )
        coefficients = in_units(fit.coefficients, centre, spread)
        return replace(fit, coefficients=coefficients, units=(centre, spread))

    def _standardised(self, beta: np.ndarray, used: np.ndarray | slice) -> np.ndarray:
        intercept = beta[0] + beta[1:] @ self._columns.centre[used]
        return np.append(intercept, beta[1:] * self._columns.spread[used])
