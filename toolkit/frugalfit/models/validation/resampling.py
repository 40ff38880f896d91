"""Bootstrap samples and folds as row weights, and the job that refits a model on each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.design import Design, Fitter
from frugalfit.runs.jobs import Job, Pace, Snapshot
from frugalfit.runs.workers import Workers
from frugalfit.studies.splits import assign_folds
from frugalfit.studies.study import Study
from frugalfit.wording import whole_number

T = TypeVar("T")
Rows = int | Sequence[Sequence[int]] | Sequence[np.ndarray]
"""A number of random resamples or folds, or the row numbers of each."""

Refitter = Callable[[np.ndarray], tuple[np.ndarray, bool]]
"""Fits a model to the study's rows weighted by count, with 0 for a row that is left out.

Returns the log odds of all the rows at the sample's event rate, and whether the fit needed the
weak ridge. It must be picklable, since it is sent to workers.
"""

Measure = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Takes the refits, training weights and test weights of a batch; each has a row per resample."""

MOST_REPEATS = 100_000
_BATCH_CELLS = 2_000_000
"""A batch of refits covers about this many cells of the design, so that it ends soon."""
_LARGEST_BATCH = 16


@dataclass(frozen=True, eq=False)
class LinearRefitter:
    """The `Refitter` of a logistic model, which can serve a batch with one matrix product."""

    design: Design
    fitter: Fitter

    def __call__(self, weights: np.ndarray) -> tuple[np.ndarray, bool]:
        log_odds, ridged = self.batch(weights[None])
        return log_odds[0], bool(ridged)

    def batch(self, training: np.ndarray) -> tuple[np.ndarray, int]:
        """A row of log odds for each row of weights, and the number of fits that were ridged."""
        betas, ridged = _refit_each(lambda weights: self.fitter(self.design, weights), training)
        return betas @ self.design.matrix.T, ridged


def _refit_each(refit: Refitter, training: np.ndarray) -> tuple[np.ndarray, int]:
    refits, ridged = zip(*map(refit, training), strict=True)
    return np.array(refits), sum(ridged)


def _listed_rows(lists: Any, name: str, rows: int) -> list[np.ndarray]:
    """Check the row numbers that a user gave for each resample or fold."""
    listed = [np.asarray(one) for one in lists]
    valid = (
        one.ndim == 1 and one.dtype.kind in "iu" and one.size and 0 <= one.min() <= one.max() < rows
        for one in listed
    )
    if not listed or not all(valid):
        raise InputError(f"{name} must be a count, or lists of row numbers from 0 to {rows - 1}.")
    return listed


class Bootstrap:
    """Trains on units (rows or groups) drawn with replacement, and tests on all rows."""

    def __init__(self, study: Study, resamples: Rows, seed: int) -> None:
        self._units = study.units
        self._unit_count = int(self._units.max()) + 1
        self._seed = whole_number(seed, "seed", 0)
        self._listed = None
        if isinstance(resamples, list | tuple | np.ndarray):
            self._listed = _listed_rows(resamples, "resamples", study.y.size)
            resamples = len(self._listed)
        self.count = whole_number(resamples, "resamples", 1, MOST_REPEATS)

    def training(self, index: int) -> np.ndarray:
        """How many times this resample draws each row."""
        if self._listed:
            return np.bincount(self._listed[index], minlength=self._units.size).astype(float)
        size = self._unit_count
        drawn = np.random.default_rng([self._seed, index]).integers(size, size=size)
        return np.bincount(drawn, minlength=size)[self._units].astype(float)

    def test(self, training: np.ndarray) -> np.ndarray:
        return np.ones_like(training)


class Folds:
    """Tests on each fold of units (rows or groups) in turn, and trains on the rest."""

    def __init__(self, study: Study, folds: Rows, seed: int) -> None:
        self._y = study.y
        if isinstance(folds, list | tuple | np.ndarray):
            self._listed = _listed_rows(folds, "folds", study.y.size)
        else:
            count = whole_number(folds, "folds", 2)
            fold = assign_folds(study, count, whole_number(seed, "seed", 0))
            self._listed = [np.flatnonzero(fold == index) for index in range(fold.max() + 1)]
        self.count = len(self._listed)

    def training(self, index: int) -> np.ndarray:
        """0 for the rows of this fold, and 1 for the others."""
        weights = np.ones(self._y.size)
        weights[self._listed[index]] = 0
        return weights

    def test(self, training: np.ndarray) -> np.ndarray:
        return 1 - training

    def within(self, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Training and test weights inside a resample, whose copies of a row share a fold."""
        for index in range(self.count):
            training = weights * self.training(index)
            if _has_both_outcomes(self._y, training) and training.sum() < weights.sum():
                yield training, weights - training


def _has_both_outcomes(y: np.ndarray, weights: np.ndarray) -> bool:
    return bool(0 < weights @ y < weights.sum())


class Refits(NamedTuple):
    """What was measured on each resample that could be fitted, and a count of the others.

    A resample fails when it has one outcome only. A `ridged` one had no unique maximum; it is
    kept with the weak ridge, because leaving it out would flatter the model.
    """

    measures: np.ndarray
    failed: int
    ridged: int
    finished: bool


@dataclass(frozen=True)
class Resampling:
    """Refits a model on each resample of a plan."""

    study: Study
    refit: Refitter
    plan: Bootstrap | Folds

    def job(
        self, measure: Measure, summarise: Callable[[Refits], T], workers: int | None, executor: Any
    ) -> Job[T]:
        """Measure the refits in batches, yielding a summary of those so far from time to time."""
        count = self.plan.count
        pace = Pace()
        cells = self.study.design.size + self.study.y.size
        size = int(np.clip(_BATCH_CELLS // cells, 1, _LARGEST_BATCH))
        batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
        measures = []
        failed = ridged = 0
        with Workers(workers, executor) as pool:
            results = pool.map(_measure_batch, (self, measure), batches)
            for batch, done in zip(batches, results, strict=True):
                measures += list(done.measures)
                failed += done.failed
                ridged += done.ridged
                finished = batch.stop == count
                if measures and (finished or pace.due()):
                    refits = Refits(np.array(measures), failed, ridged, finished)
                    yield Snapshot(summarise(refits), batch.stop / count)
        if not measures:
            raise InputError("Every resample has one outcome only. Ask for more, or add events.")


def _measure_batch(shared: tuple[Resampling, Measure], batch: range) -> Refits:
    resampling, measure = shared
    plan = resampling.plan
    y = resampling.study.y
    training = np.array([w for w in map(plan.training, batch) if _has_both_outcomes(y, w)])
    if not len(training):
        return Refits(np.empty(0), len(batch), 0, True)
    if isinstance(resampling.refit, LinearRefitter):
        refits, ridged = resampling.refit.batch(training)
    else:
        refits, ridged = _refit_each(resampling.refit, training)
    measures = measure(refits, training, plan.test(training))
    return Refits(measures, len(batch) - len(training), ridged, True)
