"""Scoring penalties on one sample, by information criteria or by cross-validation."""

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import log_likelihoods
from frugalfit.models.columns import Fit
from frugalfit.models.design import Design, WarmStart, df_by_column
from frugalfit.models.penalized.penalties import TYPES, Criteria, Penalties, criteria
from frugalfit.models.validation.indexes import accuracy, quality
from frugalfit.models.validation.resampling import Folds, Rows
from frugalfit.runs.jobs import Job, Pace, Snapshot

_MANY_EVENTS = 200
"""With this many of each outcome, refining a fit moves its d.f. by about a ten-millionth."""
_WORST = -1e12
"""The score of an unusable fit. It is finite, as the optimisers need."""


class PenaltyScorer:
    """Fits one weighted sample at many penalties.

    The first fit starts from `like`, if given, and each later one from the one before.
    """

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
        self._penalties = penalties
        self.is_whole = weights is None
        self._weights = np.ones(design.rows) if weights is None else weights
        self.rows = self._weights.sum()
        self._null = design.null_log_likelihood(weights)
        self._folds = folds
        self._fresh_folds = fresh_folds
        self._seed = seed
        self._splits: list[tuple[np.ndarray, np.ndarray]] = []
        self._last = like

    def fit(self, amounts: np.ndarray, refine: bool = False) -> tuple[Fit, Criteria]:
        """Fit one penalty. `refine` makes the d.f. exact, at the price of one more step."""
        matrix = self._penalties.matrix(amounts)
        fit = self.design.columns.fit(self._weights, penalty=matrix, like=self._last)
        if refine:
            fit = self.design.refined(fit, matrix)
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
        matrix = self._penalties.matrix(amounts)
        if self._fresh_folds or not self._splits:
            folds = Folds(design.study, self._folds, self._seed)
            self._splits = list(folds.within(self._weights))
            self._seed += 1
        optimism = 0.0
        warm_start = WarmStart(design, fit, self._weights)
        for training, test in self._splits:
            beta = warm_start.refit(design, training, matrix).coefficients
            rowwise = log_likelihoods(design.matrix @ beta, design.y)
            optimism += quality(rowwise, design.y, training) - quality(rowwise, design.y, test)
        apparent = (2 * (fit.log_likelihood - self._null) + 1) / self.rows
        return float(apparent - optimism / max(len(self._splits), 1))

    def score(self, criterion: str, amounts: np.ndarray) -> tuple[float, Fit]:
        """A finite score on the chi-square scale, or the d.f., and the fit that has it."""
        fit, scores = self.fit(amounts, refine=criterion == "df" and self.is_whole)
        if criterion == "df":
            return scores.df, fit
        if criterion == "cv":
            return self.rows * self.cross_validated_q(amounts, fit), fit
        # With separation the effective d.f. fall to zero, and a perfect fit would seem the best.
        return (_WORST if fit.ridged else max(getattr(scores, criterion), _WORST)), fit

    def trace_job(
        self, grid: np.ndarray, cross_validate: bool, held_out: tuple[np.ndarray, np.ndarray] | None
    ) -> Job[pd.DataFrame]:
        """Tabulate the scores of each penalty in `grid`, as `PenalizedModel.trace` returns them."""
        names = TYPES if np.ptp(grid, axis=1).any() else ("penalty",)
        rows = []
        pace = Pace()
        study = self.design.study
        refine = min(study.y.sum(), study.y.size - study.y.sum()) < _MANY_EVENTS
        for amounts in grid:
            fit, scores = self.fit(amounts, refine)
            row = dict(zip(names, amounts, strict=False)) | scores._asdict()
            if cross_validate:
                row["Q"] = self.cross_validated_q(amounts, fit)
            if held_out is not None:
                matrix, outcomes = held_out
                row |= accuracy(matrix @ fit.coefficients + study.log_odds_shift, outcomes)
            rows.append(row)
            if (finished := len(rows) == len(grid)) or pace.due():
                table = pd.DataFrame(rows)
                table.attrs["finished"] = finished
                yield Snapshot(table, len(rows) / len(grid))
