"""Fit a batch of subsets on rounds of splits, and tally their validation rows.

A subset's arithmetic never depends on the rest of its batch, which only shares the chores.
"""

from typing import NamedTuple

import numpy as np

from frugalfit.kernels.compiling import helper, inline, kernel
from frugalfit.kernels.folds import derive_by_fold, gather, sort_by_fold, sum_other_folds
from frugalfit.kernels.likelihood import aligned_zeros, padded, scratch_for
from frugalfit.kernels.newton import factorise
from frugalfit.kernels.quick import MAX_STEPS, PIVOT, fit_all_rows, fit_split, rescue
from frugalfit.kernels.subsets import list_models, rows_in_use
from frugalfit.kernels.tallies import LANES, STRIDE, add_round, count_observed
from frugalfit.kernels.tiles import PADDING


class _Work(NamedTuple):
    """Working memory for one batch."""

    starts: np.ndarray
    stops: np.ndarray
    regular: np.ndarray
    scratch: tuple[np.ndarray, np.ndarray]
    zeros: np.ndarray
    grams: np.ndarray
    gradients: np.ndarray
    slopes: np.ndarray
    history: np.ndarray
    beta: np.ndarray
    cells: np.ndarray
    histogram: np.ndarray


@kernel
def _new_work(panel: np.ndarray, widest: int, checked: int, folds: int, splits: int) -> _Work:
    return _Work(
        np.empty(folds + 1, np.intp),
        np.empty(folds, np.intp),
        np.zeros(splits, np.bool_),
        scratch_for(checked, panel),
        np.zeros(checked, np.float32),
        np.empty((folds + 1, checked + 1, checked + 1)),
        np.empty((folds, 1, widest)),
        np.empty((1, widest)),
        np.empty((MAX_STEPS, 2, widest + 1)),
        np.empty(widest, np.float32),
        np.empty((1, panel.shape[1]), np.uint32),
        np.zeros(LANES * 2 * STRIDE, np.int32),
    )


@helper
def _check_rank(folded: np.ndarray, model: np.ndarray, pivot: float, work: _Work) -> bool:
    """Note the splits whose modelling rows determine every coefficient. True if all do.

    In any other split, a quick fit would keep what its start had learnt from the validation rows.
    """
    total, by_fold, regular = work.grams[0], work.grams[1:], work.regular
    derive_by_fold(folded, model, work.zeros, work.starts, regular.size, work.scratch, by_fold)
    sound = True
    for split in range(regular.size):
        sum_other_folds(by_fold, split, model.size, total)
        regular[split] = factorise(total, model.size, pivot)
        sound &= regular[split]
    return sound


@inline
def _modelling_share(work: _Work, left_out: int, cases: int) -> float:
    rows = 0
    for fold in range(work.stops.size):
        rows += (work.stops[fold] - work.starts[fold]) * (fold != left_out)
    return rows / cases


@kernel
def tally_splits(
    panel: np.ndarray,
    terms: np.ndarray,
    rate: float,
    shift: float,
    tolerance: float,
    subsets: np.ndarray,
    labels: np.ndarray,
    folds: int,
    splits: int,
    earlier: int,
    tallies: np.ndarray,
    stop: np.ndarray,
) -> np.ndarray:
    """Add the rounds in `labels` to `tallies`, which hold `earlier` rounds already.

    Each round has `folds` folds, of which the first `splits` are validated. Returns, for each
    subset, how many fits took the safe path. Once `stop[0]` is set, the tallies are void.
    """
    count, cases = len(subsets), labels.shape[1]
    models, sizes, widest = list_models(subsets, terms, len(panel))
    used, places = rows_in_use(models, sizes)
    # Full rank for the columns of the whole batch proves it for every model, and may cost less.
    squares = 0
    for size in sizes:
        squares += size * size
    union = np.arange(1, used.size if used.size**2 < squares else 1)
    work = _new_work(panel, widest, max(union.size, widest), folds, splits)
    starts, stops, regular, scratch, _, _, gradients, slopes, history, beta, cells, histogram = work

    warm, factors = np.empty((count, widest), np.float32), np.empty((count, widest + 1, widest + 1))
    quick, rescued = np.empty(count, np.bool_), np.zeros(count, np.int64)
    for m in range(count):
        if stop[0]:
            return rescued
        model, end = models[m, : sizes[m]], panel.shape[1]
        quick[m] = fit_all_rows(panel, model, rate, warm[m], scratch, factors[m])
        if not quick[m]:
            rescue(panel, model, (end, end, end), warm[m])
        for j in range(model.size):
            model[j] = places[model[j]]

    order = np.empty(2 * cases + (folds + 1) * PADDING, np.uint32)
    flagged = np.empty((2, STRIDE), np.float32)
    folded = aligned_zeros(used.size, padded(cases) + folds * PADDING, panel)
    for r in range(len(labels)):
        sort_by_fold(labels[r], starts, stops, order)
        end = starts[folds]
        if end > folded.shape[1]:  # a user's split has rows in both of its folds
            folded = aligned_zeros(used.size, end, panel)
        gather(panel, used, order[:end], folded)
        sound = union.size > 0 and _check_rank(folded, union, 2 * PIVOT, work)
        for m in range(count):
            model = models[m, : sizes[m]]
            if quick[m]:
                if not sound:
                    _check_rank(folded, model, PIVOT, work)
                derive_by_fold(folded, model, warm[m], starts, splits, scratch, gradients)
            for fold in range(splits):
                if stop[0]:
                    return rescued
                for j in range(model.size):
                    beta[j] = warm[m, j]
                rows, fitted = (starts[fold], starts[fold + 1], end), quick[m] and regular[fold]
                if fitted:
                    sum_other_folds(gradients, fold, model.size, slopes)
                    share = _modelling_share(work, fold, cases)
                    fitted = fit_split(
                        folded,
                        model,
                        rows,
                        beta,
                        factors[m],
                        share,
                        slopes,
                        scratch,
                        history,
                        tolerance,
                    )
                if not fitted:
                    rescue(folded, model, rows, beta)
                    rescued[m] += 1
                beta[0] += shift
                count_observed(folded, model, beta, starts[fold], stops[fold], cells, histogram)
            add_round(histogram, earlier + r, flagged, tallies[m])
    return rescued
