"""Observed against predicted risk, by lowess, and corrected for overfitting by resampling."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from frugalfit.decisions.risks import risk_of
from frugalfit.decisions.utility import outcome_weights
from frugalfit.display import summary_html
from frugalfit.kernels.ranks import lowess
from frugalfit.models.validation.resampling import Folds, Refits, Resampling
from frugalfit.runs.jobs import Job
from frugalfit.studies.study import Study

GRID_POINTS = 50


@dataclass(frozen=True, eq=False, repr=False)
class Calibration:
    """A smooth curve of observed against predicted risk.

    Attributes
    ----------
    curve : DataFrame
        The columns predicted and apparent, and corrected where there were resamples.
    risks : ndarray
        The predicted risk of each row that was scored.
    resamples, failed : int
        The bootstrap samples behind the correction, and those that had one outcome only.
    finished : bool
        False after Ctrl-C.
    weights : ndarray, optional
        The share of the population that each row stands for, where the study has a prevalence.
    """

    curve: pd.DataFrame
    risks: np.ndarray = field(repr=False)
    resamples: int = 0
    failed: int = 0
    finished: bool = True
    weights: np.ndarray | None = None

    @property
    def mean_abs_error(self) -> float:
        """The mean distance of a row's risk from the corrected curve, or else from the only one."""
        return self._error("corrected" if self.resamples else "apparent")

    @property
    def apparent_error(self) -> float:
        """The same distance from the uncorrected curve."""
        return self._error("apparent")

    def _error(self, column: str) -> float:
        curve = self.curve.dropna(subset=column)
        if curve.empty:
            return np.nan
        observed = _interpolate(self.risks, curve["predicted"], curve[column])
        errors = np.ma.masked_invalid(np.abs(self.risks - observed))
        return float(np.ma.filled(np.ma.average(errors, weights=self.weights), np.nan))

    def __repr__(self) -> str:
        state = "" if self.finished else ", unfinished"
        return f"<Calibration: mean absolute error {self.mean_abs_error:.4f}{state}>"

    def _repr_html_(self) -> str:
        facts = {
            "Mean absolute error": f"{self.mean_abs_error:.4f}",
            "Before correction": f"{self.apparent_error:.4f}" if self.resamples else "",
            "Resamples": f"{self.resamples}, and {self.failed} failed" if self.resamples else "",
        }
        heading = "Calibration" if self.finished else "Calibration (unfinished)"
        return summary_html(heading, facts, self.curve.iloc[::7].round(3))


def calibration_of(log_odds: np.ndarray, y: np.ndarray) -> Calibration:
    """The curve of these predictions, from the fifth lowest risk to the fifth highest."""
    risks = risk_of(log_odds)
    order = np.argsort(risks)
    trim = min(4, (y.size - 1) // 2)
    grid = np.linspace(risks[order[trim]], risks[order[-1 - trim]], GRID_POINTS)
    apparent = _interpolate(grid, *lowess(order, risks, y, np.ones(y.size)))
    return Calibration(pd.DataFrame({"predicted": grid, "apparent": apparent}), risks)


def at_prevalence(calibration: Calibration, y: np.ndarray, study: Study) -> Calibration:
    """Carry the calibration of a study's own rows, with outcomes `y`, over to its population.

    Sampling by outcome multiplies all odds by one factor, both the predicted and the observed.
    """
    if study.prevalence is None:
        return calibration
    factor = np.exp(study.log_odds_shift)

    def shifted(risks: Any) -> Any:
        risks = risks.clip(0, 1)
        return factor * risks / (factor * risks + 1 - risks)

    non_event, event = outcome_weights(study.y, study.prevalence)
    return replace(
        calibration,
        curve=shifted(calibration.curve),
        risks=shifted(calibration.risks),
        weights=np.where(y, event, non_event),
    )


def calibration_job(
    log_odds: np.ndarray, resampling: Resampling, workers: int | None, executor: Any
) -> Job[Calibration]:
    """Correct the curve of a model's own `log_odds` by the bootstrap, or pool the test folds."""
    study = resampling.study
    y = study.y
    if isinstance(resampling.plan, Folds):
        return resampling.job(_out_of_fold, partial(_pooled, study), workers, executor)
    apparent = calibration_of(log_odds, y)
    measure = partial(_optimism, apparent.curve["predicted"].to_numpy(), y)
    return resampling.job(measure, partial(_corrected, apparent, study), workers, executor)


def _interpolate(at: Any, x: Any, y: Any) -> np.ndarray:
    return np.interp(at, x, y, left=np.nan, right=np.nan)


def _optimism(
    grid: np.ndarray, y: np.ndarray, log_odds: np.ndarray, training: np.ndarray, test: np.ndarray
) -> np.ndarray:
    """Each refit's curve on its training rows, less that on its test rows, at the `grid`."""
    optimism = np.empty((len(log_odds), grid.size))
    for index, risks in enumerate(risk_of(log_odds)):
        order = np.argsort(risks)
        own, other = (lowess(order, risks, y, rows[index]) for rows in (training, test))
        optimism[index] = _interpolate(grid, *own) - _interpolate(grid, *other)
    return optimism


def _corrected(apparent: Calibration, study: Study, refits: Refits) -> Calibration:
    optimism = pd.DataFrame(refits.measures).mean()
    corrected = replace(
        apparent,
        curve=apparent.curve.assign(corrected=apparent.curve["apparent"] - optimism),
        resamples=len(refits.measures),
        failed=refits.failed,
        finished=refits.finished,
    )
    return at_prevalence(corrected, study.y, study)


def _out_of_fold(log_odds: np.ndarray, _: np.ndarray, test: np.ndarray) -> np.ndarray:
    """Each refit's log odds of its test rows, and NaN for the others."""
    return np.where(test > 0, log_odds, np.nan)


def _pooled(study: Study, refits: Refits) -> Calibration:
    """One curve for all folds, since a fold alone has too few rows to smooth."""
    folds, rows = np.nonzero(~np.isnan(refits.measures))
    y = study.y[rows]
    pooled = at_prevalence(calibration_of(refits.measures[folds, rows], y), y, study)
    return replace(pooled, failed=refits.failed, finished=refits.finished)
