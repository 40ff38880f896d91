"""Bootstrap samples and folds as row weights, and the job that refits a model on each."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from frugalfit.errors import InputError
from frugalfit.models.design import Design, Fitter
from frugalfit.runs.jobs import Job, Pace, Snapshot
from frugalfit.runs.workers import Workers
from frugalfit.wording import whole_number

T = TypeVar("T")
Rows = int | Sequence[Sequence[int]] | Sequence[np.ndarray]
"""A number of random resamples or folds, or the row numbers of each."""

MOST_REPEATS = 100_000
_BATCH_CELLS, _LARGEST_BATCH = 2_000_000, 16


def _listed_rows(lists: Any, name: str, rows: int) -> list[np.ndarray]:
    listed = [np.asarray(one) for one in lists]
    sound = (
        one.ndim == 1 and one.dtype.kind in "iu" and one.size and 0 <= one.min() <= one.max() < rows
        for one in listed
    )
    if not listed or not all(sound):
        raise InputError(f"{name} must be a count, or lists of row numbers from 0 to {rows - 1}.")
    return listed


def _units(design: Design) -> np.ndarray:
    """What is resampled: each row's group, or the row itself."""
    codes = design.study.group_codes
    return np.arange(design.rows) if codes is None else codes


class Bootstrap:
    """Trains on units drawn with replacement, and tests on all rows."""

    def __init__(self, design: Design, resamples: Rows, seed: int) -> None:
        self._units = _units(design)
        self._seed = whole_number(seed, "seed", 0)
        self._listed = None
        self._unit_count = int(self._units.max()) + 1
        if isinstance(resamples, list | tuple | np.ndarray):
            self._listed = _listed_rows(resamples, "resamples", design.rows)
            resamples = len(self._listed)
        self.count = whole_number(resamples, "resamples", 1, MOST_REPEATS)

    def training(self, index: int) -> np.ndarray:
        if self._listed:
            return np.bincount(self._listed[index], minlength=self._units.size).astype(float)
        size = self._unit_count
        drawn = np.random.default_rng([self._seed, index]).integers(size, size=size)
        return np.bincount(drawn, minlength=size)[self._units].astype(float)

    def test(self, training: np.ndarray) -> np.ndarray:
        return np.ones_like(training)


class Folds:
    """Tests on each fold of units in turn, and trains on the rest."""

    def __init__(self, design: Design, folds: Rows, seed: int) -> None:
        self._rows = design.rows
        if isinstance(folds, list | tuple | np.ndarray):
            self._listed = _listed_rows(folds, "folds", design.rows)
        else:
            units = _units(design)
            size = int(units.max()) + 1
            count = min(whole_number(folds, "folds", 2), size)
            fold = (
                np.random.default_rng(whole_number(seed, "seed", 0)).permutation(size)[units]
                % count
            )
            self._listed = [np.flatnonzero(fold == index) for index in range(count)]
        self.count = len(self._listed)

    def training(self, index: int) -> np.ndarray:
        weights = np.ones(self._rows)
        weights[self._listed[index]] = 0
        return weights

    def test(self, training: np.ndarray) -> np.ndarray:
        return 1 - training

    def within(
        self, design: Design, weights: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Training and test weights inside a resample, whose copies of a row share a fold."""
        for index in range(self.count):
            training = weights * self.training(index)
            if has_both_outcomes(design, training) and training.sum() < weights.sum():
                yield training, weights - training


def has_both_outcomes(design: Design, weights: np.ndarray) -> bool:
    return bool(0 < weights @ design.y < weights.sum())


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
    """`measure(design, betas, training, test)` gives a row of results for each row of `betas`."""

    design: Design
    recipe: Fitter
    plan: Bootstrap | Folds
    measure: Callable[[Design, np.ndarray, np.ndarray, np.ndarray], np.ndarray]

    def job(self, summarise: Callable[[Refits], T], workers: int | None, executor: Any) -> Job[T]:
        count = self.plan.count
        pace = Pace()
        size = int(np.clip(_BATCH_CELLS // self.design.matrix.size, 1, _LARGEST_BATCH))
        batches = [range(start, min(start + size, count)) for start in range(0, count, size)]
        measures = []
        failed = 0
        ridged = 0
        with Workers(workers, executor) as pool:
            for batch, done in zip(batches, pool.map(_refit, self, batches), strict=True):
                measures += list(done.measures)
                failed, ridged = failed + done.failed, ridged + done.ridged
                finished = batch.stop == count
                if measures and (finished or pace.due()):
                    refits = Refits(np.array(measures), failed, ridged, finished)
                    yield Snapshot(summarise(refits), batch.stop / count)
        if not measures:
            raise InputError("Every resample has one outcome only. Ask for more, or add events.")


def _refit(resampling: Resampling, batch: range) -> Refits:
    design, plan = resampling.design, resampling.plan
    training = np.array([w for w in map(plan.training, batch) if has_both_outcomes(design, w)])
    if not len(training):
        return Refits(np.empty(0), len(batch), 0, True)
    betas, ridged = zip(*(resampling.recipe(design, weights) for weights in training), strict=True)
    measures = resampling.measure(design, np.array(betas), training, plan.test(training))
    return Refits(measures, len(batch) - len(training), sum(ridged), True)
