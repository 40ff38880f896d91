"""How well a penalty does on one sample: by its criteria, or by cross-validation."""

import numpy as np

from frugalfit.decisions.risks import log_likelihoods
from frugalfit.models.columns import Fit
from frugalfit.models.design import Anchor, Design, df_by_column
from frugalfit.models.penalized.penalties import Criteria, Penalties, criteria
from frugalfit.models.validation.indexes import quality
from frugalfit.models.validation.resampling import Folds, Rows


class PenaltyScorer:
    """Fits one weighted sample at many penalties, each starting from the last or `like`."""

    def __init__(
        self,
        design: Design,
        penalties: Penalties,
        weights: np.ndarray | None = None,
        folds: Rows = 10,
        fresh_folds: bool = False,
        seed: int = 0,
        like: Fit | None = None,
    ) -> None:
        self.design = design
        self.penalties = penalties
        self.is_whole = weights is None
        self._weights = np.ones(design.rows) if weights is None else weights
        self.rows = self._weights.sum()
        self._null = design.null_log_likelihood(weights)
        self._folds = folds
        self._fresh_folds = fresh_folds
        self._seed = seed
        self._splits: list[tuple[np.ndarray, np.ndarray]] = []
        self._last = like

    def fit(self, amounts: np.ndarray, polish: bool = False) -> tuple[Fit, Criteria]:
        matrix = self.penalties.matrix(amounts)
        fit = self.design.columns.fit(self._weights, penalty=matrix, like=self._last)
        if polish:
            fit = self.design.polished(fit, matrix)
        self._last = self._last if fit.ridged else fit
        df = float(df_by_column(fit, matrix).sum())
        return fit, criteria(fit.log_likelihood - self._null, df, self.rows)

    def unpenalised(self) -> tuple[bool, bool]:
        """Whether the likelihood has no unique maximum, and whether it separates the outcomes."""
        design = self.design
        if self.is_whole:
            fit = design.maximum_likelihood
        else:
            fit = design.columns.fit(self._weights, like=self._last)
        return fit.ridged, design.is_separated(fit, self._weights)

    def cross_validated_q(self, amounts: np.ndarray, fit: Fit) -> float:
        """Q of `fit`, less the mean amount by which training folds beat test folds."""
        design = self.design
        matrix = self.penalties.matrix(amounts)
        if self._fresh_folds or not self._splits:
            folds = Folds(design.study, self._folds, self._seed)
            self._splits = list(folds.within(self._weights))
            self._seed += 1
        optimism = 0.0
        anchor = Anchor(design, fit, self._weights)
        for training, test in self._splits:
            beta = anchor.refit(design, training, matrix).coefficients
            rowwise = log_likelihoods(design.matrix @ beta, design.y)
            optimism += quality(rowwise, design.y, training) - quality(rowwise, design.y, test)
        apparent = (2 * (fit.log_likelihood - self._null) + 1) / self.rows
        return float(apparent - optimism / max(len(self._splits), 1))

    def score(self, criterion: str, amounts: np.ndarray) -> tuple[float, Fit]:
        """A finite score on the chi-square scale, or the d.f., and the fit that has it."""
        fit, scores = self.fit(amounts, polish=criterion == "df" and self.is_whole)
        if criterion == "df":
            return scores.df, fit
        if criterion == "cv":
            return self.rows * self.cross_validated_q(amounts, fit), fit
        # With separation the effective d.f. melt away, and a perfect fit would seem the best.
        return max(getattr(scores, criterion), -1e12) if not fit.ridged else -1e12, fit
