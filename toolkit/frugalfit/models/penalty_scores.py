"""How well a penalty does on one sample: by its criteria, or by cross-validation."""

import numpy as np

from frugalfit.models.design import Design, df_by_column
from frugalfit.models.indexes import quality
from frugalfit.models.logistic import Fit
from frugalfit.models.penalties import Criteria, Penalties, criteria
from frugalfit.models.resampling import Folds, Rows
from frugalfit.models.risks import log_likelihoods


class Scorer:
    """Fits one weighted sample at many penalties, each fit starting from the one before."""

    def __init__(
        self,
        design: Design,
        penalties: Penalties,
        weights: np.ndarray | None = None,
        folds: Rows = 10,
        fresh_folds: bool = False,
        seed: int = 0,
    ) -> None:
        self.design, self.penalties = design, penalties
        self._weights = np.ones(design.rows) if weights is None else weights
        self.rows, self._null = self._weights.sum(), design.null_log_likelihood(weights)
        self._folds, self._fresh_folds, self._seed = folds, fresh_folds, seed
        self._splits: list[tuple[np.ndarray, np.ndarray]] = []
        self._start: np.ndarray | None = None

    def fit(self, amounts: np.ndarray, polish: bool = False) -> tuple[Fit, Criteria]:
        matrix = self.penalties.matrix(amounts)
        fit = self.design.fit(self._weights, penalty=matrix, start=self._start)
        if polish:
            fit = self.design.polished(fit, matrix)
        self._start = None if fit.ridged else fit.coefficients
        df = float(df_by_column(fit, matrix).sum())
        return fit, criteria(fit.log_likelihood - self._null, df, self.rows)

    def cross_validated_q(self, amounts: np.ndarray, fit: Fit) -> float:
        """Q of `fit`, less the mean amount by which training folds beat test folds."""
        design, matrix = self.design, self.penalties.matrix(amounts)
        if self._fresh_folds or not self._splits:
            self._splits = Folds(design, self._folds, self._seed).within(design, self._weights)
            self._seed += 1
        optimism = 0.0
        for training, test in self._splits:
            beta = design.fit(training, penalty=matrix, start=fit.coefficients).coefficients
            rowwise = log_likelihoods(design.matrix @ beta, design.y)
            optimism += quality(rowwise, design.y, training) - quality(rowwise, design.y, test)
        apparent = (2 * (fit.log_likelihood - self._null) + 1) / self.rows
        return float(apparent - optimism / max(len(self._splits), 1))

    def score(self, criterion: str, amounts: np.ndarray) -> tuple[float, Fit]:
        """A finite score on the chi-square scale, and the fit that has it."""
        fit, scores = self.fit(amounts)
        if criterion == "cv":
            return self.rows * self.cross_validated_q(amounts, fit), fit
        # With separation the effective d.f. melt away, and a perfect fit would seem the best.
        return max(getattr(scores, criterion), -1e12) if not fit.ridged else -1e12, fit
