"""Logistic regression on a study's own terms, by the compiled kernels."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from frugalfit.decisions.predictors import LinearPredictor
from frugalfit.kernels.crossval import tally_splits
from frugalfit.kernels.least_squares import explained
from frugalfit.kernels.levels import ThinLevels
from frugalfit.kernels.logistic.all_rows import (
    derive_models,
    fit_models,
    fitted_log_odds,
)
from frugalfit.kernels.logistic.likelihood import FIRST_COLUMN, INTERCEPT, OUTCOME, aligned_zeros
from frugalfit.kernels.logistic.newton import refit_by_newton
from frugalfit.kernels.subsets import list_models
from frugalfit.kernels.tallies import BALANCED_ROWS, CUTOFFS, bin_decay, tally_expected
from frugalfit.models.learners.base import FittedModels, FittedSubset, Learner
from frugalfit.models.learners.layout import (
    SpareColumns,
    TermColumns,
    centre,
    declared_terms,
    guide_for,
    lay_out,
    thin_levels,
    uncentred,
)
from frugalfit.models.logistic import Logistic
from frugalfit.models.reference.risks import ReferenceFit
from frugalfit.studies.splits import Rounds
from frugalfit.studies.study import Study

_LABELS_AT_ONCE = 1 << 24
_ROWS_AT_ONCE = 1 << 14
_RIDGE = 1e-6
_WARM_TOLERANCE = 0.1
"""For the fit to all rows that splits start from. Their own maxima are much farther from it."""
_WARM_RIDGE = 1e-3
"""The share by which that fit raises its guide's diagonal, where columns repeat each other."""
BANDWIDTH = 1.4
"""Of the smoothing of expected counts, in log odds, before it is scaled by the number of rows."""


def smoothing_decay(rows: int) -> np.ndarray:
    """For `tally_expected`, at the usual rate for a bandwidth: its bias fades as the noise does."""
    return bin_decay(BANDWIDTH * rows**-0.2)


class LinearLearner(Learner):
    """The study's declared terms, fitted by maximum likelihood."""

    batch = 64  # A call sorts its columns into folds once.
    _guide_ridge = 0.0
    """The share by which the guides' diagonals are raised."""

    def __init__(self, study: Study, reference: ReferenceFit | None = None) -> None:
        self.reference = reference
        targets, terms = self._search_terms(study)
        self._rows = targets.size
        self._variables = len(study.variables)
        self._data, self._terms = lay_out(terms, targets)
        self._columns_per_variable = (len(self._data) - FIRST_COLUMN) / max(self._variables, 1)
        self._thin_levels = (
            thin_levels(study, self._data, self._terms) if reference is None else None
        )
        self._rate = float(study.y.mean())
        self._shift = study.log_odds_shift
        # One case on the wrong side of a cutoff matters more in a small table.
        self._tolerance = float(np.clip(2e-7 * (targets.size / 2500) ** 3, 1e-9, 1e-4))
        # Most fits start near the reference risks. Any that fails there starts from the mean.
        starts = [*([] if reference is None else [targets]), np.full(targets.size, targets.mean())]
        self._guides = np.stack([guide_for(self._data, start) for start in starts])
        self._guides *= 1 + self._guide_ridge * np.eye(len(self._data))

    def _targets(self, study: Study) -> np.ndarray:
        return study.y if self.reference is None else self.reference.risks

    def _search_terms(self, study: Study) -> tuple[np.ndarray, Iterator[TermColumns]]:
        """What subsets are fitted to, and the columns: each variable's own, then shared ones."""
        return self._targets(study), declared_terms(study)

    @property
    def widths(self) -> np.ndarray:
        own = self._terms[: self._variables]
        return np.asarray(own[:, 3] - own[:, 2])

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays may be unaligned or read-only, and the kernels accept neither.
        vars(self).update(state)
        if self._data.ctypes.data % 64 or not self._data.flags.writeable:
            self._terms = self._terms.copy()
            self._data = aligned_zeros(len(self._data), self._data.shape[1], self._data[:1].copy())
            self._data[:] = state["_data"]
        if self._thin_levels is not None:
            self._thin_levels = ThinLevels(*map(np.array, self._thin_levels))

    def _fit_all_rows(
        self, subsets: np.ndarray, guides: np.ndarray, tolerance: float, halt: np.ndarray
    ) -> tuple[tuple[np.ndarray, np.ndarray], np.ndarray, np.ndarray]:
        """The models' columns with their counts, their coefficients, and the safe fits."""
        safe_fits = np.zeros(len(subsets), int)
        columns, sizes = self._models(subsets)
        betas = fit_models(self._data, columns, sizes, guides, tolerance, safe_fits, halt)
        end = self._data.shape[1]
        for m in np.flatnonzero(safe_fits):
            if not halt[0]:
                refit_by_newton(self._data, columns[m, : sizes[m]], (end, end, end), betas[m])
        return (columns, sizes), betas, safe_fits

    def tally_expected(
        self, subsets: np.ndarray, tallies: np.ndarray, halt: np.ndarray
    ) -> np.ndarray:
        rows = self._rows
        decay = smoothing_decay(rows)
        models, betas, safe_fits = self._fit_all_rows(subsets, self._guides, self._tolerance, halt)
        tally_expected(self._data, *models, betas, self._shift, rows, decay, tallies, halt)
        return safe_fits

    def log_odds(self, subsets: np.ndarray) -> np.ndarray:
        never = np.zeros(1, np.uint8)
        models, betas, _ = self._fit_all_rows(subsets, self._guides, self._tolerance, never)
        return fitted_log_odds(self._data, *models, betas)[:, : self._rows]

    def tally_splits(
        self,
        subsets: np.ndarray,
        tallies: np.ndarray,
        splits: Rounds,
        rounds: range,
        halt: np.ndarray,
    ) -> np.ndarray:
        return self._fit_splits(subsets, tallies, splits, rounds, halt, None)

    def _fit_splits(
        self,
        subsets: np.ndarray,
        tallies: np.ndarray,
        splits: Rounds,
        rounds: range,
        halt: np.ndarray,
        keeping: list[np.ndarray] | None,
    ) -> np.ndarray:
        """As `tally_splits`. `keeping` receives the fits, a few rounds at a time."""
        guides = self._warm_guides
        (columns, sizes), betas, _ = self._fit_all_rows(subsets, guides, _WARM_TOLERANCE, halt)
        spare = self._spare_columns.of(columns, sizes)
        gradients = np.empty(columns.shape)
        inverted = np.zeros(len(subsets), bool)
        inverses = derive_models(
            self._data, columns, sizes, betas, spare, gradients, inverted, halt
        )
        warm = betas, spare, gradients, inverses, inverted
        levels = self._thin_levels
        assert levels is not None
        safe_fits = np.zeros(len(subsets), int)
        step = _LABELS_AT_ONCE // self._rows + 1
        for first in rounds[::step]:
            labels = splits.labels(first, min(first + step, rounds.stop))
            settings = self._shift, self._tolerance, labels, splits.folds, splits.splits, first
            count = 0 if keeping is None else len(subsets)
            kept = np.zeros((count, len(labels), splits.splits, 1 + columns.shape[1]), np.float32)
            safe_fits += tally_splits(
                self._data, columns, sizes, warm, levels, *settings, tallies, kept, halt
            )
            if keeping is not None:
                keeping.append(kept)
            if halt[0]:
                break
        return safe_fits

    def _models(self, subsets: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The models' columns, and their counts."""
        sizes = np.empty(len(subsets), np.intp)
        return list_models(subsets, self._terms, len(self._data), sizes), sizes

    def fits(
        self, subsets: np.ndarray, splits: Rounds | None, rounds: range, halt: np.ndarray
    ) -> list[np.ndarray]:
        if splits is None:
            _, betas, safe_fits = self._fit_all_rows(subsets, self._guides, self._tolerance, halt)
            kept = np.column_stack([safe_fits > 0, betas]).astype(np.float32)[:, None, None]
            kept[..., 1] += self._shift
        else:
            parts: list[np.ndarray] = []
            unused = np.zeros((len(subsets), BALANCED_ROWS, CUTOFFS.size), np.float32)
            self._fit_splits(subsets, unused, splits, rounds, halt, parts)
            kept = np.concatenate(parts, axis=1)
        _, sizes = self._models(subsets)
        return [fit[..., : 1 + size].copy() for fit, size in zip(kept, sizes.tolist(), strict=True)]

    def predictions(
        self, subsets: np.ndarray, fits: list[np.ndarray]
    ) -> Iterator[tuple[slice, slice, FittedModels]]:
        columns, sizes = self._models(subsets)
        rounds, splits, _ = fits[0].shape
        stacked = np.zeros((len(fits), rounds, splits, 1 + columns.shape[1]), np.float32)
        for row, fit in zip(stacked, fits, strict=True):
            row[..., : fit.shape[-1]] = fit
        step = _LABELS_AT_ONCE // self._rows + 1
        for first in range(0, rounds, step):
            part = slice(first, first + step)
            some = np.ascontiguousarray(stacked[:, part])
            yield slice(None), part, FittedModels(self._data, columns, sizes, some)

    def seconds(self, variables: float, splits: int) -> float:
        size = 1 + variables * self._columns_per_variable
        rows = self._rows
        if not splits:
            return 3e-6 + (1.5e-10 * rows * (size + 10) + 4e-9 * size**2) * (1 + size / 100)
        warm_start = 2e-6 + 1.2e-11 * rows * (size + 6) ** 2
        each_split = 1e-6 + 2e-9 * size**2 + 5e-11 * rows * (size + 4) * (1 + size / 50)
        # Each thin level has a curvature of its own in each split, which takes steps to learn.
        thin = len(self._thin_levels.columns) if self._thin_levels else 0
        return warm_start + each_split * min(1 + thin / 10, 4) * splits

    def explained(self, subsets: np.ndarray, near: np.ndarray, owners: np.ndarray) -> np.ndarray:
        return explained(subsets, near, owners, self._terms, self._cross_products)

    @cached_property
    def _warm_guides(self) -> np.ndarray:
        raised = self._guides * (1 + _WARM_RIDGE * np.eye(len(self._data)))
        return np.concatenate([self._guides, raised])

    @cached_property
    def _spare_columns(self) -> SpareColumns:
        return SpareColumns(self._products, self._rows)

    @cached_property
    def _products(self) -> np.ndarray:
        """The mean cross products of the data matrix's rows, in float64."""
        products = np.zeros((len(self._data), len(self._data)))
        for start in range(0, self._data.shape[1], _ROWS_AT_ONCE):
            block = self._data[:, start : start + _ROWS_AT_ONCE].astype(np.float64)
            products += block @ block.T
        return products / self._rows

    @cached_property
    def _cross_products(self) -> np.ndarray:
        """`_products`, bordered by the products with the standardised target."""
        score = self._products[OUTCOME] / np.sqrt(self._rate * (1 - self._rate))
        score[INTERCEPT] = 0
        products = self._products + _RIDGE * np.eye(len(self._data))
        return np.block([[products, score[:, None]], [score, 0]])

    def fit(self, study: Study, variables: Sequence[str]) -> FittedSubset:
        encoding = study.encoding.select(variables)
        design = study.design[:, study.encoding.columns_of(variables)]
        means = centre(encoding, design)
        fit = Logistic(design, self._targets(study)).fit()
        intercept, *slopes = uncentred(encoding, means, fit.coefficients)
        return FittedSubset(
            LinearPredictor(encoding, (intercept + self._shift, *slopes)), fit.ridged
        )
