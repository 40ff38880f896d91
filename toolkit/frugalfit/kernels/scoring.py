"""Fit and tally a batch of subsets.

Subsets come as rows of packed bits, one for each variable. Each row of `terms` holds the two
variables that a term needs (the same one twice for a main effect) and its range of panel rows.
A subset's arithmetic never depends on the rest of its batch.
"""

import math

import numpy as np

from frugalfit.kernels.compiling import helper, kernel
from frugalfit.kernels.folds import gather, sort_by_fold
from frugalfit.kernels.likelihood import (
    INTERCEPT,
    OUTCOME,
    add_derivatives,
    aligned_zeros,
    clear,
    padded,
    scratch_for,
)
from frugalfit.kernels.newton import RIDGE, fit_quickly, fit_safely
from frugalfit.kernels.tallies import (
    LANES,
    STRIDE,
    add_round,
    count_observed,
)
from frugalfit.kernels.tiles import PADDING

_WARM_START_TOLERANCE = 0.05
_SAFE_TOLERANCE = 1e-7


@helper
def _list_columns(subset: np.ndarray, terms: np.ndarray, columns: np.ndarray) -> int:
    columns[0], size = INTERCEPT, 1
    for t in range(terms.shape[0]):
        a, b = terms[t, 0], terms[t, 1]
        if subset[a >> 3] >> (a & 7) & subset[b >> 3] >> (b & 7) & 1:
            for column in range(terms[t, 2], terms[t, 3]):
                columns[size] = column
                size += 1
    return size


@kernel
def _list_models(
    subsets: np.ndarray, terms: np.ndarray, width: int
) -> tuple[np.ndarray, np.ndarray, int]:
    """Each subset's panel rows, their counts, and the largest count."""
    models, sizes = np.empty((len(subsets), width), np.intp), np.empty(len(subsets), np.intp)
    widest = 1
    for m in range(len(subsets)):
        sizes[m] = _list_columns(subsets[m], terms, models[m])
        widest = max(widest, sizes[m])
    return models, sizes, widest


@kernel
def _rescue(
    panel: np.ndarray, model: np.ndarray, rows: tuple[int, int, int], beta: np.ndarray
) -> None:
    """Finish a fit that `fit_quickly` gave up, in float64 and with the weak ridge."""
    size, count, exact = model.size, rows[0] + rows[2] - rows[1], np.empty(model.size)
    copy, own = aligned_zeros(size + 1, count, exact), np.empty(size, np.intp)
    penalty = np.zeros((size, size))
    for j in range(size + 1):
        source, target = panel[model[j - 1] if j else OUTCOME], copy[j]
        for i in range(rows[0]):
            target[i] = source[i]
        source, target = source[rows[1] :], target[rows[0] :]
        for i in range(count - rows[0]):
            target[i] = source[i]
    for j in range(size):
        own[j], exact[j], penalty[j, j] = j + 1, beta[j], RIDGE if j else 0.0
    fit_safely(copy, own, copy[INTERCEPT : INTERCEPT + 1], penalty, exact, _SAFE_TOLERANCE)
    for j in range(size):
        beta[j] = exact[j]


@helper
def _fit_all_rows(
    panel: np.ndarray,
    model: np.ndarray,
    rate: float,
    beta: np.ndarray,
    scratch: tuple[np.ndarray, np.ndarray],
    slopes: np.ndarray,
    tolerance: float,
) -> bool:
    end, curved = panel.shape[1], np.bool_(model.size)
    beta[0] = math.log(rate / (1 - rate))
    for j in range(1, model.size):
        beta[j] = 0.0
    clear(slopes, model.size, curved)
    add_derivatives(panel, model, None, beta, np.intp(0), end, scratch, slopes, curved)
    return fit_quickly(panel, model, (end, end, end), beta, scratch, slopes, tolerance)


@helper
def _sum_other_folds(by_fold: np.ndarray, left_out: int, size: int, slopes: np.ndarray) -> None:
    last = slopes.shape[0] - 1
    clear(slopes, size, np.bool_(size))
    for fold in range(by_fold.shape[0]):
        if fold != left_out:
            for a in range(size):
                slopes[last, a] += by_fold[fold, last, a]
                for b in range(a + 1):
                    slopes[a, b] += by_fold[fold, a, b]


@kernel
def tally_splits(
    panel: np.ndarray,
    terms: np.ndarray,
    rate: float,
    shift: float,
    subsets: np.ndarray,
    labels: np.ndarray,
    folds: int,
    splits: int,
    earlier: int,
    tallies: np.ndarray,
    stop: np.ndarray,
    tolerance: float,
) -> np.ndarray:
    """Add the rounds in `labels` to `tallies`, which hold `earlier` rounds already.

    Each round has `folds` folds, of which the first `splits` are validated. Returns, for each
    subset, how many fits took the safe path. Once `stop[0]` is set, the tallies are void.
    """
    models, sizes, widest = _list_models(subsets, terms, len(panel))
    scratch, slopes = scratch_for(widest, panel), np.empty((widest + 1, widest + 1))
    by_fold = np.empty((folds, widest + 1, widest + 1))
    warm, beta = np.empty((len(subsets), widest), np.float32), np.empty(widest, np.float32)
    rescued = np.zeros(len(subsets), np.int64)

    # One fit to all rows starts every split. Only the columns in use are sorted into folds.
    slot, used, count = np.zeros(len(panel), np.intp), np.zeros(len(panel), np.intp), 1
    for m in range(len(subsets)):
        model = models[m, : sizes[m]]
        if stop[0]:
            return rescued
        if not _fit_all_rows(panel, model, rate, warm[m], scratch, slopes, _WARM_START_TOLERANCE):
            _rescue(panel, model, (panel.shape[1], panel.shape[1], panel.shape[1]), warm[m])
        for j in range(model.size):
            if slot[model[j]] == 0:
                slot[model[j]], used[count] = count, model[j]
                count += 1
            model[j] = slot[model[j]]

    room = padded(labels.shape[1]) * (2 if splits < folds else 1) + (folds + 1) * PADDING
    starts, stops = np.empty(folds + 1, np.intp), np.empty(folds, np.intp)
    order, cells = np.empty(room, np.uint32), np.empty((2, room), np.uint32)
    histogram, flagged = np.zeros(LANES * 2 * STRIDE, np.int32), np.empty((2, STRIDE), np.float32)
    folded = aligned_zeros(count, padded(labels.shape[1]) + folds * PADDING, panel)
    for r in range(len(labels)):
        sort_by_fold(labels[r], starts, stops, order)
        end = starts[folds]
        if end > folded.shape[1]:
            folded = aligned_zeros(count, room, panel)
        gather(panel, used[:count], order[:end], folded)
        for i in range(end):
            cells[1, i] = (2 * (i % LANES) + np.int32(folded[OUTCOME, i])) * STRIDE
        for m in range(len(subsets)):
            model = models[m, : sizes[m]]
            # A split's derivatives at the warm start are the sum of its modelling folds'.
            for fold in range(1 if splits == 1 else 0, folds):
                part, curved = by_fold[fold], np.bool_(model.size)
                clear(part, model.size, curved)
                add_derivatives(
                    folded,
                    model,
                    None,
                    warm[m],
                    starts[fold],
                    starts[fold + 1],
                    scratch,
                    part,
                    curved,
                )
            for fold in range(splits):
                if stop[0]:
                    return rescued
                rows = (starts[fold], starts[fold + 1], end)
                _sum_other_folds(by_fold, fold, model.size, slopes)
                for j in range(model.size):
                    beta[j] = warm[m, j]
                if not fit_quickly(folded, model, rows, beta, scratch, slopes, tolerance):
                    _rescue(folded, model, rows, beta)
                    rescued[m] += 1
                beta[0] += shift
                count_observed(folded, model, beta, starts[fold], stops[fold], cells, histogram)
            add_round(histogram, earlier + r, flagged, tallies[m])
    return rescued
