"""What every fitted model can do: predict, validate itself and become a `Rule`."""

import warnings
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from scipy.special import logit

from frugalfit.decisions.cases.judged import read_test_table
from frugalfit.decisions.rule import Rule
from frugalfit.models.validation.calibration import (
    Calibration,
    at_prevalence,
    calibration_job,
    calibration_of,
)
from frugalfit.models.validation.optimism import validate_on, validation_job
from frugalfit.models.validation.resampling import Bootstrap, Folds, Refitter, Resampling, Rows
from frugalfit.runs.jobs import Job, Snapshot, blocking
from frugalfit.studies.study import Study
from frugalfit.tables.table import Table, TableSource


class Model(ABC):
    """A model of any kind, fitted to a study.

    A subclass supplies `study` and `variables`, as fields or properties, and the abstract methods.
    """

    # At run time, a dataclass would take an inherited property for its field's default.
    if TYPE_CHECKING:

        @property
        @abstractmethod
        def study(self) -> Study:
            """The study that the model was fitted to."""

        @property
        @abstractmethod
        def variables(self) -> tuple[str, ...]:
            """What must be measured to use the model."""

    @abstractmethod
    def rule(self, cutoff: float | None = None) -> Rule:
        """The model as a decision rule that acts above `cutoff`."""

    @abstractmethod
    def _log_odds(self) -> np.ndarray:
        """The log odds of the study's own rows, at the sample's event rate."""

    @abstractmethod
    def _refitter(self, rechoose: bool) -> Refitter:
        """How to fit the model to a resample; with `rechoose`, making the data's choices anew."""

    def _new_log_odds(self, table: Table) -> np.ndarray:
        """The log odds of cases that have been read and checked, at the study's prevalence."""
        # A risk that has rounded to 0 or 1 would give infinite log odds.
        return logit(self.rule(cutoff=0.5).apply(table).risk.clip(1e-300, 1 - 1e-16))

    @property
    def cost(self) -> float:
        """What the model's variables cost for one case."""
        return self.study.costs.total(self.variables)

    @property
    def coefficients(self) -> pd.Series:
        """The intercept and slopes, in the table's units and at the study's prevalence."""
        return self.rule(cutoff=0.5).coefficients

    def risk(self, table: TableSource) -> np.ndarray:
        """Predict the probability of the event, at the study's prevalence.

        Parameters
        ----------
        table : DataFrame or path
            Cases that have the model's variables.

        Returns
        -------
        ndarray
            A risk for each row.
        """
        return self.rule(cutoff=0.5).risk(table)

    def validate_job(
        self,
        resamples: Rows = 200,
        seed: int = 0,
        *,
        folds: Rows | None = None,
        test: TableSource | None = None,
        rechoose: bool = True,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> Job[pd.DataFrame]:
        """Estimate how much the model's accuracy on its own rows overstates that on new ones.

        Parameters
        ----------
        resamples : int or list of lists of int, default 200
            The number of bootstrap samples, or the row numbers of each.
        seed : int, default 0
            Seeds the resamples or the folds.
        folds : int or list of lists of int, optional
            Cross-validate instead: the number of folds, or the row numbers of each.
        test : DataFrame or path, optional
            Judge the model on this table instead, with no refitting.
        rechoose : bool, default True
            Whether each resample repeats the choices that the data made, such as the penalty.
        workers : int, optional
            The most processes to use.
        executor : Executor, optional
            Runs the refits instead of local processes.
        progress : bool, default True
            Whether to show a progress bar.

        Returns
        -------
        DataFrame
            The rows Dxy, R2, Intercept, Slope, Emax, D, U, Q and B (Brier), and the columns
            apparent, optimism and corrected. Resampling adds se, resamples and failed.
        """
        if test is not None:
            yield Snapshot(validate_on(self._log_odds(), self.study.y, *self._tested(test)), 1.0)
        else:
            resampling = self._resampling(resamples, folds, seed, rechoose)
            yield from validation_job(self._log_odds(), resampling, workers, executor)

    validate = blocking(validate_job, "Validating")

    def calibration_job(
        self,
        resamples: Rows = 200,
        seed: int = 0,
        *,
        folds: Rows | None = None,
        test: TableSource | None = None,
        rechoose: bool = True,
        workers: int | None = None,
        executor: Any = None,
        progress: bool = True,
    ) -> Job[Calibration]:
        """Compare observed with predicted risk, corrected for overfitting by the bootstrap.

        Parameters
        ----------
        resamples : int or list of lists of int, default 200
            The number of bootstrap samples, or the row numbers of each. With 0, only the apparent
            curve is computed, at once.
        seed : int, default 0
            Seeds the resamples or the folds.
        folds : int or list of lists of int, optional
            Give one curve instead, of the risks that each row got while its fold was left out.
        test : DataFrame or path, optional
            Give the curve of this table instead.
        rechoose, workers, executor, progress
            As in `validate`.

        Returns
        -------
        Calibration
            The `curve` and its `mean_abs_error`, at the study's prevalence.
        """
        if test is not None:
            yield Snapshot(calibration_of(*self._tested(test)), 1.0)
        elif folds is None and isinstance(resamples, int) and resamples == 0:
            apparent = calibration_of(self._log_odds(), self.study.y)
            yield Snapshot(at_prevalence(apparent, self.study.y, self.study), 1.0)
        else:
            resampling = self._resampling(resamples, folds, seed, rechoose)
            yield from calibration_job(self._log_odds(), resampling, workers, executor)

    calibration = blocking(calibration_job, "Calibrating")

    def _tested(self, test: TableSource) -> tuple[np.ndarray, np.ndarray]:
        """The log odds and outcomes of those rows of a test table that have an outcome."""
        table, rows, y, note = read_test_table(test, self.study, self.variables)
        if note:
            warnings.warn(note, stacklevel=2)
        return self._new_log_odds(table)[rows], y

    def _resampling(
        self, resamples: Rows, folds: Rows | None, seed: int, rechoose: bool
    ) -> Resampling:
        study = self.study
        plan = Bootstrap(study, resamples, seed) if folds is None else Folds(study, folds, seed)
        return Resampling(study, self._refitter(rechoose), plan)
