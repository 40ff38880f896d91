"""The indexes of discrimination and calibration by which Harrell (2001) scores predictions."""

import numpy as np

from frugalfit.decisions.risks import log_likelihoods, risk_of
from frugalfit.kernels.ranks import somers_dxy
from frugalfit.models.design import null_log_likelihood
from frugalfit.models.logistic import Logistic

INDEXES = ("Dxy", "R2", "Intercept", "Slope", "Emax", "D", "U", "Q", "B")
_RISKS = np.arange(1, 2000) / 2000
_LOG_ODDS = np.log(_RISKS / (1 - _RISKS))


def quality(rowwise: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Harrell's index of overall quality, Q, from each row's log-likelihood."""
    rows = weights.sum(axis=-1)
    return (2 * (np.vecdot(rowwise, weights) - null_log_likelihood(weights @ y, rows)) + 1) / rows


def largest_error(intercept: float, slope: float) -> float:
    """Emax: the most that recalibration moves any risk."""
    return float(np.abs(_RISKS - risk_of(intercept + slope * _LOG_ODDS)).max())


def accuracy(log_odds: np.ndarray, y: np.ndarray) -> dict[str, float]:
    """The deviance, ROC area and Brier score, which Harrell (2001) plots for a test sample."""
    return {
        "deviance": -2 * log_likelihoods(log_odds, y).sum(),
        "roc_area": (1 + somers_dxy(np.argsort(log_odds), log_odds, y, np.ones(y.size))) / 2,
        "brier": np.mean((y - risk_of(log_odds)) ** 2),
    }


class Predictions:
    """Several models' log odds (models x rows), to be scored on rows weighted by count."""

    def __init__(self, log_odds: np.ndarray, y: np.ndarray) -> None:
        self._log_odds = log_odds
        self._y = y
        self._order = np.argsort(log_odds, axis=1)
        self._rowwise = log_likelihoods(log_odds, y)
        self._squares = (y - risk_of(log_odds)) ** 2

    def indexes(self, weights: np.ndarray, *, recalibrate: bool) -> np.ndarray:
        """A row of `INDEXES` for each model, with a row of `weights` for each.

        Test rows are scored with `recalibrate`, and training rows without. Emax is left at zero,
        since `largest_error` computes it from the averaged intercept and slope.
        """
        rows = weights.sum(axis=1)
        attained = np.vecdot(self._rowwise, weights)
        null = null_log_likelihood(weights @ self._y, rows)
        zeros = np.zeros(len(rows))
        intercept, slope, best = (
            self._recalibrate(weights) if recalibrate else (zeros, zeros + 1, attained)
        )
        gain = 2 * (best - null)
        r2 = np.expm1(-gain / rows) / np.expm1(2 * np.where(null < 0, null, np.nan) / rows)
        d = (gain - 1) / rows
        u = (2 * (best - attained) - 2) / rows
        brier = np.vecdot(self._squares, weights) / rows
        return np.column_stack(
            [self._dxy(weights), r2, intercept, slope, zeros, d, u, d - u, brier]
        )

    def _dxy(self, weights: np.ndarray) -> np.ndarray:
        each = zip(self._order, self._log_odds, weights, strict=True)
        return np.array([somers_dxy(order, score, self._y, row) for order, score, row in each])

    def _recalibrate(self, weights: np.ndarray) -> np.ndarray:
        """Intercepts, slopes and log-likelihoods of the outcome regressed on the log odds."""
        logistic = Logistic(self._log_odds.T, self._y)
        unchanged = np.array([0.0, 1.0])
        lines = np.empty((3, len(weights)))
        for model, (log_odds, row) in enumerate(zip(self._log_odds, weights, strict=True)):
            flat = np.ptp(log_odds) == 0
            start = None if flat else unchanged
            fit = logistic.fit(np.arange(model, model + 1 - flat), weights=row, start=start)
            line = (fit.coefficients[0] - log_odds[0], 1.0) if flat else fit.coefficients
            # Where the log odds separate the test rows, no line is the best.
            lines[:2, model] = np.nan if fit.ridged else line
            lines[2, model] = fit.log_likelihood
        return lines
